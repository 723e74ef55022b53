"""write_stubs.py FOLDER: writes the type stubs of the compiled modules in the package FOLDER, from their signatures."""

import importlib
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

HEADING = '''# Written by write_stubs.py.
import collections.abc
import os
import typing
from collections.abc import Callable, Coroutine, Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, NoReturn, Optional, Tuple, TypeVar, Union

import numpy.typing

import kernbench
{imports}
_T = TypeVar("_T", covariant=True)

class _Compiled(type): ...
'''
# What a type of convert.hpp is as an argument, and as a result.
LIKES = {
    "ShapeLike": ("int | Sequence[int]", "tuple[int, ...]"),
    "DTypeLike": ("str | type[Any] | numpy.dtype[Any]", "str"),
    "RangeLike": ("slice | range", "slice"),
    "PositionsLike": ("slice | Iterable[int]", "Sequence[int]"),
    "ArrayLike": ("numpy.typing.ArrayLike", "numpy.typing.NDArray[Any]"),
    "TopologyLike": ("Topology | Mapping[str, Any] | str | os.PathLike[str]", "Topology"),
    "PlacementLike": ("DPPolicy | Layout | Sharding | Placement | Sequence[Part]", "Placement"),
    "PortLike": ("Port | str", "Port"),
    "List": ("Sequence", "list"),
}


def spelled(text: str, as_result: bool) -> str:
    text = re.sub(r"\b(" + "|".join(LIKES) + r")\b", lambda like: LIKES[like[1]][as_result], text)
    return text.replace("kernbench._core.", "")


def documented(head: str, doc: str) -> str:
    lines = textwrap.wrap(doc, 110)
    return head + ":" + ("\n" + textwrap.indent('"""' + "\n".join(lines) + '"""', "    ") if lines else " ...")


def definition(name: str, function: Any, doc: str | None = None) -> str:
    """pybind11 starts a docstring with the signature."""
    if inspect.isfunction(function):
        result = spelled(str(inspect.signature(function).return_annotation), True).replace("~", "")
        return documented(f"def {name}(self) -> {result}", function.__doc__ or "")
    signature, _, own_doc = function.__doc__.partition("\n")
    arguments, _, result = signature[signature.index("(") + 1:].rpartition(") -> ")
    arguments = re.sub(r"^(self|arg0): [^,]+", "self", arguments)
    arguments = re.sub(r" = (\w*\([^)]*\)|[^,]+)", " = ...", arguments)
    arguments = re.sub(r"(\*args|\*\*kwargs)(?!:)", r"\1: Any", arguments)
    return documented(f"def {name}({spelled(arguments, False)}) -> {spelled(result, True)}", doc or own_doc.strip())


def members(cls: type) -> Iterator[str]:
    for name, member in vars(cls).items():
        if name.startswith("_") and not name.endswith("__"):
            continue
        if isinstance(member, property):
            yield "@property\n" + definition(name, member.fget, member.__doc__)
        elif isinstance(member, staticmethod):
            yield "@staticmethod\n" + definition(name, getattr(cls, name))
        elif isinstance(member, classmethod):
            yield f"@classmethod\ndef {name}(cls, *args: Any) -> Any: ..."
        elif inspect.ismethoddescriptor(member) and hasattr(member, "__objclass__"):
            yield documented(f"def {name}(self, *args: NoReturn, **kwargs: NoReturn) -> None", "The library makes it.")
        elif inspect.isfunction(member) or type(member).__name__ == "instancemethod":
            yield definition(name, getattr(cls, name))


def stub_of(module: ModuleType, imports: str) -> str:
    entries = [HEADING.format(imports=imports)]
    for name, member in vars(module).items():
        if isinstance(member, type) and not name.startswith("_"):
            bases = [base.__name__ for base in member.__bases__ if base.__module__.startswith("kernbench")]
            bases += ["Generic[_T]"] * hasattr(member, "__await__") + ["metaclass=_Compiled"] * (not bases)
            head = "@typing.final\n" * (not member.__subclasses__())
            head += documented(f"class {name}({', '.join(bases)})", member.__doc__ or "")
            entries.append("\n".join([head, *(textwrap.indent(each, "    ") for each in members(member))]))
        elif inspect.isbuiltin(member):
            entries.append(definition(name, member))
        elif isinstance(member, str) and not name.startswith("__"):
            entries.append(f"{name}: str")
    return "\n\n".join(entries) + "\n"


def main(folder: Path) -> None:
    sys.path.insert(0, str(folder.parent))
    core = importlib.import_module("kernbench._core")
    parts = {name: part for name, part in vars(core).items() if isinstance(part, ModuleType)}
    classes = ", ".join(name for name, member in vars(core).items() if isinstance(member, type) and name[0] != "_")
    (folder / "_core.pyi").write_text(stub_of(core, "from . import " + ", ".join(f"{it} as {it}" for it in parts)))
    for name, part in parts.items():
        (folder / f"{name}.pyi").write_text(stub_of(part, f"from ._core import {classes}"))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
