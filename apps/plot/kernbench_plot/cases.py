"""Tells rows apart: finds the settings that a sweep varied, and names each row by them."""

from dataclasses import dataclass

from .fields import spell
from .results import Outcome, Row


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


def point_of(row: Row, keys: list[str]) -> tuple[str, ...]:
    settings = row.settings
    return (row.name, *(spell(settings.get(key)) for key in keys))


def find_axes(rows: list[Row]) -> list[Axis]:
    """The fewest settings that, with the panel, tell the rows apart.

    Rows hold resolved parameters, so some only follow from others. Benches declare those last, so they go first.
    """
    # A row that failed may lack its derived parameters.
    complete = [row for row in rows if row.outcome] or rows

    def points(keys: list[str]) -> int:
        return len({point_of(row, keys) for row in complete})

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
        if len({point_of(row, kept + [key]) for row in holders}) > len({point_of(row, kept) for row in holders}):
            kept.append(key)

    def companions(key: str) -> tuple[str, ...]:
        return tuple(other for other in varied
                     if other not in kept and points([key, other]) == points([key]) == points([other]))

    return [Axis(key, companions(key)) for key in kept]


def label_of(row: Row, keys: list[str], with_panel: bool) -> str:
    settings = row.settings
    parts = [f"{key}={spell(settings[key])}" for key in keys if key in settings]
    return ", ".join(([row.name] if with_panel or not parts else []) + parts)


def name_cases(rows: list[Row], axes: list[Axis]) -> list[Case]:
    several_panels = len({row.name for row in rows}) > 1
    return [Case(label_of(row, [axis.key for axis in axes], several_panels), row) for row in rows]


def fastest(cases: list[Case], most: int) -> tuple[list[Case], str]:
    """All of `cases` if they are few, or else the fastest; and a note for the title that says which."""
    if len(cases) <= most:
        return cases, ""
    ranked = sorted(cases, key=lambda case: case.outcome.latency_ns if case.outcome else float("inf"))
    return ranked[:most], f" (fastest {most} of {len(cases)})"
