"""Studies are command lines, run inside this process, so that both take the same and give the same."""

import functools
import os
import re
import sys
import tempfile
import uuid
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from . import _core
from ._spelling import as_json, save_array
from .errors import Error, FailedRows, InputError
from .rows import Row

BAD_INPUT = 2


class Outcome(NamedTuple):
    status: int
    out: str
    err: str
    cause: BaseException | None


def show_progress(text: bytes) -> None:
    # A notebook goes back to the start of a line, but does not erase it.
    sys.stderr.write(text.decode(errors="replace").replace("\x1b[K", " " * 79 + "\r"))
    sys.stderr.flush()


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@functools.cache
def module_digest() -> int:
    return zlib.crc32(Path(_core.__file__).read_bytes())


def execute(words: Sequence[str], benches: Sequence[_core.Bench], progress: bool | None, stores: bool,
            threads: int | None = None) -> Outcome:
    """`stores` is whether a later sweep may find this one's points."""
    # Python that runs on one thread stays on the caller's, where signals and debuggers reach it.
    here = bool(benches) and threads == 1
    # Nothing tells when a Python bench's code has changed, but its own version.
    lasting = stores and all(bench.version for bench in benches)
    shows = is_watched() if progress is None else progress
    status, out, err, cause = _core._command([os.fsencode(word) for word in ("kernbench", *words)], benches,
                                             f" {module_digest() if lasting else uuid.uuid4()}",
                                             show_progress if shows else None, here)
    return Outcome(status, out.decode(errors="replace"), err.decode(errors="replace"), cause)


class Scratchpad:
    """A folder for the files that stand for a study's arrays and maps. Messages do not name it."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)

    def input(self, name: str, given: Any) -> str:
        """A path is left as it is. A map, a list of maps or a DataFrame becomes JSON, and anything else an array."""
        if isinstance(given, (str, bytes, os.PathLike)):
            return os.fsdecode(given)
        if any(isinstance(column, str) for column in getattr(given, "columns", ())):
            given = given.to_dict("records")
        if isinstance(given, Mapping) or (isinstance(given, list) and given and isinstance(given[0], Mapping)):
            return self.settings(name, given)
        with open(self.path(name, ".npy"), "wb") as file:
            save_array(file, given)
        return file.name

    def settings(self, name: str, given: Any) -> str:
        path = self.path(name, ".json")
        # A trace of requests has one on each line.
        Path(path).write_text("\n".join(map(as_json, given)) if name == "requests" else as_json(given))
        return path

    def path(self, name: str, suffix: str) -> str:
        return os.path.join(tempfile.mkdtemp(dir=self.folder), re.sub(r"\W", "_", name) + suffix)

    def hidden_in(self, text: str) -> str:
        return re.sub(re.escape(str(self.folder)) + r"/\w+/(\w+)\.\w+(:\d+:\d+)?", r"\1", text)

    def checked(self, outcome: Outcome, rows: list[Row]) -> list[Row]:
        """Raises if the study gave no row that is ok, and warns if it gave others too."""
        if outcome.status == 0:
            return rows
        message = re.sub(r"^error: ", "", self.hidden_in(outcome.err), flags=re.MULTILINE).strip()
        if any(row["ok"] for row in rows) and not all(row["ok"] for row in rows):
            warnings.warn(message, FailedRows, stacklevel=3)
            return rows
        error = (InputError if outcome.status == BAD_INPUT else Error)(message)
        error.rows = rows
        raise error from outcome.cause


@contextmanager
def scratchpad() -> Iterator[Scratchpad]:
    with tempfile.TemporaryDirectory(prefix="kernbench-") as folder:
        yield Scratchpad(folder)
