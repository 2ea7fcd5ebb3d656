"""Arithmetic kernels that compile to SIMD instructions."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import ndarray

from bayespot.jit.compiler import jit

_CACHE_LINE_BYTES = 64
_FLOAT_BYTES = 8
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_MANTISSA_BIT_COUNT = 52
_LOG_TWO = math.log(2)
_intrinsic: Any = intrinsic  # Numba's annotations count the typing context as an argument


def allocate_aligned(*shape: int) -> ndarray:
    """Return an array of ones that is aligned to a cache line.

    A SIMD load that spans two cache lines takes twice as long.
    """
    size = math.prod(shape)
    buffer = np.ones(size + _CACHE_LINE_BYTES // _FLOAT_BYTES)
    offset = -buffer.ctypes.data % _CACHE_LINE_BYTES // _FLOAT_BYTES
    return buffer[offset : offset + size].reshape(shape)


@jit
def apply_log(values: ndarray) -> None:
    """Overwrite positive, finite `values` with their logarithms, accurate to 14 digits.

    Unlike a loop over `math.log`, this loop is vectorised.
    """
    for i in range(len(values)):
        # values[i] = mantissa × 2^exponent, with the mantissa in [√½, √2).
        bits = np.float64(values[i]).view(np.int64)
        exponent = (bits - _SQRT_HALF_BITS) >> _MANTISSA_BIT_COUNT
        mantissa = np.int64(bits - (exponent << _MANTISSA_BIT_COUNT)).view(np.float64)
        ratio, series = (mantissa - 1) / (mantissa + 1), 0.0
        for term in range(9):  # the Taylor series of log(mantissa) = 2 artanh(ratio)
            series = series * (ratio * ratio) + 2 / (17 - 2 * term)
        values[i] = ratio * series + _LOG_TWO * np.int32(exponent)


@_intrinsic
def sum_weighted_pairs(
    typing_context: Any, weights: Any, weight_indices: Any, pairs: Any, pair_indices: Any
) -> Any:
    """Return weights[weight_indices] @ pairs[pair_indices]. Only compiled code can call this.

    `pairs` has two columns. If `weight_indices` is None, the weights are taken in order. A plain
    loop would compile to gather instructions, which are much slower.
    """
    signature = types.UniTuple(types.float64, 2)(weights, weight_indices, pairs, pair_indices)
    assert all(arg_type == types.none or arg_type.layout == "C" for arg_type in signature.args)
    pair_type = ir.VectorType(ir.DoubleType(), 2)
    lanes = [ir.IntType(32)(lane) for lane in range(2)]

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def unpack_array(array_type: Any, array: Any) -> Any:
            if array_type == types.none:
                return None
            return context.make_array(array_type)(context, builder, array)

        def load_index(indices: Any, position: Any) -> Any:
            return builder.zext(builder.load(builder.gep(indices.data, [position])), position.type)

        weights, weight_indices, pairs, pair_indices = map(unpack_array, signature.args, arguments)
        total = cgutils.alloca_once_value(builder, pair_type([0.0, 0.0]))
        pairs_pointer = builder.bitcast(pairs.data, pair_type.as_pointer())
        with cgutils.for_range(builder, builder.extract_value(pair_indices.shape, 0)) as loop:
            weight_index = (
                loop.index if weight_indices is None else load_index(weight_indices, loop.index)
            )
            weight = builder.load(builder.gep(weights.data, [weight_index]))
            broadcast_weight = pair_type(None)
            for lane in lanes:
                broadcast_weight = builder.insert_element(broadcast_weight, weight, lane)
            pair_index = load_index(pair_indices, loop.index)
            pair = builder.load(builder.gep(pairs_pointer, [pair_index]), align=_FLOAT_BYTES)
            product = builder.fmul(broadcast_weight, pair, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        sums = [builder.extract_element(builder.load(total), lane) for lane in lanes]
        return context.make_tuple(builder, signature.return_type, sums)

    return signature, generate_code
