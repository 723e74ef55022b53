"""The figures of `kernbench-plot`, from rows. Each function returns a matplotlib Figure.

Keys and fields are named as on its command line. `where={"S_kv": 8192}` keeps to the rows with that value, or with one
of a list of them.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ._spelling import plain, word
from .errors import InputError
from .figures import fields
from .figures.bars import draw_bars
from .figures.cases import Cases
from .figures.curves import CurveOptions, draw_curves, plan_charts
from .figures.main import draw_all
from .figures.mesh import draw_maps
from .figures.pareto import draw_front, plan_front
from .figures.query import rows_where
from .figures.results import parse_results
from .figures.roofline import draw_roofline
from .figures.serving import draw_serving
from .figures.style import Drawing, Figure, styled
from .rows import document_of

__all__ = ["all_figures", "critical_path", "curves", "latency", "links", "load", "occupancy", "operators", "pareto",
           "request_latency", "roofline", "timeline"]

Rows = Iterable[Mapping[str, Any]]
Where = Mapping[str, Any] | None


@contextmanager
def drawing(rows: Rows, where: Where) -> Iterator[tuple[str, Cases]]:
    conditions = [f"{key}={'off' if each is None else word(each)}" for key, value in plain(where or {}).items()
                  for each in (value if isinstance(value, list) else [value])]
    try:
        results = parse_results(json.dumps(document_of(rows), default=plain).encode())
        with styled():
            yield results.bench, Cases(rows_where(results.rows, conditions))
    except fields.InputError as error:
        raise InputError(str(error).removeprefix("--")) from None


def first(draw: Callable[[str, Cases], Iterator[Drawing]], stem: str, needs: str, rows: Rows, where: Where) -> Figure:
    with drawing(rows, where) as (bench, cases):
        for drawn in draw(bench, cases):
            if drawn.stem.startswith(stem):
                return drawn.figure
    raise InputError(f"this figure needs {needs}")


def latency(rows: Rows, where: Where = None) -> Figure:
    """A bar for each row, with its roofline."""
    return first(draw_bars, "latency", "a row that ran", rows, where)


def occupancy(rows: Rows, where: Where = None) -> Figure:
    """How busy each engine is."""
    return first(draw_bars, "occupancy", "a row that ran", rows, where)


def operators(rows: Rows, where: Where = None) -> Figure:
    """Where the time goes, by operator."""
    return first(draw_bars, "operators", "a row of several operators", rows, where)


def critical_path(rows: Rows, where: Where = None) -> Figure:
    """What sets each latency, by resource."""
    return first(draw_bars, "critical_path", "rows from explain=True", rows, where)


def roofline(rows: Rows, where: Where = None) -> Figure:
    """Each row's rate of matrix products against its arithmetic intensity."""
    return first(lambda bench, cases: draw_roofline(bench, cases.all), "", "a row with matrix products", rows, where)


def links(rows: Rows, where: Where = None) -> Figure:
    """A map of how busy the first row's links are."""
    return first(draw_maps, "", "a row from explain=True that used links", rows, where)


def request_latency(rows: Rows, where: Where = None) -> Figure:
    """The distributions of a service's latencies."""
    return first(draw_serving, "request_latency", "rows of `serve`", rows, where)


def load(rows: Rows, where: Where = None) -> Figure:
    """How the tails of a service's latencies grow with its load."""
    return first(draw_serving, "load", "rows of `serve` at several loads", rows, where)


def timeline(rows: Rows, where: Where = None) -> Figure:
    """The requests that run and wait over time, in the first row."""
    return first(draw_serving, "timeline", "a row of `serve`", rows, where)


def curves(rows: Rows, x: str | None = None, y: str | None = None, series: str | Iterable[str] = (),
           where: Where = None) -> Figure:
    """The field `y`, by default the latency, against the swept key `x`, with a curve for each value of `series`."""
    options = CurveOptions(x, y, [series] if isinstance(series, str) else list(series))
    return first(lambda bench, cases: draw_curves(bench, cases, plan_charts(cases, options)), "",
                 "rows that ran, in which a setting varies", rows, where)


def pareto(rows: Rows, x: str, y: str, where: Where = None) -> Figure:
    """Every row as a point in two fields. Those that no other beats in both are joined and named."""
    return first(lambda bench, cases: draw_front(bench, cases, plan_front(cases, f"{x},{y}")), "", "a row that ran",
                 rows, where)


def all_figures(rows: Rows, where: Where = None) -> dict[str, Figure]:
    """Those that `kernbench-plot` would write, by the names of their files."""
    with drawing(rows, where) as (bench, cases):
        return {drawn.stem: drawn.figure for drawn in draw_all(bench, cases, plan_charts(cases, CurveOptions()), [])}
