"""Runs models on ONNX Runtime. docs/runtimes.md lists the options."""

from __future__ import annotations

import ctypes
import os
import re
from typing import Any

from protocol import Load, Run, Tensor, UnsupportedError, serve

LEVELS = {
    "disable": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
DECLARES_A_LIMIT = re.compile(
    "NOT_IMPLEMENTED|not a registered|No Op registered|guarantees. support"
    "|unsupported|not (yet |currently )?(supported|implemented)|does not support"
    "|only support|supports? only",
    re.IGNORECASE,
)
# Codes, source lines and C++ signatures, which bury the cause.
BOILERPLATE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : |Non-zero status code returned while running | Name:'[^']*'"
    r"| Status Message:|Exception during initialization: |In Node, .* , Error "
    r"|/onnxruntime_src/\S+ .*?onnxruntime::.*?\)( const)?( \[with .*?\])? |\w+\.(cc|h):\d+ "
)


def gist(error: Exception) -> str:
    return BOILERPLATE.sub("", str(error))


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
        return ort.InferenceSession(model, settings, [provider], enable_fallback=False)

    # Raw memory serves the types that NumPy lacks too.
    def value_of(tensor: Tensor) -> Any:
        value = ort.OrtValue.ortvalue_from_shape_and_type(tensor.shape, tensor.type)
        ctypes.memmove(value.data_ptr(), tensor.data, len(tensor.data))
        return value

    def tensor_of(value: Any) -> Tensor:
        data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
        return Tensor(value.element_type(), value.shape(), data)

    def load(model: bytes) -> Run:
        sessions: dict[str, Any] = {}

        def run_at(level: str, inputs: dict[str, Tensor], names: list[str]) -> list[Tensor]:
            if level not in sessions:
                sessions[level] = session_at(model, level)
            feed = {name: value_of(tensor) for name, tensor in inputs.items()}
            return [tensor_of(y) for y in sessions[level].run_with_ort_values(names, feed)]

        def run(inputs: dict[str, Tensor], names: list[str]) -> list[Tensor]:
            try:
                return run_at(level, inputs, names)
            except Exception as error:
                # What runs without the optimizer is supported, whatever the message says.
                try:
                    run_at("disable", inputs, names)
                except Exception as plain_error:
                    if DECLARES_A_LIMIT.search(str(plain_error)):
                        raise UnsupportedError(gist(plain_error)) from error
                    raise RuntimeError(gist(plain_error)) from error
                raise RuntimeError(f"only with optimization: {gist(error)}") from error

        return run

    return f"onnxruntime {ort.__version__}", load


if __name__ == "__main__":
    serve("onnxruntime", start)
