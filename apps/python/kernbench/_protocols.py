"""Methods of the compiled classes that are plainer in Python."""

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


def reduced(self: Any) -> tuple[Any, ...]:
    """For pickle and copy, which can take only a Topology."""
    name = type(self).__name__
    if name != "Topology":
        raise TypeError(f"a {name} cannot be pickled or copied" + "; use its to_dict()" * hasattr(self, "to_dict"))
    return topology_from, (self.to_dict(),)


def topology_from(keys: dict[str, Any]) -> object:
    from ._core import load_topology
    return load_topology(keys)
