import ctypes
import ctypes.util
import subprocess
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from support import DIGIT, DIGITS, model_of, python

import exactq

# Its scales are powers of two, so NumPy's floats are exact on it.
PAIR = model_of(
    """g (float[N, 3] x, int8[?, 3] b) => (int8[N, 3] q, float[N, 3] sum) {
        q = QuantizeLinear(x, s, z)
        a = DequantizeLinear(q, s, z)
        c = DequantizeLinear(b, s, z)
        sum = Add(a, c)
    }""",
    s=np.float32(0.25),
    z=np.int8(0),
)


def feeds_for(rows, seed=0):
    random = np.random.default_rng(seed)
    return {
        "x": random.uniform(-30, 30, (rows, 3)).astype(np.float32),
        "b": random.integers(-128, 128, (rows, 3), np.int8),
    }


def assert_right(session, feeds):
    codes = np.rint(np.asarray(feeds["x"], np.float32) * 4)
    q, total = session.run(None, feeds)
    np.testing.assert_array_equal(q, codes.astype(np.int8), strict=True)
    np.testing.assert_array_equal(total, np.float32((codes + feeds["b"]) / 4), strict=True)


def identity(dtype, shape=("N",)):
    number = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = (onnx.helper.make_tensor_value_info(name, number, shape) for name in "xy")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", "x", "y")], "g", [x], [y])
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 25)])


def test_it_describes_and_names_tensors_as_onnxruntime_does():
    ours, theirs = exactq.Session(PAIR), onnxruntime.InferenceSession(PAIR.SerializeToString())
    described = [
        [(x.name, x.type, x.shape) for x in (*session.get_inputs(), *session.get_outputs())]
        for session in (ours, theirs)
    ]
    assert described[0] == described[1]
    for names in None, [], ["sum"], ["sum", "q"]:
        outputs = [s.run(output_names=names, input_feed=feeds_for(2)) for s in (ours, theirs)]
        for a, b in zip(*outputs, strict=True):
            np.testing.assert_array_equal(a, b, strict=True)


def test_the_example_gives_the_oracles_bits(command):
    command("run", DIGITS, "--input", DIGIT, "--engine", "oracle", "--output-dir", "out")
    expected = onnx.numpy_helper.to_array(onnx.load_tensor("out/output_0.pb"))
    for options in {}, {"isa": "scalar", "threads": 1}, {"engine": "oracle"}:
        session = exactq.Session(DIGITS, **options)
        [output] = session.run(None, {session.get_inputs()[0].name: np.load(DIGIT)})
        np.testing.assert_array_equal(output, expected, strict=True)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda x: x[::-1, ::-1],
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: np.broadcast_to(x[0], x.shape),
        lambda x: x.astype(x.dtype.newbyteorder()),
        lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
        np.ndarray.tolist,
    ],
)
def test_any_layout_is_read(form):
    assert_right(exactq.Session(PAIR), {name: form(x) for name, x in feeds_for(50).items()})


def test_sizes_change_between_calls():
    session = exactq.Session(PAIR)
    for rows in 1, 7, 1, 0, 2, 3, 4, 5, 40000, 7:
        assert_right(session, feeds_for(rows, rows))


def test_threads_share_a_session():
    session = exactq.Session(PAIR)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: assert_right(session, feeds_for(1000 + n % 7, n)), range(600)))


def test_python_exits_cleanly_while_a_daemon_thread_runs():
    script = """import exactq, numpy, sys, threading, time
session = exactq.Session(sys.argv[1])
def serve():
    while True:
        session.run(None, {"image": numpy.zeros((64, 1, 8, 8), numpy.float32)})
threading.Thread(target=serve, daemon=True).start()
time.sleep(0.2)"""
    done = subprocess.run(python(script, DIGITS), capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("engine", ["kernels", "oracle"])
def test_outputs_are_the_callers_own(engine):
    model = model_of(
        "g (int8[N] x) => (int8[N] y, int8[2] c) { y = Identity(x) c = Identity(k) }",
        k=np.int8([1, 2]),
    )
    session = exactq.Session(model, engine=engine)
    x = np.ones(1 << 19, np.int8)
    for _ in range(2):
        y, c = session.run(None, {"x": x})
        assert y.all() and c.tolist() == [1, 2]
        y[:] = c[:] = 0


@pytest.mark.parametrize("dtype", exactq._arrays.DTYPES.values(), ids=str)
def test_every_type_passes_through(dtype):
    x = np.int8([1, -1, -2, 0]).astype(dtype)
    session = exactq.Session(identity(dtype))
    [y] = session.run(None, {"x": x})
    assert (y.dtype, y.tobytes()) == (dtype, x.tobytes())
    name = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(dtype))
    assert session.get_inputs()[0].type == f"tensor({name.lower()})"


@pytest.mark.parametrize(
    "name, dtype, values",
    [
        ("int4", ml_dtypes.int4, [-8, -1, 0, 7]),
        ("uint4", ml_dtypes.uint4, [0, 8, 15]),
        ("float8e4m3fn", ml_dtypes.float8_e4m3fn, [-448, 0.25, 1.125]),
    ],
)
def test_narrow_types_keep_their_values(name, dtype, values):
    model = model_of(
        f"""g ({name}[N] x) => (float16[N] y, {name}[N] q) {{
            y = DequantizeLinear(x, s, z)
            q = QuantizeLinear(y, s, z)
        }}""",
        s=np.float16(2),
        z=np.array(0, dtype),
    )
    y, q = exactq.Session(model).run(None, {"x": np.array(values, dtype)})
    np.testing.assert_array_equal(y, 2 * np.float16(values), strict=True)
    assert (q.dtype, q.tolist()) == (dtype, values)


def test_an_initializer_can_be_fed():
    model = model_of(
        "g (int32[2] x, int32[2] k) => (int32[2] y) { y = Add(x, k) }", k=np.int32([1, 2])
    )
    session = exactq.Session(model)
    x, k = np.int32([10, 20]), np.int32([3, 4])
    assert session.run(None, {"x": x, "k": k})[0].tolist() == [13, 24]
    k += 1
    assert session.run(None, {"x": x, "k": k})[0].tolist() == [14, 25]
    assert session.run(None, {"x": x})[0].tolist() == [11, 22]


def test_a_scalar_keeps_its_rank():
    [y] = exactq.Session(identity(np.bool_, ())).run(None, {"x": np.True_})
    assert (y.shape, y.item()) == ((), True)


@pytest.mark.parametrize(
    "names, change, message",
    [
        (["total"], {}, "no output total; its outputs are: q, sum"),
        (None, {"y": np.zeros(1)}, "y.*x, b"),
        (None, {"b": None}, "input b is missing"),
        (None, {"x": np.zeros((2, 3))}, "input x has type float64, but the model takes float32"),
        (None, {"x": np.zeros((2, 4), np.float32)}, r"x has shape \[2, 4\], .* takes \[N, 3\]"),
        (None, {"x": np.zeros((5, 3), np.float32)}, "Add"),
        (None, {"x": np.array(["text"])}, "x has type <U4"),
        (None, {"x": np.full((2, 3), np.nan, np.float32)}, "NaN"),
    ],
)
def test_errors_name_their_cause_and_leave_the_session_sound(names, change, message):
    session = exactq.Session(PAIR)
    assert_right(session, feeds_for(2))
    feeds = {name: x for name, x in (feeds_for(2) | change).items() if x is not None}
    with pytest.raises(exactq.BadInput, match=message):
        session.run(names, feeds)
    assert_right(session, feeds_for(2))


def test_another_librarys_rounding_mode_changes_nothing():
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    feeds = feeds_for(1000)
    expected = np.rint(feeds["x"] * 4)
    # Not the default, on x86 or on Arm.
    mode = next(mode for mode in (0x800, 0x400000) if libm.fesetround(mode) == 0)
    try:
        [q] = exactq.Session(PAIR).run(["q"], feeds)
        assert libm.fegetround() == mode
    finally:
        libm.fesetround(0)
    np.testing.assert_array_equal(q, expected)
