"""Runs a model, with the interface of ONNX Runtime's InferenceSession."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from exactq import _native
from exactq._arguments import Model, source_of
from exactq._arrays import DTYPES, TYPES, Array, from_native, to_native
from exactq._errors import BadInput


@dataclass(frozen=True)
class NodeArg:
    """An input or an output, as the model declares it."""

    name: str
    type: str  # Such as "tensor(float)".
    shape: list[int | str | None]  # A size, a symbol, or None. Empty if the rank is unknown.


def node_arg(name: str, number: int, shape: list[int | str] | None) -> NodeArg:
    sizes = [None if size == "" else size for size in shape or []]
    # An output may be declared by its name alone.
    return NodeArg(name, f"tensor({TYPES[number][0] if number else 'undefined'})", sizes)


class Session:
    """Gives a model's exact outputs. Any number of threads may call run() at once.

    The model is lowered on the first run with each set of shapes. `threads` is the most that one
    run uses; by default one for each core.
    """

    def __init__(
        self,
        model: Model,
        *,
        threads: int = 0,
        isa: str | None = None,
        engine: Literal["kernels", "oracle"] = "kernels",
    ) -> None:
        self._native = _native.Session(source_of(model), engine, isa or "", threads)
        self._dtypes = {name: DTYPES[number] for name, number, _ in self._native.inputs()}
        self._outputs = [name for name, _, _ in self._native.outputs()]
        self._all = list(range(len(self._outputs)))

    def get_inputs(self) -> list[NodeArg]:
        return [node_arg(*port) for port in self._native.inputs()]

    def get_outputs(self) -> list[NodeArg]:
        return [node_arg(*port) for port in self._native.outputs()]

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, ArrayLike]
    ) -> list[Array]:
        """The named outputs, or all for None. An array is never cast, but a list is."""
        feeds = []
        for name, value in input_feed.items():
            if isinstance(value, list):
                value = np.array(value, self._dtypes.get(name))
            feeds.append((name, to_native(name, value)))
        wanted = self._places_of(output_names) if output_names else self._all
        return [from_native(*parts) for parts in self._native.run(wanted, feeds)]

    def _places_of(self, names: Sequence[str]) -> list[int]:
        if isinstance(names, str):
            raise TypeError(f"output_names is None or a list, such as [{names!r}]")
        for name in names:
            if name not in self._outputs:
                known = ", ".join(self._outputs)
                raise BadInput(f"the model has no output {name}; its outputs are: {known}")
        return [self._outputs.index(name) for name in names]
