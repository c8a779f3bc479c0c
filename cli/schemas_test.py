"""What the reader calls invalid, against the schemas of the installed onnx and onnxruntime."""

import re
import sys
from collections import defaultdict

import onnx
import pytest
from onnx import TensorProto, helper
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from cli.testing.cases import replay, save_case
from cli.testing.files import parse

TYPES = {
    f"tensor({name.lower()})": number
    for name, number in TensorProto.DataType.items()
    if not name.startswith(("UNDEFINED", "STRING", "COMPLEX", "FLOAT6"))
}
BREAKS_THE_SCHEMA = re.compile(r"\b(in|and) opset \d")


def one_element(name, kind, dims=(1,)):
    size = helper.tensor_dtype_to_np_dtype(TYPES[kind]).itemsize
    return TensorProto(name=name, data_type=TYPES[kind], dims=dims, raw_data=bytes(size))


def is_optional(slot):
    return str(slot.option).endswith("Optional")


def allowed_types(schema, slot):
    """In the order of TYPES."""
    name = slot.type_str if hasattr(slot, "type_str") else slot.typeStr
    named = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    return name, [kind for kind in TYPES if kind in named.get(name, [name])]


def forms(schema, attributes):
    """Whether the schema allows a node, by its input types, count of outputs and attribute."""
    slots = [allowed_types(schema, slot) for slot in schema.inputs]
    usual = tuple(kinds[0] for _, kinds in slots)
    outputs = schema.min_output
    allows = {(usual, outputs, name): name in schema.attributes for name in attributes}
    for index, (variable, kinds) in enumerate(slots):
        tied = [name == variable and "(" not in name for name, _ in slots]
        tied[index] = True
        for kind in TYPES:
            together = tuple(kind if tie else own for tie, own in zip(tied, usual, strict=True))
            allows[together, outputs, None] = kind in kinds
        for kind in ("", *kinds[1:2]):
            is_valid = sum(tied) == 1 if kind else is_optional(schema.inputs[index])
            allows[(*usual[:index], kind, *usual[index + 1 :]), outputs, None] = is_valid
    allows[(*usual, usual[-1] if usual else "tensor(float)"), outputs, None] = (
        len(usual) < schema.max_input
    )
    for count in range(len(schema.outputs) + 2):
        allows[usual, count, None] = schema.min_output <= count <= schema.max_output
    return allows


def model_of(schema, opset, kinds, outputs, attribute):
    names = [f"x{i}" if kind else "" for i, kind in enumerate(kinds)]
    node = helper.make_node(
        schema.name, names, [f"y{i}" for i in range(outputs)], domain=schema.domain
    )
    if attribute:
        node.attribute.add(name=attribute, type=onnx.AttributeProto.INT, i=1)
    dims = [1] if schema.domain == "" else []  # Lists pass for ONNX's scalars, but not for these.
    constants = [one_element(x, kind, dims) for x, kind in zip(names, kinds, strict=True) if kind]
    graph = onnx.GraphProto(
        node=[node],
        initializer=[*constants, one_element("z", "tensor(float)")],
        output=[onnx.ValueInfoProto(name="z")],
    )
    return onnx.ModelProto(graph=graph, opset_import=[helper.make_opsetid(schema.domain, opset)])


def supported(exactq):
    for name, first, last in re.findall(
        r"(\S+), opsets (\d+) to (\d+)", exactq("operators").stdout
    ):
        yield name, range(int(first), int(last) + 1)


def questions(versions, opsets):
    """Every form at the first and last opset, and each that changes on both sides of the change."""
    attributes = {"unheard_of", *(name for schema in versions for name in schema.attributes)}
    if versions[0].name == "LayerNormalization":
        attributes.remove("unheard_of")  # Its schema allows any.
    answers = {schema.since_version: (schema, forms(schema, attributes)) for schema in versions}
    at = {
        opset: answers[max(since for since in answers if since <= opset)]
        for opset in opsets
        if min(answers) <= opset <= max(onnx.defs.onnx_opset_version(), 1)
    }
    for opset, (schema, allows) in at.items():
        neighbours = [at[near][1] if near in at else {} for near in (opset - 1, opset + 1)]
        for form, is_valid in allows.items():
            if any(other.get(form) != is_valid for other in neighbours):
                yield model_of(schema, opset, *form), is_valid, (schema.name, opset, form)


def test_types_counts_and_attributes_of_every_operator(exactq, tmp_path):
    history = defaultdict(list)
    for schema in onnx.defs.get_all_schemas_with_history():
        history[f"{schema.domain}.{schema.name}".lstrip(".")].append(schema)
    for schema in get_all_operator_schema():
        if schema.domain.startswith("com.microsoft"):
            history[f"{schema.domain}.{schema.name}"].append(schema)
    # Its schema leaves the order of types in the repeated inputs to its kernel.
    operators = [entry for entry in supported(exactq) if entry[0] != "com.microsoft.QLinearConcat"]
    assert len(operators) > 115
    asked = [each for name, opsets in operators for each in questions(history[name], opsets)]
    for number, (model, _, _) in enumerate(asked):
        # A case of the first version would be mended.
        onnx.helper.set_model_props(model, {"exactq.meaning": "2"})
        save_case(tmp_path / str(number), model, [], [one_element("", "tensor(float)")])
    reports = replay(tmp_path)
    wrong = []
    for number, (_, is_valid, what) in enumerate(asked):
        report = reports[str(number)]
        is_refused = report["outcome"] == "invalid" and BREAKS_THE_SCHEMA.search(report["detail"])
        if is_valid == bool(is_refused):
            wrong.append((what, is_valid, report.get("detail")))
    assert wrong == []


def save(tmp_path, opset, ports, body):
    model = parse(f"model {ports} {{ {body} }}")
    model.opset_import[0].version = opset
    onnx.save(model, tmp_path / "model.onnx")
    return "model.onnx"


DQ = "y = DequantizeLinear"


@pytest.mark.parametrize(
    ("opset", "inputs", "body", "cause"),
    [
        (19, "int8[3, 4] x, float[3, 2] s", DQ + "<block_size = 2>(x, s)", "no attribute 'block_"),
        (12, "int8[3, 4] x, float[4] s", DQ + "(x, s)", "has shape [4], and must be a scalar"),
        (21, "int8[3, 4] x, float[1, 1] s", DQ + "(x, s)", "the scale has shape [1, 1], not [4]"),
        (21, "int8[3, 4] x, float s", DQ + "<block_size = 2>(x, s)", "shape [], not [3, 2]"),
        (21, "int8[4] x, float s, int8[1, 1] z", DQ + "(x, s, z)", "zero point has shape [1, 1]"),
        (17, "float[4] x", "y = Gelu(x)", "Gelu does not exist in opset 17"),
        (19, "float[4] x", "t = Cast<to = 22>(x) y = Cast<to = 1>(t)", "cannot be int4 in opset"),
        (21, "float[4] x, float[1, 1] low", "y = Clip(x, low)", "must be a scalar"),
        (21, "float[4] x, int64 k", "y, i = TopK(x, k)", "must be a list"),
        (21, "float[4] x", "y, z = Split(x)", "needs either split or num_outputs"),
        (21, "float[4] x, int64[1, 1] axes", "y = Unsqueeze(x, axes)", "a list or a scalar"),
        (21, "float[4] x, int64 axis", "y = ReduceSum(x, axis)", "must be a list"),
        (21, "float[1, 1, 2] x", "y = ConvTranspose<output_padding = [1]>(x, x)", "output_padding"),
        (21, "float[4, 2] x", "y = Transpose<perm = [-1, 0]>(x)", "perm is -1"),
        (
            21,
            "float[1] x",
            'y = Resize<keep_aspect_ratio_policy = "not_larger">(x, , x)',
            "sizes, ",
        ),
    ],
)
def test_an_invalid_model_is_bad_input(exactq, tmp_path, opset, inputs, body, cause):
    model = save(tmp_path, opset, f"({inputs}) => (float[n] y)", body)
    assert cause in exactq("verify", model, code=2).stderr
    assert (
        cause
        in exactq(
            "check", model, "--runtime", "onnxruntime", "--python", sys.executable, code=2
        ).stderr
    )


def test_an_initializer_has_the_type_of_its_input(exactq, tmp_path):
    model = parse("model (int8[4] x, int64 s) => (float[4] y) { y = DequantizeLinear(x, s) }")
    model.graph.initializer.append(helper.make_tensor("s", TensorProto.FLOAT, [], [0.5]))
    onnx.save(model, tmp_path / "model.onnx")
    assert (
        "input 's' is declared with another type" in exactq("verify", "model.onnx", code=2).stderr
    )
    model.graph.input[1].type.tensor_type.elem_type = TensorProto.FLOAT
    onnx.save(model, tmp_path / "model.onnx")
    exactq("verify", "model.onnx")
    model.graph.input[1].type.tensor_type.shape.dim.add(dim_value=4)
    onnx.save(model, tmp_path / "model.onnx")
    assert "another shape" in exactq("verify", "model.onnx", code=2).stderr


def test_an_inner_tensor_has_its_declared_type_but_any_shape(exactq, tmp_path):
    model = parse(
        "model (int8[4] x) => (float[4] y) <float s = {0.5}> "
        "{ t = DequantizeLinear(x, s) y = Relu(t) }"
    )
    model.graph.value_info.append(helper.make_tensor_value_info("t", TensorProto.FLOAT, [9]))
    model.graph.value_info.insert(0, helper.make_tensor_value_info("y", TensorProto.INT8, [4]))
    onnx.save(model, tmp_path / "model.onnx")
    exactq("verify", "model.onnx")
    model.graph.value_info[-1].type.tensor_type.elem_type = TensorProto.FLOAT16
    onnx.save(model, tmp_path / "model.onnx")
    assert (
        "'t': is float32, but is declared float16" in exactq("verify", "model.onnx", code=2).stderr
    )


@pytest.mark.parametrize(
    "body",
    [
        "y = GlobalAveragePool(x)",
        "a = Constant<value = float[1] {1}>() c = Constant<value = float[1] {3}>() "
        "r = Range(a, c, a) y = Add(x, r)",
    ],
)
def test_a_runtime_is_not_blamed_where_the_reader_is_lenient(exactq, tmp_path, body):
    model = save(tmp_path, 21, "(float[1, 2] x) => (float[1, 2] y)", body)
    exactq("check", model, "--runtime", "onnxruntime", "--python", sys.executable, code=3)
