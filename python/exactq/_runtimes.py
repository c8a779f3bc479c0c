"""Another runtime: by its name, as an adapter, or as a Python function."""

import os
import reprlib
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from exactq import _native
from exactq._arguments import Path, items_of
from exactq._arrays import Array, from_native, to_native

Outputs = Sequence[ArrayLike] | Mapping[str, ArrayLike] | Array
Function = Callable[[bytes, dict[str, Array]], Outputs]
Runtime = Path | Function
RuntimeOptions = Mapping[str, str | int | float]


def runtime_of(
    runtime: Runtime | None,
    options: RuntimeOptions | None,
    python: Path | None,
    timeout: float,
    max_ulp: int,
) -> _native.Runtime:
    settings = [f"{key}={value}" for key, value in items_of("runtime_options", options)]
    interpreter = os.fspath(python or sys.executable)
    if not callable(runtime):
        return _native.Runtime(os.fspath(runtime or ""), interpreter, settings, timeout, None, "")
    name = getattr(runtime, "__name__", type(runtime).__name__)
    call = (
        'exactq.check({0} + "/model.onnx", input_dir={0} + "/test_data_set_0", '
        f"runtime={name if name.isidentifier() else '...'}, max_ulp={max_ulp})"
    )
    return _native.Runtime(name, interpreter, settings, timeout, partial(reply_of, runtime), call)


def reply_of(
    function: Function,
    model: bytes,
    inputs: dict[str, tuple[int, list[int], bytearray]],
    names: list[str],
) -> list[tuple[int, Array]] | tuple[bool, str]:
    """The outputs; or else whether the model is unsupported rather than refused, and why."""
    feeds = {name: from_native(*parts) for name, parts in inputs.items()}
    try:
        outputs = function(model, feeds)
    except NotImplementedError as error:
        return True, describe(error)
    except (ImportError, MemoryError, NameError):
        raise  # These say nothing about the model.
    except Exception as error:
        if isinstance(error, TypeError) and len(traceback.extract_tb(error.__traceback__)) == 1:
            raise TypeError(f"a runtime is called as runtime(model, feeds): {error}") from error
        return False, describe(error)
    return [to_native(*pair) for pair in zip(names, in_order(outputs, names), strict=True)]


def describe(error: Exception) -> str:
    text = " ".join(f"{type(error).__name__}: {error}".split())[:600]
    return text.encode(errors="replace").decode()


def in_order(outputs: Outputs, names: list[str]) -> Sequence[ArrayLike]:
    if isinstance(outputs, Mapping) and all(name in outputs for name in names):
        return [outputs[name] for name in names]
    listed = [outputs] if isinstance(outputs, np.ndarray | np.generic) else outputs
    if isinstance(listed, list | tuple) and len(listed) == len(names):
        return listed
    raise TypeError(
        f"the runtime must return a list or a dict with an array for each of {names}, "
        f"not {reprlib.repr(outputs)}"
    )
