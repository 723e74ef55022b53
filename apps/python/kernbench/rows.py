"""A study's rows, and their result files."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._spelling import as_json
from .errors import InputError
from .figures import fields
from .figures.files import write_whole

FilePath = str | os.PathLike[str]


class Row(dict[str, Any]):
    """One row of a result file. It also knows what the file says once for all its rows."""

    heading: dict[str, Any]
    """The file's `schema`, `version`, `bench` and `topology`."""
    outputs: dict[str, Any]
    """The arrays and texts that `run` was asked for, by name."""


def rows_of(document: Mapping[str, Any]) -> list[Row]:
    heading = {key: value for key, value in document.items() if key != "rows"}
    rows = [Row(row) for row in document["rows"]]
    for row in rows:
        row.heading, row.outputs = heading, {}
    return rows


def dotted(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def document_of(rows: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The result file that holds them. Where their machines differ, each row's `set` says how, as in a sweep."""
    known = []
    for row in rows:
        if not isinstance(row, Row):
            raise InputError("expected rows from run, sweep, tune or load_rows, which know their bench and machine; "
                             f"got a {type(row).__name__}")
        known.append(row)
    if not known:
        raise InputError("there are no rows")
    headings = {id(row.heading): row.heading for row in known}
    machines = {key: dotted(heading["topology"]) for key, heading in headings.items()}
    first = machines[id(known[0].heading)]
    varied = dict.fromkeys(key for machine in machines.values() for key in (*first, *machine)
                           if machine.get(key) != first.get(key))
    benches = dict.fromkeys(heading["bench"] for heading in headings.values())
    return known[0].heading | {"bench": ", ".join(benches), "rows": [
        row | {"set": {key: machines[id(row.heading)].get(key) for key in varied} | row.get("set", {})}
        if varied else row for row in known]}


def load_rows(path: FilePath) -> list[Row]:
    """Of a result file, or of a sweep's folder."""
    file = Path(path) / "sweep.json" if Path(path).is_dir() else Path(path)
    try:
        document = json.loads(file.read_bytes())
        if document["schema"] != 1:
            raise InputError(f"{file} has schema {document['schema']}, and this version reads 1")
        return rows_of(document)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except (json.JSONDecodeError, UnicodeError) as error:
        raise InputError(f"{file} is not JSON: {error}") from None
    except (KeyError, TypeError):
        raise InputError(f"{file} is not a result file") from None


def save_rows(rows: Iterable[Mapping[str, Any]], path: FilePath) -> None:
    """Writes a result file, which `kernbench-plot` and `load_rows` read."""
    try:
        write_whole(Path(path), as_json(document_of(rows), indent=2).encode() + b"\n")
    except fields.InputError as error:
        raise InputError(str(error)) from None
