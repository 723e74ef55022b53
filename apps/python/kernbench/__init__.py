"""A simulator of a chiplet AI accelerator: `run`, `sweep` and `tune` for studies, and `Context` for kernels."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _core
from ._core import *  # noqa: F401, F403
from .errors import Error as Error, FailedRows as FailedRows, InputError as InputError  # noqa: F401
from .errors import KernelError as KernelError  # noqa: F401
from .rows import Row as Row, load_rows as load_rows, save_rows as save_rows  # noqa: F401
from .studies import describe as describe, main as main, run as run, sweep as sweep, tune as tune  # noqa: F401

__version__: str = _core._version

if _TYPE_CHECKING:
    from . import attention as attention, ccl as ccl, gemm as gemm, llm as llm, moe as moe  # noqa: F401
    from . import plot as plot, rowwise as rowwise  # noqa: F401
else:
    def __getattr__(name: str) -> object:
        # matplotlib takes a second to import.
        if name == "plot":
            return _import_module(".plot", __name__)
        raise AttributeError(f"module 'kernbench' has no attribute '{name}'")
