"""The figures with one bar for each case: latency, engine occupancy, operators and the critical path."""

from collections import defaultdict
from collections.abc import Iterator

from . import style
from .cases import Case, Cases
from .results import ENGINES, RESOURCES, Outcome
from .style import Axes, Drawing, Figure
from .units import format_share, format_time, time_unit

MOST_BARS = 24
BAR_HEIGHT = 0.66
OTHER_OPERATORS = "all others"


def bar_chart(title: str, shown: list[Case], columns: int = 1) -> tuple[Figure, list[Axes], dict[int, Outcome]]:
    """An empty chart with a line for each case, and the outcomes to draw by line. Failed cases are marked."""
    labels = [style.fit(case.label) for case in shown]
    pitch = 0.15 + 0.13 * max(label.count("\n") + 1 for label in labels)
    figure = style.new_figure(title, 0.85 + pitch * len(shown))
    charts = list(figure.subplots(1, columns, sharey=True, squeeze=False)[0])
    charts[0].set_yticks(range(len(shown)), labels)
    charts[0].set_ylim(len(shown) - 0.5, -0.5)
    for chart in charts:
        chart.tick_params(axis="y", length=0)
    for line, case in enumerate(shown):
        if not case.outcome:
            label_bar(charts[0], line, 0, "failed", style.FAILED)
    return figure, charts, {line: case.outcome for line, case in enumerate(shown) if case.outcome}


def label_bar(chart: Axes, line: int, end: float, text: str, colour: str = style.INK) -> None:
    chart.annotate(text, (end, line), xytext=(3, 0), textcoords="offset points", va="center", color=colour,
                   annotation_clip=False)


def draw_latency(title: str, cases: list[Case]) -> Drawing:
    figure, (chart,), outcomes = bar_chart(title, cases)
    longest = max(max(outcome.latency_ns, outcome.roofline_ns) for outcome in outcomes.values())
    size, unit = time_unit(longest)
    floor_mark = None
    for line, outcome in outcomes.items():
        chart.barh(line, outcome.latency_ns / size, BAR_HEIGHT, color="#7fb2dc")
        label_bar(chart, line, outcome.latency_ns / size, format_time(outcome.latency_ns))
        if outcome.roofline_ns:
            floor_mark, = chart.plot(outcome.roofline_ns / size, line, "|", color=style.INK, markersize=13, mew=1.3)
    chart.set(xlabel=f"Latency ({unit})", xlim=(0, 1.14 * longest / size or 1))
    chart.grid(axis="x")
    if floor_mark:
        style.legend_below(figure, [(floor_mark, "roofline: the workload's floor on its PEs")])
    return Drawing("latency", "Simulated time from the launch to the end of the last operation.", figure)


def draw_occupancy(title: str, cases: list[Case]) -> Drawing:
    figure, charts, outcomes = bar_chart(title, cases, len(ENGINES))
    for chart, engine in zip(charts, ENGINES):
        colour = style.RESOURCE_COLOURS[engine]
        chart.set(title=engine.removeprefix("pe_"), xlim=(0, 1), xticks=[])
        chart.spines[["bottom", "left"]].set_visible(False)
        for line, outcome in outcomes.items():
            available = outcome.active_pes * outcome.latency_ns
            share = outcome.occupancy_ns.get(engine, 0) / available if available else 0
            chart.barh(line, 1, BAR_HEIGHT, color="#f0f0f0")
            chart.barh(line, share, BAR_HEIGHT, color=colour)
            if share > 0.5:
                label_bar(chart, line, 0, format_share(share), style.ink_on(colour))
            else:
                label_bar(chart, line, share, format_share(share))
    figure.supxlabel("Share of the latency that the engine is busy, averaged over active PEs", fontsize=8)
    return Drawing("occupancy", "How busy each engine is. Engines run side by side, so shares do not sum to 100%.",
                   figure)


def stack_shares(figure: Figure, chart: Axes, times: dict[int, dict[str, float]], colours: dict[str, str]) -> None:
    """Cuts each line's bar into its parts, in the order of `colours`."""
    swatches = {}
    for line, parts in times.items():
        left = 0.0
        for name, colour in colours.items():
            if not parts.get(name):
                continue
            share = parts[name] / sum(parts.values())
            swatches[name] = chart.barh(line, share, BAR_HEIGHT, left, color=colour)
            if share >= 0.075:
                chart.text(left + share / 2, line, format_share(share), ha="center", va="center",
                           color=style.ink_on(colour))
            left += share
    chart.set_xlim(0, 1)
    chart.xaxis.set_major_formatter(style.percent_ticks())
    if swatches:
        style.legend_below(figure, [(swatches[name], name) for name in colours if name in swatches])


def draw_critical_path(title: str, cases: list[Case]) -> Drawing:
    figure, (chart,), outcomes = bar_chart(title, cases)
    names = [*RESOURCES, *(name for outcome in outcomes.values() for name in outcome.critical_path_ns)]
    stack_shares(figure, chart, {line: outcome.critical_path_ns for line, outcome in outcomes.items()},
                 {name: style.RESOURCE_COLOURS.get(name, style.MUTED) for name in names})
    for line, outcome in outcomes.items():
        label_bar(chart, line, 1, format_time(outcome.latency_ns))
    chart.set_xlabel("Share of the critical path")
    return Drawing("critical_path", "The chain of operations and waits that set each latency, summed by resource. "
                   "The latency is at the right.", figure)


def draw_operators(title: str, cases: list[Case]) -> Drawing:
    figure, (chart,), outcomes = bar_chart(title, cases)
    weight: dict[str, float] = defaultdict(float)
    for outcome in outcomes.values():
        for operator in outcome.operators:
            weight[operator.name] += operator.ns / (outcome.latency_ns or 1)
    largest = sorted(weight, key=lambda name: -weight[name])[:len(style.OPERATOR_COLOURS)]
    colours = dict(zip((name for name in weight if name in largest), style.OPERATOR_COLOURS))
    times: dict[int, dict[str, float]] = {line: defaultdict(float) for line in outcomes}
    for line, outcome in outcomes.items():
        for operator in outcome.operators:
            times[line][operator.name if operator.name in colours else OTHER_OPERATORS] += operator.ns
        label_bar(chart, line, 1, format_time(outcome.latency_ns))
    stack_shares(figure, chart, times, colours | {OTHER_OPERATORS: "#bbbbbb"})
    chart.set_xlabel("Share of the operators' time")
    return Drawing("operators", "Where the time goes, by operator. The latency is at the right.", figure)


def draw_bars(bench: str, cases: Cases) -> Iterator[Drawing]:
    shown, note = cases.at_most(MOST_BARS)
    outcomes = [case.outcome for case in shown if case.outcome]
    if outcomes:
        yield draw_latency(f"{bench}: latency{note}", shown)
        yield draw_occupancy(f"{bench}: engine occupancy{note}", shown)
    if any(len(outcome.operators) > 1 for outcome in outcomes):
        yield draw_operators(f"{bench}: time by operator{note}", shown)
    if any(outcome.critical_path_ns for outcome in outcomes):
        yield draw_critical_path(f"{bench}: what sets the latency{note}", shown)
