"""Writing an ONNX model.

The `onnx` package would do it, but with `ml_dtypes` it measures 24 MB, which takes the install past its 330 MB.
The numbers are the fields of onnx.proto.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

FLOAT, INT8, INT64 = 1, 3, 7
CONTRIB = "com.microsoft"
_ELEMENTS = {"float32": FLOAT, "int8": INT8, "int64": INT64}
_IR_VERSION = 8
_OPSETS = {"": 17, CONTRIB: 1}


class Graph:
    """Each method returns the name of the value that it adds."""

    def __init__(self) -> None:
        self._parts = [_field(2, "model")]

    def input(self, name: str, element: int = INT64) -> str:
        self._parts.append(_field(11, _value(name, element)))
        return name

    def constant(self, array: NDArray[Any]) -> str:
        name = f"c{len(self._parts)}"
        shape = b"".join(_field(1, size) for size in array.shape)
        data = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).tobytes()
        tensor = shape + _field(2, _ELEMENTS[array.dtype.name]) + _field(8, name) + _field(9, data)
        self._parts.append(_field(5, tensor))
        return name

    def node(self, operator: str, inputs: Sequence[str], domain: str = "", **attributes: float) -> str:
        name = f"n{len(self._parts)}"
        node = b"".join(_field(1, each) for each in inputs) + _field(2, name) + _field(4, operator)
        node += b"".join(_field(5, _attribute(key, value)) for key, value in attributes.items())
        self._parts.append(_field(1, node + _field(7, domain)))
        return name

    def model(self, output: str) -> bytes:
        opsets = b"".join(_field(8, _field(1, domain) + _field(2, each)) for domain, each in _OPSETS.items())
        graph = b"".join([*self._parts, _field(12, _value(output, FLOAT))])
        return _field(1, _IR_VERSION) + opsets + _field(7, graph)


def _value(name: str, element: int) -> bytes:
    return _field(1, name) + _field(2, _field(1, _field(1, element)))


def _attribute(name: str, value: float) -> bytes:
    if isinstance(value, int):
        return _field(1, name) + _field(3, value) + _field(20, 2)
    return _field(1, name) + _varint(2 << 3 | 5) + struct.pack("<f", value) + _field(20, 1)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])
