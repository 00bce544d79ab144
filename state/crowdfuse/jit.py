"""How kernels are compiled and cached. Every use of numba's private parts is here."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import xxhash
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE_LINE, _MOST_PREFETCHED = 64, 512  # bytes
_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from crowdfuse\.([\w.]+) import", re.MULTILINE)

# Reference counts on the dozens of arrays in a question's state would cost more than the
# arithmetic. Without them a kernel cannot allocate or assign slices: callers bring the scratch.
INLINE_OPTIONS = {"_nrt": False, "error_model": "numpy", "forceinline": True}


def inline(function: Function) -> Function:
    """A step that only kernels call."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**INLINE_OPTIONS, **options)(function))


def view(function: Function) -> Function:
    """A step that returns part of an array, which it can only if pasted into its caller."""
    return cast(Function, numba.njit(inline="always")(function))


def kernel(function: Function) -> Function:
    """An entry point from Python that allocates nothing."""
    return _cached(function, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    """An entry point from Python that may create arrays."""
    return _cached(function)


def entry_point(kernel: Function, *examples: object) -> Function:
    """The kernel, only for arguments of the examples' types, which it does not check.

    Working out the types of a question's arrays takes ten times as long as a response does.
    """
    if numba.config.DISABLE_JIT:
        return kernel
    return cast(Function, cast(Any, kernel).compile(tuple(map(numba.typeof, examples))))


def prefetch(array: Array, row: int) -> None:
    """In a kernel, asks the processor for the start of a row that will soon be needed."""


def _prefetch_row(array: Array, row: int) -> None:
    start = array.ctypes.data + row * array.strides[0]
    for offset in range(0, min(array.strides[0], _MOST_PREFETCHED), _CACHE_LINE):
        _prefetch_line(start + offset)


overload(prefetch, jit_options=INLINE_OPTIONS, strict=False)(lambda *_: _prefetch_row)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_line(_: Any, address: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        # For a read of data, into every level of the cache.
        builder.call(hint, [pointer, *map(cgutils.int32_t, (0, 3, 1))])

    return numba.void(numba.int64), generate


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba watches only the kernel's own file, and would keep stale copies of its callees.
        self._cache_file._source_stamp = _source_stamp(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import all that it needs to compile, which takes a third of a second.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except (AttributeError, ImportError):  # an earlier release's index names types now gone
            return self.flush()


def _cached(function: Function, **options: bool) -> Function:
    compiler = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    dispatcher = compiler(function)
    # With nowhere to write, not even the user's cache folder, every start compiles.
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


@cache
def _source_stamp(root: Path) -> str:
    seen = {root}
    waiting = [root]
    while waiting:
        fresh = set(_kernel_imports(waiting.pop())) - seen
        seen |= fresh
        waiting += fresh
    return xxhash.xxh3_64_hexdigest("".join(_source(path) for path in sorted(seen)).encode())


@cache
def _kernel_imports(path: Path) -> list[Path]:
    names = _IMPORT.findall(_source(path))
    paths = [_PACKAGE.joinpath(*name.split(".")).with_suffix(".py") for name in names]
    if "workers.steps" in names and path.parent.name != "workers":
        paths += _PACKAGE.glob("workers/*.py")  # the steps stand for any model's code
    return [each for each in paths if each.exists() and "crowdfuse.jit" in _source(each)]


@cache
def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8")
