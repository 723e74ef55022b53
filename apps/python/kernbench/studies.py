"""`kernbench run`, `sweep` and `tune` as functions. docs/python.md has more."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._command import Outcome, Scratchpad, execute, scratchpad
from ._core import Bench, Topology, topology_presets
from ._spelling import as_json, overrides, word
from .errors import InputError
from .rows import FilePath, Row, load_rows, rows_of

TopologyLike = Topology | Mapping[str, Any] | FilePath
Names = str | Iterable[str]
Settings = Mapping[str, Any]


def listed(names: Names | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def options(**given: Any) -> list[str]:
    """`max_events=5` is `--max-events=5`, True a switch, and a list a repeated option."""
    words = []
    for name, value in given.items():
        flag = "--" + name.replace("_", "-")
        for each in value if isinstance(value, list) else [value]:
            if each is not None and each is not False:
                words.append(flag if each is True else f"{flag}={word(each)}")
    return words


def study(command: str, bench: str | Bench, pad: Scratchpad, panel: Names | None, params: Settings | None,
          inputs: Settings | None, topology: TopologyLike | None, keys: Settings | None, threads: int | None,
          progress: bool | None, **more: Any) -> tuple[Outcome, list[Row]]:
    own = [bench] if isinstance(bench, Bench) else []
    threads = 1 if own and threads is None else threads
    words = options(
        bench=own[0].name if own else bench, panel=listed(panel), set=overrides(keys), json="-",
        param=[f"{name}={word(value)}" for name, value in (params or {}).items() if value is not None],
        input=[f"{name}={pad.input(name, value)}" for name, value in (inputs or {}).items()],
        topology=pad.settings("topology", topology) if isinstance(topology, (Topology, Mapping)) else topology,
        threads=threads, **more)
    outcome = execute([command, *words], own, progress, stores=False, threads=threads)
    return outcome, rows_of(json.loads(outcome.out)) if outcome.out else []


def model_file(pad: Scratchpad, model: Settings | FilePath | None) -> FilePath | None:
    return pad.settings("config", model) if isinstance(model, Mapping) else model


def read_output(path: str) -> Any:
    import numpy
    with open(path, "rb") as file:
        is_array = file.read(len(numpy.lib.format.MAGIC_PREFIX)) == numpy.lib.format.MAGIC_PREFIX
    return numpy.load(path) if is_array else Path(path).read_text()


def run(bench: str | Bench, panel: Names | None = None, *, params: Settings | None = None,
        model: Settings | FilePath | None = None, inputs: Settings | None = None,
        outputs: Names | Mapping[str, FilePath] | None = None, topology: TopologyLike | None = None,
        set: Settings | None = None, timing_only: bool = False, estimate: bool = False, reuse: bool = True,
        verify: bool = True, explain: bool = False, what_if: bool = False, sanitize: bool = False,
        jitter: int | None = None, threads: int | None = None, max_events: int | None = None,
        max_time_ns: float | None = None, op_log: FilePath | None = None, trace: FilePath | None = None,
        trace_only: Names | None = None, trace_from: float | None = None, trace_to: float | None = None,
        progress: bool | None = None) -> list[Row]:
    """Simulates a bench's panels, as `kernbench run` does, and gives a row for each.

    An input is an array or a path. Outputs that are only named come back in `row.outputs`, and a map from names to
    paths writes files. `progress` is shown by default on a terminal and in a notebook.
    Raises InputError for bad input, and Error if every row fails. If only some do, it warns.
    """
    with scratchpad() as pad:
        wanted = {} if isinstance(outputs, Mapping) else {name: pad.path(name, ".out") for name in listed(outputs)}
        files: Mapping[str, FilePath] = outputs if isinstance(outputs, Mapping) else wanted
        outcome, rows = study(
            "run", bench, pad, panel, params, inputs, topology, set, threads, progress, model=model_file(pad, model),
            output=[f"{name}={word(path)}" for name, path in files.items()], timing_only=bool(timing_only),
            estimate=bool(estimate), no_reuse=not reuse, no_verify=not verify, explain=bool(explain),
            what_if=bool(what_if), sanitize=bool(sanitize), jitter=jitter, max_events=max_events,
            max_time_ns=max_time_ns, op_log=op_log, trace=trace, trace_only=listed(trace_only), trace_from=trace_from,
            trace_to=trace_to)
        for row in rows:
            row.outputs = {name: read_output(path) for name, path in wanted.items() if os.path.exists(path)}
        return pad.checked(outcome, rows)


def tune(bench: str | Bench, panel: Names | None = None, *, params: Settings | None = None,
         model: Settings | FilePath | None = None, inputs: Settings | None = None, topology: TopologyLike | None = None,
         set: Settings | None = None, top: int | None = None, minimise: str | None = None, timing_only: bool = False,
         estimate: bool = False, reuse: bool = True, verify: bool = True, explain: bool = False, sanitize: bool = False,
         jitter: int | None = None, threads: int | None = None, max_events: int | None = None,
         max_time_ns: float | None = None, progress: bool | None = None) -> list[Row]:
    """Searches a bench's panels and tunables, as `kernbench tune` does, and gives the best rows first.

    It keeps the `top` 5 with least of the field `minimise`, by default the latency. The rest is as for `run`.
    """
    with scratchpad() as pad:
        outcome, rows = study(
            "tune", bench, pad, panel, params, inputs, topology, set, threads, progress, model=model_file(pad, model),
            top=top, minimise=minimise, timing_only=bool(timing_only), estimate=bool(estimate), no_reuse=not reuse,
            no_verify=not verify, explain=bool(explain), sanitize=bool(sanitize), jitter=jitter, max_events=max_events,
            max_time_ns=max_time_ns)
        for row in rows:
            row["command"] = pad.hidden_in(row["command"])
        return pad.checked(outcome, rows)


def from_anywhere(name: Any) -> Any:
    """A sweep file's paths are relative to it. Names of presets and built-in models stay as they are."""
    if not isinstance(name, (str, os.PathLike)) or name in topology_presets():
        return name
    is_path = os.path.exists(name) or os.path.dirname(name) or Path(name).suffix in (".json", ".yaml", ".yml")
    return os.path.abspath(name) if is_path else name


def sweep(bench: str | Bench | None = None, panel: Names | None = None, *, panels: Names | None = None,
          file: FilePath | None = None, params: Settings | None = None, set: Settings | None = None,
          zip: Sequence[Any] | Settings | None = None, model: Settings | FilePath | None = None,
          inputs: Settings | None = None, topology: TopologyLike | None = None, timing_only: bool | None = None,
          estimate: bool = False, reuse: bool = True, verify: bool | None = None, explain: bool | None = None,
          sanitize: bool | None = None, jitter: int | None = None, max_events: int | None = None,
          max_time_ns: float | None = None, out: FilePath | None = None, jobs: int | None = None,
          progress: bool | None = None) -> list[Row]:
    """Runs the product of the lists in `params` and `set`, as `kernbench sweep` does, and gives a row for each point.

    The arguments are the keys of a sweep file, or else `file` names one. With `out`, that folder gets `sweep.json` and
    `sweep.csv`, and its finished points are reused. The rest is as for `run`.
    """
    own = [bench] if isinstance(bench, Bench) else []
    if isinstance(topology, (list, tuple)) or isinstance(model, (list, tuple)):
        raise InputError("a sweep has one topology and one model; sweep each, and add up the lists of rows")
    with scratchpad() as pad:
        keys = dict(
            bench=own[0].name if own else bench, panels=listed(panel) + listed(panels) or None,
            params={name: value for name, value in (params or {}).items() if value is not None} or None, set=set,
            zip=zip, model=from_anywhere(model_file(pad, model)), topology=from_anywhere(topology),
            inputs={name: os.path.abspath(pad.input(name, value)) for name, value in (inputs or {}).items()} or None,
            timing_only=timing_only, verify=verify, explain=explain, sanitize=sanitize, jitter=jitter,
            max_events=max_events, max_time_ns=max_time_ns)
        keys = {key: value for key, value in keys.items() if value is not None}
        if file is None:
            file = pad.path("sweep", ".json")
            Path(file).write_text(as_json(keys))
        elif keys.keys() - ({"bench"} if own else ()):
            raise InputError(f"a sweep file has all the keys, so `file` does not go with {', '.join(keys)}")
        folder = pad.folder / "out" if out is None else Path(out).expanduser()
        jobs = 1 if own and jobs is None else jobs
        words = options(out=folder, estimate=bool(estimate), no_reuse=not reuse, jobs=jobs)
        outcome = execute(["sweep", os.path.abspath(file), *words], own, progress, out is not None, jobs)
        return pad.checked(outcome, load_rows(folder) if outcome.out else [])


def describe(bench: str | Bench | None = None) -> str:
    """What `kernbench list` prints: the stock benches, or one bench's panels, parameters and files."""
    own = [bench] if isinstance(bench, Bench) else []
    names = [bench.name] if isinstance(bench, Bench) else listed(bench)
    with scratchpad() as pad:
        outcome = execute(["list", *names], own, progress=False, stores=False)
        pad.checked(outcome, [])
    return outcome.out


def main(*benches: Bench, arguments: Sequence[str] | None = None) -> int:
    """The whole command line for these benches, on `sys.argv`. It gives the exit status: `sys.exit(kb.main(bench))`."""
    outcome = execute(sys.argv[1:] if arguments is None else arguments, benches, progress=None, stores=True)
    sys.stdout.write(outcome.out)
    sys.stderr.write(outcome.err)
    return outcome.status
