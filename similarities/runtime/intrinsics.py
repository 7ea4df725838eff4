"""Machine operations on one element of an array, which Numba lacks: atomic access and prefetch."""

import platform
from typing import Any

from similarities.runtime.jit import Intrinsic


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@Intrinsic
def peek(typing: Any, array: Any, index: Any) -> Any:
    """Read a word in a waiting loop. What its writer did before writing it is then visible."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if platform.machine() in ("x86_64", "AMD64"):  # a courtesy to the core's other thread
            nothing = ir.FunctionType(ir.VoidType(), [])
            pause = cgutils.get_or_insert_function(builder.module, nothing, "llvm.x86.sse2.pause")
            builder.call(pause, [])
        return builder.load_atomic(_address(context, builder, signature, arguments), "acquire", 8)

    return types.int64(array, types.intp), generate


@Intrinsic
def swap(typing: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    """Write ``new`` if the word is ``old``, and return whether it was."""
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(address, *arguments[2:], "seq_cst"), 1)

    return types.boolean(array, types.intp, types.int64, types.int64), generate


@Intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to load the cache line of an element, counted through the flat array."""
    from llvmlite import ir
    from numba import types
    from numba.core.cgutils import int32_t, voidptr_t

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), voidptr_t)
        form = ir.FunctionType(ir.VoidType(), [voidptr_t, int32_t, int32_t, int32_t])
        function = builder.module.declare_intrinsic("llvm.prefetch", [voidptr_t], form)
        builder.call(function, [address, *map(int32_t, (0, 3, 1))])  # to read, to keep, as data

    return types.void(array, types.intp), generate
