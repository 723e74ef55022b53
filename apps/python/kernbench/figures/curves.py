"""A sweep's curves: a field against one setting, with every other setting fixed along each curve."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from . import style
from .cases import Axis, Cases, grouped, label_of, select
from .fields import InputError, is_number, spell
from .query import key_named, unknown
from .results import PANEL, Row
from .style import Axes, Drawing
from .units import unit_of

MOST_CURVES = 12
MOST_TICKS = 12
MOST_MARKED_POINTS = 40
LATENCY = "latency_ns"


@dataclass(frozen=True)
class CurveOptions:
    x: str | None = None
    y: str | None = None
    series: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Chart:
    along: Axis
    """The one setting that changes along a curve. It is `x`, or `x` follows from it."""
    x: str
    y: str
    series: dict[str, str]
    """The keys that tell curves apart, each with the name that the user gave it. If empty, as many as fit."""


def place_values(chart: Axes, values: list[Any]) -> dict[str, float]:
    """Sets up the x axis, and gives each value's position by its spelling."""
    distinct = {spell(value): value for value in values}
    if all(is_number(value) for value in distinct.values()):
        places = {text: float(value) for text, value in sorted(distinct.items(), key=lambda item: float(item[1]))}
        numbers = list(places.values())
        middle = numbers[(len(numbers) - 1) // 2]
        # Logarithmic where that spreads the values more evenly.
        if len(numbers) > 2 and numbers[0] > 0 and middle < 0.35 * numbers[-1]:
            chart.set_xscale("log")
            chart.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    else:
        places = {text: float(index) for index, text in enumerate(distinct)}

    along = {text: math.log(place) if chart.get_xscale() == "log" else place for text, place in places.items()}
    least_gap = (max(along.values()) - min(along.values())) / MOST_TICKS
    ticks: list[str] = []
    for text, distance in along.items():
        if not ticks or distance - along[ticks[-1]] >= least_gap:
            ticks.append(text)
    labels = [f"{distinct[text]:.6g}" if isinstance(distinct[text], float) and "." in text else text for text in ticks]
    chart.set_xticks([places[text] for text in ticks], [style.fit(text, max(10, 90 // len(ticks))) for text in labels])
    return places


def plan_charts(cases: Cases, options: CurveOptions) -> list[Chart]:
    """Raises InputError for options that name nothing which can be drawn."""
    rows = [case.row for case in cases.all]
    y = LATENCY if options.y is None else key_named("--y", options.y, rows)
    if options.y is not None and not any(row.outcome and is_number(row.values.get(y)) for row in rows):
        raise InputError(f"--y: '{y}' is not a number in any row that ran")

    axes = [Axis(PANEL, ())] * (PANEL in cases.keys) + cases.axes
    leader = {key: axis.key for axis in axes for key in (*axis.companions, axis.key)}
    series = {}
    for name in options.series:
        key = key_named("--series", name, rows)
        if key not in leader and len(grouped(rows, [key])) > 1:
            raise unknown("--series", "swept setting", name, leader)
        series[leader.get(key, key)] = key
    axes = [axis for axis in axes if axis.key not in series]

    if options.x is None:
        swept = [axis for axis in axes if axis.key != PANEL]
        if swept or options == CurveOptions():
            return [Chart(axis, axis.key, y, series) for axis in swept]
        if not axes and series:
            raise InputError("--series: no other setting varies, so there is nothing to put on the x axis")
        return [Chart(Axis(PANEL, ()), PANEL, y, series)]

    x = key_named("--x", options.x, rows)
    if leader.get(x) in series:
        raise InputError(f"--x and --series: '{x}' cannot both change along a curve and tell the curves apart")

    def moves_x(axis: Axis) -> tuple[bool, int]:
        others = [key for key in cases.keys if key != axis.key]
        return leader.get(x) == axis.key, len(grouped(rows, others + [x])) - len(grouped(rows, others))

    # An x that does not vary still gives each row its point.
    along = max(axes, key=moves_x, default=None)
    return [Chart(along if along and any(moves_x(along)) else Axis(x, ()), x, y, series)]


def draw_chart(bench: str, cases: Cases, plan: Chart, stem: str) -> Iterator[Drawing]:
    """Nothing if no row has both values."""
    def height(row: Row) -> float:
        return float(row.values[plan.y]) if row.outcome and is_number(row.values.get(plan.y)) else math.nan

    rows = [case.row for case in cases.all if plan.x in case.row.values]
    others = [key for key in cases.keys if key != plan.along.key]
    # A panel without the field would otherwise take a curve's place.
    drawable = (curve for curve in grouped(rows, others) if not all(math.isnan(height(row)) for row in curve))
    rows = [row for curve in drawable for row in curve]
    if not rows:
        return
    shown = select(rows, others, MOST_CURVES, list(plan.series) or None)
    heights = [height(row) for row in shown.rows if not math.isnan(height(row))]
    name = "latency" if plan.y == LATENCY else plan.y
    size, y_label = unit_of(plan.y, max(heights))

    figure = style.new_figure(f"{bench}: {name} against {plan.x}{shown.note}", 3.2)
    chart = figure.subplots()
    places = place_values(chart, [row.values[plan.x] for row in shown.rows])
    entries = []
    for index, curve in enumerate(grouped(shown.rows, others)):
        points = sorted(((places[spell(row.values[plan.x])], height(row) / size) for row in curve),
                        key=lambda point: point[0])
        line, = chart.plot(*zip(*points), markevery=1 + len(points) // MOST_MARKED_POINTS, **style.series_style(index))
        label = label_of(curve[0], [plan.series.get(key, key) for key in shown.free])
        entries.append((line, name if plan.x == PANEL and not shown.free else label))

    if 0 < 8 * min(heights) < max(heights):
        chart.set_yscale("log")
        style.plain_log_ticks(chart.yaxis)
    elif min(heights) >= 0:
        chart.set_ylim(0, 1.08 * max(heights) / size or 1)
    moving = [key for key in (plan.along.key, *plan.along.companions) if key != plan.x]
    chart.set(xlabel=style.fit(plan.x + (f" (with {', '.join(moving)})" if moving else ""), 100),
              ylabel=style.fit(y_label))
    chart.grid()
    style.legend_below(figure, entries)
    caption = f"How {name} changes with {plan.x}{shown.note}. Along a curve, no other swept setting changes."
    if len(heights) < len(shown.rows):
        caption += " Points that failed are left out."
    if shown.note:
        caption += " For other curves, use --where and --series."
    yield Drawing(stem, caption, figure)


def draw_curves(bench: str, cases: Cases, charts: list[Chart]) -> Iterator[Drawing]:
    stems: set[str] = set()
    for chart in charts:
        stem = "sweep_" + re.sub(r"[^A-Za-z0-9]", "_", chart.x)[:80]
        while stem.lower() in stems:
            stem += "_"
        stems.add(stem.lower())
        yield from draw_chart(bench, cases, chart, stem)
