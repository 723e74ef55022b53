"""Python's values as the command line and its files spell them."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import IO, Any

from .errors import InputError


def plain(value: Any) -> Any:
    """Of the types that JSON has."""
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return {key: plain(member) for key, member in value.items()}
    if hasattr(value, "to_dict") and not isinstance(value, Iterable):  # A Topology.
        return value.to_dict()
    if isinstance(value, type) or hasattr(value, "isnative"):  # NumPy's types.
        import numpy
        return numpy.dtype(value).name
    if hasattr(value, "tolist"):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, Iterable) else value


def as_json(value: Any, indent: int | None = None) -> str:
    try:
        return json.dumps(plain(value), allow_nan=False, indent=indent)
    except (TypeError, ValueError) as error:
        raise InputError(f"expected numbers, texts, lists and maps: {error}") from None


def word(value: Any) -> str:
    """As `-p` takes it."""
    value = plain(value)
    if isinstance(value, list):
        return ",".join(map(word, value))
    return value if isinstance(value, str) else as_json(value)


def overrides(keys: Mapping[str, Any] | None) -> list[str]:
    """As `--set` takes them."""
    return [f"{key}={value if isinstance(value, str) else as_json(value)}" for key, value in (keys or {}).items()]


def save_array(file: IO[bytes], values: Any) -> None:
    """As `.npy`. Types that other packages add to NumPy, such as bfloat16, become float32."""
    import numpy
    array = numpy.asarray(values)
    if array.dtype.hasobject:
        raise InputError("expected an array of numbers, got one of objects")
    is_added = array.dtype.isbuiltin == 2
    numpy.save(file, array.astype(numpy.float32) if is_added else array)
