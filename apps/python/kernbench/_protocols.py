"""Methods of the compiled classes that are generators."""

from collections.abc import Generator, Iterator
from typing import Any, TypeVar

_T = TypeVar("_T")


def awaiting(self: object) -> Generator[Any, Any, _T]:
    """Hands itself to the simulator, which answers with its result."""
    result: _T = yield self
    return result


def each_block(self: Any) -> Iterator[slice]:
    """In order."""
    return map(self.__getitem__, range(len(self)))


def each_round(self: Any) -> Iterator[Any]:
    """One pass, which may be left early."""
    current = self._begin()
    try:
        for index in range(len(self)):
            yield self[index]
            current.advance()
    finally:
        current.end()
