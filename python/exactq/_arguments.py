"""Python's values for the command's options, as the native module takes them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

from numpy.typing import ArrayLike

from exactq import _native
from exactq._arrays import to_native
from exactq._errors import BadInput


class ModelProto(Protocol):
    """An onnx.ModelProto. exactq itself needs no onnx."""

    def SerializeToString(self) -> bytes: ...


Path = str | os.PathLike[str]
Model = Path | bytes | bytearray | memoryview | ModelProto
Inputs = Mapping[str, ArrayLike | Path] | Path
Shapes = Mapping[str, Sequence[int] | int]
Value = TypeVar("Value")


def source_of(model: Model) -> bytes | str:
    """The serialized model, or the name of its file."""
    if isinstance(model, str | os.PathLike):
        return os.fsdecode(model)
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if type(model).__name__ != "ModelProto":
        raise TypeError(
            f"a model is a path, an onnx.ModelProto or its bytes, not {type(model).__name__}"
        )
    try:
        return model.SerializeToString()
    except Exception as error:
        raise BadInput(
            f"the model cannot be serialized ({error}); past 2 GiB, save it and give its path"
        ) from error


def items_of(option: str, given: Mapping[str, Value] | None) -> Iterable[tuple[str, Value]]:
    if given is not None and not isinstance(given, Mapping):
        raise TypeError(f"{option} is a mapping from names, not {type(given).__name__}")
    return (given or {}).items()


def inputs_of(
    inputs: Inputs | None, directory: Path | None, shapes: Shapes | None, seed: int
) -> _native.Inputs:
    files: list[str] = []
    arrays: dict[str, tuple[int, object]] = {}
    if isinstance(inputs, str | os.PathLike):
        files.append(os.fspath(inputs))
    else:
        for name, value in items_of("inputs", inputs):
            if isinstance(value, str | os.PathLike):
                files.append(f"{name}={os.fspath(value)}")
            else:
                arrays[name] = to_native(name, value)
    sizes = [
        f"{name}={','.join(map(str, shape)) if isinstance(shape, Iterable) else shape}"
        for name, shape in items_of("shapes", shapes)
    ]
    return _native.Inputs(arrays, files, directory, sizes, seed)


def words_of(words: str | Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)
