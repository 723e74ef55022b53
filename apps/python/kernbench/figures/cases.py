"""Tells rows apart: finds the settings that a sweep varied, names each row by them, and picks rows that compare."""

from dataclasses import dataclass

from .fields import spell
from .results import PANEL, Outcome, Row


@dataclass(frozen=True)
class Axis:
    key: str
    companions: tuple[str, ...]
    """Settings that move in step with it: zipped, or derived from it."""


@dataclass(frozen=True)
class Case:
    label: str
    row: Row

    @property
    def outcome(self) -> Outcome | None:
        return self.row.outcome


@dataclass(frozen=True)
class Selection:
    """Rows that differ only in the `free` keys."""

    rows: list[Row]
    free: list[str]
    note: str
    """What was left out, for a title: " (at batch=4)", or nothing."""


def point_of(row: Row, keys: list[str]) -> tuple[str, ...]:
    return tuple(spell(row.values.get(key)) for key in keys)


def grouped(rows: list[Row], keys: list[str]) -> list[list[Row]]:
    """The rows that agree on `keys`, in order of appearance."""
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(point_of(row, keys), []).append(row)
    return list(groups.values())


def find_axes(rows: list[Row]) -> list[Axis]:
    """The fewest settings that, with the panel, tell the rows apart.

    Rows hold resolved parameters, so some only follow from others. Benches declare those last, so they go first.
    """
    # A row that failed may lack its derived parameters.
    complete = [row for row in rows if row.outcome] or rows

    def points(keys: list[str], among: list[Row] = complete) -> int:
        return len(grouped(among, [PANEL, *keys]))

    panels = points([])
    varied = [key for key in dict.fromkeys(key for row in complete for key in row.settings) if points([key]) > panels]
    kept = list(varied)
    distinct = points(varied)
    for key in reversed(varied):
        others = [other for other in kept if other != key]
        if points(others) == distinct:
            kept = others

    # A value that only ever failed still names its rows.
    for key in dict.fromkeys(key for row in rows for key in row.settings):
        holders = [row for row in rows if key in row.settings]
        if len(complete) < len(rows) and points(kept + [key], holders) > points(kept, holders):
            kept.append(key)

    def companions(key: str) -> tuple[str, ...]:
        return tuple(other for other in varied
                     if other not in kept and points([key, other]) == points([key]) == points([other]))

    return [Axis(key, companions(key)) for key in kept]


def varied_keys(rows: list[Row], axes: list[Axis]) -> list[str]:
    return [PANEL] * (len(grouped(rows, [PANEL])) > 1) + [axis.key for axis in axes]


def label_of(row: Row, keys: list[str]) -> str:
    return ", ".join(row.name if key == PANEL else f"{key}={spell(row.values[key])}"
                     for key in keys if key in row.values) or row.name


def select(rows: list[Row], keys: list[str], most: int, free: list[str] | None = None) -> Selection:
    """Leaves at most `most` combinations of `keys`, by holding some of them at one value and never by their results:
    the fastest rows of a sweep are only those with the least work.

    Unless `free` says which keys vary, as many do as there is room for, the first ones first.
    """
    def fullest(varying: list[str]) -> list[Row]:
        groups = grouped(rows, [key for key in keys if key not in varying])
        return max(groups, key=lambda group: sum(row.outcome is not None for row in group))

    if free is None:
        free = keys if len(grouped(rows, keys)) <= most else []
        for key in keys:
            if key not in free and len(grouped(fullest(free + [key]), keys)) <= most:
                free = free + [key]
        if len(grouped(fullest(free), keys)) == 1:
            free = free + [key for key in keys if key not in free][:1]

    chosen = fullest(free)
    held = [key for key in keys if key not in free]
    notes = [f"at {label_of(chosen[0], held)}"] if held else []
    groups = grouped(chosen, keys)
    if len(groups) > most:
        notes.append(f"{most} of {len(groups)}, evenly spaced")
        chosen = [row for step in range(most) for row in groups[round(step * (len(groups) - 1) / (most - 1))]]
    return Selection(chosen, free, f" ({'; '.join(notes)})" if notes else "")


class Cases:
    """Rows under the names that tell them apart."""

    def __init__(self, rows: list[Row]) -> None:
        self.axes = find_axes(rows)
        self.keys = varied_keys(rows, self.axes)
        self.all = [Case(label_of(row, self.keys), row) for row in rows]

    def at_most(self, most: int, among: list[Case] | None = None) -> tuple[list[Case], str]:
        """Cases for one figure, and a note for its title that says which."""
        cases = self.all if among is None else among
        if len(cases) <= most:
            return cases, ""
        # The tuner's rows are one workload, best first.
        if all(case.row.tuned for case in cases):
            return cases[:most], f" (best {most} of {len(cases)})"
        selection = select([case.row for case in cases], self.keys, most)
        # Rows may be repeated, where a bench cut several settings down to one.
        rows = [group[0] for group in grouped(selection.rows, self.keys)]
        return [Case(label_of(row, selection.free), row) for row in rows], selection.note
