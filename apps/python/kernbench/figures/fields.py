"""Typed access to parsed JSON, with errors that say which field is wrong."""

import json
from dataclasses import dataclass
from typing import Any, NoReturn

LARGEST_NUMBER = 1e30


class InputError(Exception):
    """The result file or an option is wrong."""


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= LARGEST_NUMBER


def spell(value: object) -> str:
    """A parameter's value as it would be typed on the command line."""
    if value is None:
        return "off"
    if isinstance(value, list):
        return ",".join(spell(item) for item in value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value)


@dataclass(frozen=True)
class Field:
    """A value and the path to it. A field that is absent holds None."""

    value: Any
    path: str = ""

    def refuse(self, expected: str) -> NoReturn:
        found = "nothing" if self.value is None else json.dumps(self.value)[:60]
        raise InputError(f"{self.path or 'the file'}: expected {expected}, got {found}")

    def __getitem__(self, key: str) -> "Field":
        if not isinstance(self.value, dict | None):
            self.refuse("an object")
        return Field((self.value or {}).get(key), f"{self.path}.{key}" if self.path else key)

    def members(self) -> dict[str, "Field"]:
        if not isinstance(self.value, dict | None):
            self.refuse("an object")
        return {key: self[key] for key in self.value or {}}

    def items(self) -> list["Field"]:
        if not isinstance(self.value, list | None):
            self.refuse("a list")
        return [Field(item, f"{self.path}[{index}]") for index, item in enumerate(self.value or [])]

    def flatten(self) -> dict[str, Any]:
        """The leaves of nested objects, under dotted keys."""
        leaves: dict[str, Any] = {}
        for key, member in self.members().items():
            if isinstance(member.value, dict):
                leaves.update({f"{key}.{inner}": value for inner, value in member.flatten().items()})
            else:
                leaves[key] = member.value
        return leaves

    def text(self, default: str | None = None) -> str:
        value = default if self.value is None else self.value
        if not isinstance(value, str):
            self.refuse("text")
        return value

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            self.refuse("true or false")
        return self.value

    def number(self, default: float | None = None) -> float:
        value = default if self.value is None else self.value
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= LARGEST_NUMBER:
            self.refuse(f"a number from 0 to {LARGEST_NUMBER:g}")
        return float(value)

    def whole(self, low: int, high: int) -> int:
        if not is_number(self.value) or self.value != int(self.value) or not low <= self.value <= high:
            self.refuse(f"a whole number from {low} to {high}")
        return int(self.value)
