"""Rows as points in two fields, with those marked that no other row beats in both."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from . import style
from .cases import Case, Cases
from .fields import InputError, is_number
from .query import key_named
from .results import Row
from .style import Drawing
from .units import unit_of

MOST_NAMED = 12
MOST_LISTED = 100
RATES = ("_per_s", "_gb_s")


@dataclass(frozen=True)
class Goal:
    key: str
    more_is_better: bool

    def value(self, case: Case) -> float:
        return float(case.row.values[self.key])

    def badness(self, case: Case) -> float:
        return -self.value(case) if self.more_is_better else self.value(case)


def read_goal(text: str, rows: list[Row]) -> Goal:
    """Less is better, except of a rate that the rows measured."""
    direction, _, name = (part.strip() for part in text.rpartition(":"))
    if direction not in ("", "min", "max"):
        raise InputError(f"--pareto: expected min: or max: before '{name}', got '{direction}:'")
    key = key_named("--pareto", name, rows)
    measured_rate = key.endswith(RATES) and not any(key in row.settings for row in rows)
    return Goal(key, direction == "max" if direction else measured_rate)


def comparable(cases: Cases, goals: list[Goal]) -> list[Case]:
    return [case for case in cases.all
            if case.outcome and all(is_number(case.row.values.get(goal.key)) for goal in goals)]


def plan_front(cases: Cases, option: str | None) -> list[Goal]:
    """Two goals, or none without the option. Raises InputError unless some row has both."""
    if option is None:
        return []
    if option.count(",") != 1:
        raise InputError(f"--pareto: expected two fields, such as latency_ns,energy_pj, got '{option}'")
    goals = [read_goal(text, [case.row for case in cases.all]) for text in option.split(",")]
    if not comparable(cases, goals):
        raise InputError(f"--pareto: no row that ran has numbers for both '{goals[0].key}' and '{goals[1].key}'")
    return goals


def front_of(cases: list[Case], x: Goal, y: Goal) -> list[Case]:
    """Best in `x` first. Rows that are equal in both stay together."""
    front: list[Case] = []
    best = (math.inf, math.inf)
    for case in sorted(cases, key=lambda case: (x.badness(case), y.badness(case))):
        point = (x.badness(case), y.badness(case))
        if point[1] < best[1] or point == best:
            front.append(case)
            best = point
    return front


def draw_front(bench: str, cases: Cases, goals: list[Goal]) -> Iterator[Drawing]:
    if not goals:
        return
    x, y = goals
    shown = comparable(cases, goals)
    front = front_of(shown, x, y)
    figure = style.new_figure(f"{bench}: Pareto front of {x.key} and {y.key}", 3.6)
    chart = figure.subplots()

    sizes = []
    for goal, name in zip(goals, "xy"):
        values = [goal.value(case) for case in shown]
        size, label = unit_of(goal.key, max(values))
        sizes.append(size)
        chart.set(**{f"{name}label": style.fit(f"{label}; {'more' if goal.more_is_better else 'less'} is better", 60)})
        if 0 < 8 * min(values) < max(values):
            chart.set(**{f"{name}scale": "log"})

    def places(some: list[Case]) -> list[list[float]]:
        return [[goal.value(case) / size for case in some] for goal, size in zip(goals, sizes)]

    on_front = {case.row.number for case in front}
    beaten = [case for case in shown if case.row.number not in on_front]
    steps, = chart.plot(*places(front), drawstyle="steps-post", zorder=3, **style.series_style(0))
    entries = [(steps, "the front")]
    if beaten:
        dots, = chart.plot(*places(beaten), linestyle="", marker="o", color=style.MUTED, alpha=0.4)
        entries.append((dots, "beaten by another row"))
    if len(front) <= MOST_NAMED:
        numbers_at: dict[tuple[float, float], list[str]] = {}
        for case, across, up in zip(front, *places(front)):
            numbers_at.setdefault((across, up), []).append(str(case.row.number))
            entries.append((style.rectangle(0, 0, 0, 0, visible=False), f"{case.row.number}: {case.label}"))
        for place, numbers in numbers_at.items():
            chart.annotate(", ".join(numbers), place, xytext=(4, 4), textcoords="offset points")
    for axis in (chart.xaxis, chart.yaxis):
        if axis.get_scale() == "log":
            style.plain_log_ticks(axis)
    chart.grid()
    style.legend_below(figure, entries)
    listed = ", ".join(str(case.row.number) for case in front[:MOST_LISTED]) + (", …" * (len(front) > MOST_LISTED))
    yield Drawing("pareto", f"No other row is as good in both {x.key} and {y.key}, and better in one, as these: "
                  f"{listed}.", figure)
