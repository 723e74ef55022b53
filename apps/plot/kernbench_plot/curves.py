"""A sweep's curves: latency against each setting that it varied."""

import math
import re
from collections.abc import Iterator
from typing import Any

from . import style
from .cases import Axis, label_of
from .fields import LARGEST_NUMBER, spell
from .results import Row
from .style import Axes, Drawing
from .units import time_unit

MOST_CURVES = 12
MOST_TICKS = 12
MOST_MARKED_POINTS = 40


def place_values(chart: Axes, values: list[Any]) -> dict[str, float]:
    """Sets up the x axis, and gives each value's position by its spelling."""
    distinct = {spell(value): value for value in values}
    if all(type(value) in (int, float) and abs(value) <= LARGEST_NUMBER for value in distinct.values()):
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
    chart.set_xticks([places[text] for text in ticks], [style.fit(text, max(10, 90 // len(ticks))) for text in ticks])
    return places


def draw_curve(bench: str, rows: list[Row], axis: Axis, others: list[str], stem: str) -> Drawing:
    several_panels = len({row.name for row in rows}) > 1
    folded = len({label_of(row, others, several_panels) for row in rows}) > MOST_CURVES
    figure = style.new_figure(f"{bench}: latency against {axis.key}", 3.2)
    chart = figure.subplots()
    places = place_values(chart, [row.settings[axis.key] for row in rows])
    latencies = [row.outcome.latency_ns for row in rows if row.outcome]
    size, unit = time_unit(max(latencies))

    curves: dict[str, dict[float, list[float]]] = {}
    for row in rows:
        curve = curves.setdefault(label_of(row, [] if folded else others, several_panels), {})
        point = curve.setdefault(places[spell(row.settings[axis.key])], [])
        if row.outcome:
            point.append(row.outcome.latency_ns / size)

    entries = []
    for index, (label, curve) in enumerate(curves.items()):
        look = style.series_style(index)
        xs = sorted(curve)
        best = [min(curve[x], default=math.nan) for x in xs]
        line, = chart.plot(xs, best, markevery=1 + len(xs) // MOST_MARKED_POINTS, **look)
        if folded:
            worst = [max(curve[x], default=math.nan) for x in xs]
            chart.fill_between(xs, best, worst, color=look["color"], alpha=0.13, linewidth=0)
        entries.append((line, label + (": best, and range over the other settings" if folded else "")))

    if 0 < 8 * min(latencies) < max(latencies):
        chart.set_yscale("log")
        style.plain_log_ticks(chart.yaxis)
    else:
        chart.set_ylim(0, 1.08 * max(latencies) / size or 1)
    moving = f" (with {', '.join(axis.companions)})" if axis.companions else ""
    chart.set(xlabel=style.fit(axis.key + moving, 100), ylabel=f"Latency ({unit})")
    chart.grid()
    style.legend_below(figure, entries)
    gaps = " Points that failed are left out." if len(latencies) < len(rows) else ""
    return Drawing(stem, f"Latency as {axis.key} changes.{gaps}", figure)


def draw_curves(bench: str, rows: list[Row], axes: list[Axis]) -> Iterator[Drawing]:
    stems: set[str] = set()
    for axis in axes:
        holders = [row for row in rows if axis.key in row.settings]
        if not any(row.outcome for row in holders):
            continue
        stem = "sweep_" + re.sub(r"[^A-Za-z0-9]", "_", axis.key)[:80]
        while stem.lower() in stems:
            stem += "_"
        stems.add(stem.lower())
        yield draw_curve(bench, holders, axis, [other.key for other in axes if other != axis], stem)
