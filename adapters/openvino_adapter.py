"""Runs models on OpenVINO. docs/runtimes.md lists the options."""

from __future__ import annotations

import ctypes
import re
import sys
from functools import partial
from typing import Any

from protocol import Load, Run, Tensor, blaming, serve

# ONNX's numbers for OpenVINO's element types.
TYPES = {"f32": 1, "u8": 2, "i8": 3, "u16": 4, "i16": 5, "i32": 6, "i64": 7, "boolean": 9}
TYPES |= {"f16": 10, "f64": 11, "u32": 12, "u64": 13, "bf16": 16, "f8e4m3": 17, "f8e5m2": 19}
TYPES |= {"u4": 21, "i4": 22, "f4e2m1": 23, "f8e8m0": 24, "u2": 25}
DECLARES_A_LIMIT = re.compile(
    "No conversion rule|unsupported|not (yet |currently )?(supported|implemented)"
    "|(does not|doesn't) support|only support|supports? only|only .* (is|are) supported",
    re.IGNORECASE,
)
# Where an exception passed through, and dumps of nodes, which bury the cause.
BOILERPLATE = re.compile(
    r"Exception from \S+|Check '.*' failed at \S+|FrontEnd API failed with \w+:|Model wasn't.*"
    r"|While validating.*|END: node:.*THROWN:|with a message:|Summary:"
)
blaming_the_runtime = partial(
    blaming, DECLARES_A_LIMIT, lambda text: " ".join(BOILERPLATE.sub(" ", text).split())
)


def in_order_of(ports: list[Any], inputs: dict[str, Tensor]) -> list[Tensor]:
    """OpenVINO may rename an input, but keeps the order. Old releases drop one that is unused."""
    if len(ports) == len(inputs):
        return list(inputs.values())
    return [inputs[min(port.names & inputs.keys())] for port in ports]


def start(options: dict[str, str]) -> tuple[str, Load]:
    # Importing the model converter would send telemetry.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino as ov

    core = ov.Core()
    device = options.pop("device", "CPU")
    # Where a CPU has bfloat16, OpenVINO would use it in place of the model's float32.
    defaults = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": "1"}
    core.set_property(device, (defaults if device == "CPU" else {}) | options)
    numbers = [(getattr(ov.Type, name, None), number) for name, number in TYPES.items()]

    def number_of(element_type: Any) -> int:
        return next(number for kind, number in numbers if kind and kind == element_type)

    def value_of(tensor: Tensor, port: Any) -> Any:
        value = ov.Tensor(port.element_type, ov.Shape(tensor.shape))
        if (number_of(port.element_type), value.byte_size) != (tensor.type, len(tensor.data)):
            raise TypeError(f"an input of ONNX's type {tensor.type} is read as {port.element_type}")
        ctypes.memmove(value.data.ctypes.data, tensor.data, len(tensor.data))
        return value

    def tensor_of(value: Any) -> Tensor:
        return Tensor(number_of(value.element_type), list(value.shape), value.data.tobytes())

    def load(model: bytes) -> Run:
        with blaming_the_runtime():
            compiled = core.compile_model(core.read_model(model), device)
            request = compiled.create_infer_request()

        def run(inputs: dict[str, Tensor], names: list[str]) -> list[Tensor]:
            for i, tensor in enumerate(in_order_of(compiled.inputs, inputs)):
                request.set_input_tensor(i, value_of(tensor, compiled.inputs[i]))
            with blaming_the_runtime():
                request.infer()
            return [tensor_of(request.get_output_tensor(i)) for i in range(len(names))]

        return run

    return f"openvino {ov.__version__.split('-')[0]}", load


if __name__ == "__main__":
    serve("openvino", start)
