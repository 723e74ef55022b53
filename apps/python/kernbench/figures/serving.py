"""Figures of the bench `serve`: the spread of latencies, latency against load, and the batch and cache over time."""

from collections.abc import Iterator
from dataclasses import dataclass

from . import style
from .cases import Case, Cases, grouped, label_of
from .fields import Field, is_number
from .results import PANEL, Row
from .style import Axes, Drawing
from .units import time_unit

MOST_CASES = len(style.SERIES_COLOURS)
MOST_TIMELINES = 4
LATENCIES = {"ttft": "Time to first token", "tpot": "Time for each other token", "request": "Whole request"}
LOADS = {"rate": "Requests a second", "concurrency": "Concurrent requests"}


@dataclass(frozen=True)
class LoadCurve:
    label: str
    row: Row
    points: list[tuple[float, ...]]
    """The load, the 90th percentiles of the time to first token and for each other, and the share that was in time."""


def field_of(row: Row, name: str) -> Field:
    return Field(row.fields.get(name), f"rows[{row.number - 1}].{name}")


def numbers(row: Row, name: str) -> list[float]:
    return [item.number() for item in field_of(row, name).items()]


def having(cases: Cases, name: str) -> list[Case]:
    return [case for case in cases.all if case.outcome and len(numbers(case.row, name)) > 0]


def deadlines_ns(rows: list[Row], name: str) -> set[float]:
    return {1e6 * row.params[f"slo_{name}_ms"] for row in rows if is_number(row.params.get(f"slo_{name}_ms"))}


def draw_distributions(bench: str, cases: Cases) -> Iterator[Drawing]:
    shown, note = cases.at_most(MOST_CASES, having(cases, "distribution.request_ns"))
    if not shown:
        return
    figure = style.new_figure(f"{bench}: latency of requests{note}", 2.6)
    lines = {}
    for chart, (name, title) in zip(figure.subplots(1, len(LATENCIES), sharey=True), LATENCIES.items()):
        spreads = [numbers(case.row, f"distribution.{name}_ns") for case in shown]
        longest = max((ns for spread in spreads for ns in spread), default=0)
        size, unit = time_unit(longest)
        for index, spread in enumerate(spreads):
            shares = [place / max(len(spread) - 1, 1) for place in range(len(spread))]
            lines[index], = chart.plot([ns / size for ns in spread], shares, color=style.series_style(index)["color"])
        for deadline in deadlines_ns([case.row for case in shown], name):
            chart.axvline(deadline / size, color=style.MUTED, linestyle=":")
        chart.set(xlabel=f"{title} ({unit})", xlim=(0, 1.05 * longest / size or 1), ylim=(0, 1.02))
        chart.yaxis.set_major_formatter(style.percent_ticks())
        chart.grid()
    figure.axes[0].set_ylabel("Completed requests within it")
    style.legend_below(figure, [(lines[index], case.label) for index, case in enumerate(shown)])
    yield Drawing("request_latency", "The share of completed requests within each latency. A dotted line is a "
                  "deadline.", figure)


def searched_curves(cases: Cases) -> list[LoadCurve]:
    names = ("rate", "ttft_p90_ns", "tpot_p90_ns", "slo_attainment")
    return [LoadCurve(case.label, case.row, list(zip(*(numbers(case.row, f"search.{name}") for name in names))))
            for case in having(cases, "search.rate")]


def swept_curves(cases: Cases, load: str) -> list[LoadCurve]:
    """Rows that differ only in their load."""
    names = ("percentiles.ttft_ns.p90", "percentiles.tpot_ns.p90", "slo_attainment")
    rows = [case.row for case in having(cases, "distribution.request_ns")
            if is_number(case.row.params.get(load)) and "max_rate" not in case.row.fields]
    others = [key for key in cases.keys if key != load]
    return [LoadCurve(label_of(curve[0], others or [PANEL]), curve[0],
                      sorted((row.params[load], *(field_of(row, name).number(0) for name in names)) for row in curve))
            for curve in grouped(rows, others) if len(grouped(curve, [load])) > 1]


def draw_tail(chart: Axes, curves: list[LoadCurve], name: str, column: int) -> None:
    heights = [point[column] for curve in curves for point in curve.points]
    size, unit = time_unit(max(heights))
    for index, curve in enumerate(curves):
        chart.plot(*zip(*((point[0], point[column] / size) for point in curve.points)), **style.series_style(index))
    for deadline in deadlines_ns([curve.row for curve in curves], name):
        chart.axhline(deadline / size, color=style.MUTED, linestyle=":")
    chart.set(title=LATENCIES[name], ylabel=f"90th percentile ({unit})", ylim=(0, 1.08 * max(heights) / size or 1))


def draw_load(bench: str, cases: Cases) -> Iterator[Drawing]:
    found = {"rate": searched_curves(cases) + swept_curves(cases, "rate"),
             "concurrency": swept_curves(cases, "concurrency")}
    load = max(found, key=lambda name: len(found[name]))
    curves = [curve for curve in found[load] if curve.points][:MOST_CASES]
    if not curves:
        return
    note = f" (the first {len(curves)} of {len(found[load])})" if len(curves) < len(found[load]) else ""
    figure = style.new_figure(f"{bench}: latency against load{note}", 2.6)
    first, other, in_time = figure.subplots(1, 3, sharex=True)
    draw_tail(first, curves, "ttft", 1)
    draw_tail(other, curves, "tpot", 2)
    entries = []
    for index, curve in enumerate(curves):
        line, = in_time.plot(*zip(*((point[0], point[3]) for point in curve.points)), **style.series_style(index))
        entries.append((line, curve.label))
    in_time.axhline(0.9, color=style.MUTED, linestyle=":")
    in_time.set(title="Within both deadlines", ylim=(0, 1.05))
    in_time.yaxis.set_major_formatter(style.percent_ticks())
    for chart in figure.axes:
        chart.set_xlabel(LOADS[load])
        chart.grid()
    style.legend_below(figure, entries)
    yield Drawing("load", "How the tail of each latency grows with the load. Dotted lines are the deadlines, and the "
                  "90% that max_rate keeps.", figure)


def draw_timelines(bench: str, cases: Cases) -> Iterator[Drawing]:
    """A file's number is its row's."""
    for case in cases.at_most(MOST_TIMELINES, having(cases, "timeline.running"))[0]:
        row = case.row
        interval = field_of(row, "timeline.interval_ns").number()
        end = field_of(row, "latency_ns").number()
        size, unit = time_unit(end)
        figure = style.new_figure(f"{bench}: batch and cache of {label_of(row, cases.keys)}", 3.8)
        charts = figure.subplots(3, 1, sharex=True)
        labels = {"running": "Running", "waiting": "Waiting", "cache": "KV cache in use"}
        for index, (chart, (name, label)) in enumerate(zip(charts, labels.items())):
            means = numbers(row, f"timeline.{name}")
            edges = [min(place * interval, end) / size for place in range(len(means) + 1)]
            chart.stairs(means, edges, fill=True, color=style.series_style(index)["color"])
            chart.set(ylabel=label, ylim=(0, 1.08 * max(means, default=0) or 1))
            chart.grid()
        charts[-1].yaxis.set_major_formatter(style.percent_ticks())
        charts[-1].set(xlabel=f"Time ({unit})", xlim=(0, end / size or 1))
        yield Drawing(f"timeline_{row.number}", "Requests that run and that wait, and the share of the KV cache that "
                      "they hold: means over each interval, for all replicas together.", figure)


def draw_serving(bench: str, cases: Cases) -> Iterator[Drawing]:
    yield from draw_distributions(bench, cases)
    yield from draw_load(bench, cases)
    yield from draw_timelines(bench, cases)
