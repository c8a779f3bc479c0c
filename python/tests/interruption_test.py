"""Each call here would take minutes. Another thread, which needs the GIL, sends it Ctrl-C."""

import os
import signal
import subprocess
import threading
import time

import numpy as np
import pytest
from support import DIGITS, FAULTY, model_of, python, wait_until

import exactq

# The oracle settles every element in arbitrary precision, since each sum is exactly on a tie.
SLOW = model_of(
    """g (int16[4000000] x) => (uint8[4000000] y) {
        a = DequantizeLinear(x, s)
        b = Neg(a)
        c = Sigmoid(a)
        d = Sigmoid(b)
        e = Add(c, d)
        y = QuantizeLinear(e, two)
    }""",
    s=np.float32(0.001),
    two=np.float32(2),
)


def interrupt(call, is_under_way):
    has_ended = threading.Event()

    def send():
        wait_until(lambda: has_ended.is_set() or is_under_way())
        if not has_ended.is_set():
            os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    sender = threading.Thread(target=send)
    sender.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        has_ended.set()
        sender.join()
        signal.signal(signal.SIGINT, previous)
    assert exactq.verify(DIGITS)


@pytest.mark.parametrize(
    "call",
    [
        lambda: exactq.verify(SLOW),
        lambda: exactq.verify(SLOW, threads=1),
        lambda: exactq.check(SLOW, runtime=FAULTY),
        lambda: exactq.fuzz(seconds=3600),
        lambda: exactq.Session(SLOW, engine="oracle").run(None, {"x": np.ones(4000000, "i2")}),
    ],
)
def test_ctrl_c_stops_a_computation(call):
    start = time.process_time()
    interrupt(call, lambda: time.process_time() > start + 0.4)


@pytest.mark.parametrize(
    "call",
    [
        lambda: exactq.check(DIGITS, runtime=FAULTY, timeout=3600),
        lambda: exactq.fuzz(seconds=3600, runtime=FAULTY, timeout=3600),
    ],
)
def test_ctrl_c_stops_the_wait_for_a_runtime(call, monkeypatch):
    monkeypatch.setenv("STALL_IF", ".")
    monkeypatch.setenv("STALLED", "stalled")
    interrupt(call, lambda: os.path.exists("stalled"))


@pytest.mark.parametrize(
    "call",
    [
        "exactq.fuzz(seconds=3600, save_all=True)",
        "exactq.fuzz(seconds=3600, runtime=decline, threads=2)",
        "exactq.check(sys.argv[1], runtime=decline)",
        "exactq.verify(sys.argv[1])",
    ],
)
def test_python_exits_while_a_daemon_thread_is_in_a_call(call, tmp_path):
    script = f"""
import sys, threading, time, exactq
def decline(model, feeds):
    time.sleep(0.001)
    raise NotImplementedError
def work():
    while True:
        {call}
start = time.process_time()
threading.Thread(target=work, daemon=True).start()
while time.process_time() < start + 0.2:
    time.sleep(0.01)
print("done")
sys.exit(7)
"""
    done = subprocess.run(python(script, DIGITS), capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (7, "done\n", "")
    assert not list(tmp_path.rglob(".exactq-*"))
