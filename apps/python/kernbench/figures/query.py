"""The keys that options name, and `--where`."""

import difflib
from collections.abc import Iterable
from typing import Any

from .fields import InputError, is_number, spell
from .results import ENERGY, PANEL, Row

ALIASES = {"name": PANEL, "energy": ENERGY}


def unknown(option: str, what: str, name: str, known: Iterable[str]) -> InputError:
    names = list(dict.fromkeys(known))
    near = difflib.get_close_matches(name, names, n=1)
    listed = ", ".join(names[:40]) + (", …" if len(names) > 40 else "")
    hint = f"did you mean '{near[0]}'?" if near else f"there are: {listed or 'none'}"
    return InputError(f"{option}: no {what} '{name}'; {hint}")


def key_named(option: str, name: str, rows: list[Row]) -> str:
    """Also takes the names of a sweep's CSV columns."""
    known = dict.fromkeys(key for row in rows for key in row.values)
    for key in (name, name.removeprefix("params."), name.removeprefix("set."), ALIASES.get(name, name)):
        if key in known:
            return key
    raise unknown(option, "setting or field", name, known)


def is_spelled(value: Any, text: str) -> bool:
    if is_number(value):
        try:
            return bool(float(text) == value)
        except ValueError:
            return False
    return text in (spell(value), "null") if value is None else spell(value).lower() == text.lower()


def matches(row: Row, key: str, text: str) -> bool:
    """Commas separate alternatives, except for a value that is a list."""
    if key not in row.values:
        return False
    value = row.values[key]
    choices = [text.replace(" ", "")] if isinstance(value, list) else [text, *text.split(",")]
    spellings = [value, row.long_name] if key == PANEL else [value]
    return any(is_spelled(each, choice.strip()) for each in spellings for choice in choices)


def rows_where(rows: list[Row], conditions: list[str]) -> list[Row]:
    """Conditions on different keys must all hold, and of those on one key, any."""
    wanted: dict[str, list[str]] = {}
    for condition in conditions:
        name, equals, text = condition.partition("=")
        if not equals:
            raise InputError(f"--where: expected KEY=VALUE, got '{condition}'")
        key = key_named("--where", name.strip(), rows)
        text = text.strip().removeprefix("=")
        if not any(matches(row, key, text) for row in rows):
            taken = list(dict.fromkeys(spell(row.values[key]) for row in rows if key in row.values))
            raise InputError(f"--where: no row has {key}={text}; it takes {'; '.join(taken[:20])}")
        wanted.setdefault(key, []).append(text)
    kept = [row for row in rows if all(any(matches(row, key, text) for text in texts) for key, texts in wanted.items())]
    if not kept:
        raise InputError(f"--where: no row has all of {', '.join(conditions)}")
    return kept
