"""NumPy arrays to and from the native module."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from exactq._errors import BadInput

Array = NDArray[Any]

# By ONNX's number: its name there, and its type in NumPy.
TYPES: dict[int, tuple[str, Any]] = {
    1: ("float", np.float32),
    2: ("uint8", np.uint8),
    3: ("int8", np.int8),
    4: ("uint16", np.uint16),
    5: ("int16", np.int16),
    6: ("int32", np.int32),
    7: ("int64", np.int64),
    9: ("bool", np.bool_),
    10: ("float16", np.float16),
    11: ("double", np.float64),
    12: ("uint32", np.uint32),
    13: ("uint64", np.uint64),
    16: ("bfloat16", ml_dtypes.bfloat16),
    17: ("float8e4m3fn", ml_dtypes.float8_e4m3fn),
    18: ("float8e4m3fnuz", ml_dtypes.float8_e4m3fnuz),
    19: ("float8e5m2", ml_dtypes.float8_e5m2),
    20: ("float8e5m2fnuz", ml_dtypes.float8_e5m2fnuz),
    21: ("uint4", ml_dtypes.uint4),
    22: ("int4", ml_dtypes.int4),
    23: ("float4e2m1", ml_dtypes.float4_e2m1fn),
    24: ("float8e8m0", ml_dtypes.float8_e8m0fnu),
    25: ("uint2", ml_dtypes.uint2),
    26: ("int2", ml_dtypes.int2),
}
DTYPES = {number: np.dtype(scalar) for number, (_, scalar) in TYPES.items()}
NUMBERS = {dtype: number for number, dtype in DTYPES.items()}
# ml_dtypes leaves the high bits of these clear, and a native tensor fills them with the sign.
SIGN_EXTENDED = {22, 26}


def to_native(name: str, value: ArrayLike) -> tuple[int, Array]:
    """Copies only an array that is not row-major, or not in this machine's byte order."""
    array = np.asarray(value, order="C")
    number = NUMBERS.get(array.dtype)
    if number is None:
        if array.dtype.isnative:
            raise BadInput(f"{name} has type {array.dtype}, which exactq does not support")
        return to_native(name, array.astype(array.dtype.newbyteorder()))
    return number, array.astype(np.int8) if number in SIGN_EXTENDED else array


def from_native(number: int, shape: list[int], elements: bytearray) -> Array:
    if number in SIGN_EXTENDED:
        return np.ndarray(shape, np.int8, elements).astype(DTYPES[number])
    return np.ndarray(shape, DTYPES[number], elements)
