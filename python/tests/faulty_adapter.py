"""A runtime that refuses Softmax, gives Conv and Gemm the wrong shape, and supports nothing else.

If the file $STALL_IF exists, it makes the file $STALLED at its eleventh request, and hangs.
"""

import json
import os
import time

with open(3, "rb") as requests, open(4, "wb", buffering=0) as replies:
    replies.write(b'{"name": "faulty"}\n')
    for count, line in enumerate(requests):
        request = json.loads(line)
        if request["model_bytes"]:
            model = requests.read(request["model_bytes"])
        requests.read(sum(x["bytes"] for x in request["inputs"]))
        if count == 10 and os.path.exists(os.environ.get("STALL_IF", "")):
            open(os.environ["STALLED"], "w").close()
            time.sleep(600)
        reply: object = {"unsupported": "not today"}
        if b"Softmax" in model:
            reply = {"error": "no Softmax"}
        elif b"Conv" in model or b"Gemm" in model:
            reply = {"outputs": [{"type": 1, "shape": [0], "bytes": 0} for _ in request["outputs"]]}
        replies.write(json.dumps(reply).encode() + b"\n")
