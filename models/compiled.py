"""The one way that hot loops are compiled."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.runtime.nrt import rtsys
from numba.extending import intrinsic

Array = np.ndarray[Any, np.dtype[Any]]


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and cache on disk. The function releases the GIL."""
    return _compile(function)


def compiled_in_place[Function: Callable[..., Any]](function: Function) -> Function:
    """As `compiled`, for code that allocates and returns no array: it skips reference counts."""
    return _compile(function, _nrt=False)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile into each caller, so that even `compiled_in_place` code can be handed a slice."""
    return cast(Function, numba.njit(inline="always")(function))


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    dispatcher: Any = numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    # Numba dates a cache by the function's own file, though its neighbours are compiled in too.
    dispatcher._cache._cache_file._source_stamp = _last_edits(
        Path(inspect.getfile(function)).parent
    )
    dispatcher._cache.load_overload = functools.partial(_load_cached, dispatcher._cache)
    return cast(Function, dispatcher)


def _load_cached(cache: Any, signature: Any, context: Any) -> Any:
    """Numba's own also imports its whole compiler and scipy, a fifth of a command's start-up."""
    rtsys.initialize(context)
    return cache._load_overload(signature, context)


@functools.cache
def _last_edits(folder: Path) -> tuple[float, ...]:
    sources = [*sorted(folder.glob("*.py")), Path(__file__).with_name("texts.py")]
    return tuple(source.stat().st_mtime for source in sources)


@compiled_in_place
def copy_into(source: Array, destination: Array) -> None:
    """Numba's own slice assignment may allocate, and is far slower on short rows."""
    for index in range(len(source)):
        destination[index] = source[index]


def _prefetch(typing_context: Any, address: Any) -> Any:
    """In compiled code, start loading the cache line at an address without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = builder.inttoptr(arguments[0], cgutils.voidptr_t), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind)
        builder.call(function, [pointer, number(0), number(2), number(1)])  # read, level 2, data

    return numba.void(address), generate


def _trailing_zeros(typing_context: Any, bits: Any) -> Any:
    """In compiled code, the place of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return numba.int64(numba.uint64), generate


prefetch = cast(Callable[[Any], None], intrinsic(_prefetch))
trailing_zeros = cast(Callable[[Any], int], intrinsic(_trailing_zeros))
