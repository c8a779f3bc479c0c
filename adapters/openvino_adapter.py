"""Runs models on OpenVINO. docs/runtimes.md lists the options."""

from __future__ import annotations

import ctypes
import re
import sys
from typing import Any

from protocol import Load, Run, Tensor, UnsupportedError, serve

# ONNX's numbers for OpenVINO's element types.
TYPES = {"f32": 1, "u8": 2, "i8": 3, "u16": 4, "i16": 5, "i32": 6, "i64": 7, "boolean": 9}
TYPES |= {"f16": 10, "f64": 11, "u32": 12, "u64": 13, "bf16": 16, "f8e4m3": 17, "f8e5m2": 19}
TYPES |= {"u4": 21, "i4": 22, "f4e2m1": 23, "f8e8m0": 24, "u2": 25}
DECLARES_A_LIMIT = re.compile(
    "No conversion rule|unsupported|not (yet |currently )?(supported|implemented)"
    "|(does not|doesn't) support|only support|supports? only",
    re.IGNORECASE,
)
# Where an exception passed through, and dumps of nodes, which bury the cause.
BOILERPLATE = re.compile(
    r"Exception from \S+|Check '.*' failed at \S+|FrontEnd API failed with \w+:|Model wasn't.*"
    r"|While validating.*|END: node:.*THROWN:|with a message:|Summary:"
)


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

    def tensor_of(value: Any) -> Tensor:
        number = next(number for kind, number in numbers if kind and kind == value.element_type)
        return Tensor(number, list(value.shape), value.data.tobytes())

    def load(model: bytes) -> Run:
        try:
            compiled = core.compile_model(core.read_model(model), device)
        except Exception as error:
            message = " ".join(BOILERPLATE.sub(" ", str(error)).split())
            kind = UnsupportedError if DECLARES_A_LIMIT.search(str(error)) else RuntimeError
            raise kind(message or str(error)) from error
        request = compiled.create_infer_request()

        def run(inputs: dict[str, Tensor], names: list[str]) -> list[Tensor]:
            for port in compiled.inputs:
                tensor = next(inputs[name] for name in port.names if name in inputs)
                value = ov.Tensor(port.element_type, ov.Shape(tensor.shape))
                ctypes.memmove(
                    value.data.ctypes.data, tensor.data, min(len(tensor.data), value.byte_size)
                )
                request.set_tensor(port, value)
            request.infer()
            return [tensor_of(request.get_output_tensor(i)) for i in range(len(names))]

        return run

    return f"openvino {ov.__version__.split('-')[0]}", load


if __name__ == "__main__":
    serve("openvino", start)
