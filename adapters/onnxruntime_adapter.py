"""Runs models on ONNX Runtime. docs/runtimes.md lists the options."""

from __future__ import annotations

import ctypes
import math
import os
import re
from functools import partial
from typing import Any

from protocol import Load, RefusalError, Run, Tensor, UnsupportedError, blaming, serve

LEVELS = {
    "disable": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
# The bits of an element, by ONNX's number for its type; 8 if it is not here.
BITS = {1: 32, 4: 16, 5: 16, 6: 32, 7: 64, 10: 16, 11: 64, 12: 32, 13: 64, 16: 16}
BITS |= {21: 4, 22: 4, 23: 4, 25: 2, 26: 2}
DECLARES_A_LIMIT = re.compile(
    "NOT_IMPLEMENTED|not a registered|No Op registered|guarantees. support"
    "|unsupported|not (yet |currently )?(supported|implemented)|does not support"
    "|only support|supports? only|only .* (is|are) supported|Unrecognized attribute"
    # ONNX's own inference calls the model invalid, or an operator's text asks for more axes.
    "|(Shape|Type)InferenceError|dimension cannot be less than",
    re.IGNORECASE,
)
# Codes, source lines and C++ signatures, which bury the cause.
BOILERPLATE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : |Non-zero status code returned while running | Name:'[^']*'"
    r"| Status Message:|Exception during initialization: |In Node, .* , Error "
    r"|/onnxruntime_src/\S+ .*?onnxruntime::.*?\)( const)?( \[with .*?\])? |\w+\.(cc|h):\d+ "
)


blaming_the_runtime = partial(blaming, DECLARES_A_LIMIT, lambda text: BOILERPLATE.sub("", text))


def start(options: dict[str, str]) -> tuple[str, Load]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime as ort

    ort.disable_telemetry_events()
    ort.set_default_logger_severity(4)
    level = options.pop("optimization", "all")
    provider = options.pop("provider", "CPUExecutionProvider")
    threads = int(options.pop("threads", "1"))
    if level not in LEVELS:
        raise ValueError(f"optimization is one of {', '.join(LEVELS)}")
    if provider not in ort.get_available_providers():
        raise ValueError(f"provider is one of {', '.join(ort.get_available_providers())}")
    if unknown := [key for key in options if "." not in key]:
        raise ValueError(f"{unknown[0]} is not optimization, provider, threads or a config entry")

    def session_at(model: bytes, level: str) -> Any:
        settings = ort.SessionOptions()
        settings.graph_optimization_level = getattr(ort.GraphOptimizationLevel, LEVELS[level])
        settings.intra_op_num_threads = threads
        for key, value in options.items():
            settings.add_session_config_entry(key, value)
        session = ort.InferenceSession(model, settings, [provider], enable_fallback=False)
        if provider not in session.get_providers():
            raise OSError(f"{provider} does not start")
        return session

    # Raw memory serves the types that NumPy lacks too.
    def value_of(tensor: Tensor) -> Any:
        value = ort.OrtValue.ortvalue_from_shape_and_type(tensor.shape, tensor.type)
        ctypes.memmove(value.data_ptr(), tensor.data, len(tensor.data))
        return value

    def tensor_of(value: Any) -> Tensor:
        kind, shape = value.element_type(), value.shape()
        size = (math.prod(shape) * BITS.get(kind, 8) + 7) // 8
        return Tensor(kind, shape, ctypes.string_at(value.data_ptr(), size) if size else b"")

    def load(model: bytes) -> Run:
        sessions: dict[str, Any] = {}

        def run_at(level: str, inputs: dict[str, Tensor], names: list[str]) -> list[Tensor]:
            with blaming_the_runtime():
                if level not in sessions:
                    sessions[level] = session_at(model, level)
            feed = {name: value_of(tensor) for name, tensor in inputs.items()}
            with blaming_the_runtime():
                outputs = sessions[level].run_with_ort_values(names, feed)
            return [tensor_of(y) for y in outputs]

        def run(inputs: dict[str, Tensor], names: list[str]) -> list[Tensor]:
            try:
                return run_at(level, inputs, names)
            except (RefusalError, UnsupportedError) as error:
                # What runs without the optimizer is supported, whatever the message says.
                run_at("disable", inputs, names)
                raise RefusalError(f"only with optimization: {error}") from error

        return run

    return f"onnxruntime {ort.__version__}", load


if __name__ == "__main__":
    serve("onnxruntime", start)
