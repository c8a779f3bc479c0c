"""Runs the case in this folder on an adapter, and prints its outputs beside the exact ones."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import onnx

command = sys.argv[1:]
here = Path(__file__).parent
model = (here / "model.onnx").read_bytes()
graph = onnx.load_from_string(model).graph
tensors = {p.stem: onnx.load_tensor(p) for p in (here / "test_data_set_0").glob("*.pb")}
inputs = [tensors[f"input_{i}"] for i in range(len(graph.input))]
facts = [
    dict(name=x.name, type=x.data_type, shape=x.dims[:], bytes=len(x.raw_data)) for x in inputs
]
request = {"model_bytes": len(model), "inputs": facts, "outputs": [y.name for y in graph.output]}

theirs, ours = socket.socketpair()
subprocess.Popen(
    command,
    close_fds=False,
    preexec_fn=lambda: [os.dup2(os.dup(theirs.fileno()), n) for n in (3, 4)],
)
theirs.close()
replies = ours.makefile("rb")
print(replies.readline().decode(), end="")
ours.sendall(json.dumps(request).encode() + b"\n" + model + b"".join(x.raw_data for x in inputs))
reply = json.loads(replies.readline() or '{"error": "the adapter died"}')
for i, y in enumerate(reply.get("outputs") or sys.exit(str(reply))):
    actual = onnx.TensorProto(
        data_type=y["type"], dims=y["shape"], raw_data=replies.read(y["bytes"])
    )
    for label, tensor in ("exact", tensors[f"output_{i}"]), ("adapter", actual):
        print(f"{label}:\n{onnx.numpy_helper.to_array(tensor)}")
