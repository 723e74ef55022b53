"""The exceptions."""

import inspect
import traceback
from collections.abc import Sequence
from typing import Any


class Error(Exception):
    """The base of what kernbench raises."""

    rows: Sequence[dict[str, Any]] = ()
    """Of a study in which every row failed."""


class InputError(Error, ValueError):
    """A file, option, parameter or host call is wrong."""


class KernelError(Error):
    """A launch failed: a kernel's mistake or exception, a deadlock or a limit."""


class FailedRows(UserWarning):
    """Some rows of a study failed. They have `ok` false, and their `error`."""


def _blame(error: BaseException) -> tuple[str, int, str]:
    """The innermost line of a kernel that it passed through, or else the outermost of all, and what to say of it."""
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    in_kernels = [(code, line) for code, line in frames if code.co_flags & inspect.CO_COROUTINE]
    blamed = in_kernels[-1:] or frames[:1]
    text = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}".removesuffix(": ")
    return (blamed[0][0].co_filename, blamed[0][1], text) if blamed else ("<python>", 0, text)
