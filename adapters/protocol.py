"""The adapter's side of the protocol in docs/runtimes.md, for the built-in adapters."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple


class Tensor(NamedTuple):
    type: int  # ONNX's number.
    shape: list[int]
    data: bytes  # As in TensorProto.raw_data.


class UnsupportedError(Exception):
    """The runtime says that it does not implement an operator, a type or an opset."""


class RefusalError(Exception):
    """The runtime fails on a valid model. Any exception but these two is the adapter's own."""


@contextmanager
def blaming(declares_a_limit: re.Pattern[str], gist: Callable[[str], str]) -> Iterator[None]:
    """Surrounds a call into the runtime, and nothing else."""
    try:
        yield
    except (AttributeError, ImportError, KeyError, MemoryError, NameError, OSError, TypeError):
        raise  # It was called wrongly, or the machine falls short.
    except Exception as error:
        kind = UnsupportedError if declares_a_limit.search(str(error)) else RefusalError
        raise kind(gist(str(error)) or str(error)) from error


# A loaded model. It takes inputs by name, and the names of the outputs to return.
Run = Callable[[dict[str, Tensor], list[str]], list[Tensor]]
Load = Callable[[bytes], Run]


def serve(package: str, start: Callable[[dict[str, str]], tuple[str, Load]]) -> None:
    """Answers requests. `start` takes the options, and gives the runtime's name and its loader."""
    with open(3, "rb") as requests, open(4, "wb") as replies:

        def send(header: dict[str, Any], data: bytes = b"") -> None:
            replies.write(json.dumps(header).encode() + b"\n" + data)
            replies.flush()

        try:
            name, load = start(dict(word.split("=", 1) for word in sys.argv[1:]))
        except ImportError as error:
            install = f"{sys.executable} -m pip install {package}"
            return send({"error": f"{package} is not installed ({error}); run: {install}"})
        except Exception as error:
            return send({"error": f"{package} does not start with these options: {error}"})
        send({"name": name})

        for line in requests:
            request = json.loads(line)
            model = requests.read(request["model_bytes"])
            inputs = {
                each["name"]: Tensor(each["type"], each["shape"], requests.read(each["bytes"]))
                for each in request["inputs"]
            }
            try:
                if model:
                    run = load(model)
                outputs = run(inputs, request["outputs"])
            except UnsupportedError as error:
                send({"unsupported": str(error)})
            except RefusalError as error:
                send({"error": str(error)})
            except Exception as error:
                send({"unsupported": f"exactq's adapter fails with {name}: {error!r}"})
            else:
                facts = [{"type": y.type, "shape": y.shape, "bytes": len(y.data)} for y in outputs]
                send({"outputs": facts}, b"".join(y.data for y in outputs))
