#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {
namespace {

// `shape` with the axes at size 1, or without them.
Shape reduced_shape(const Shape& shape, const Integers& axes, bool keeps) {
  Shape result = shape;
  for (const int64_t axis : axes) result[axis] = keeps ? 1 : 0;
  std::erase(result, 0);
  return result;
}

Flow top_values(Draft& draft, const Flow& x, int64_t axis) {
  const Shape shape = with_size(x.shape, axis, draft.choose.between(1, x.shape[axis]));
  Attributes attributes{{"axis", draft.spelling_of(axis, x.rank())}};
  if (draft.has_opset(11)) attributes["largest"] = draft.choose.below(2);
  const Names outputs = draft.builder.node_with_outputs(
      2, "TopK", {x.name, draft.builder.integers({shape[axis]})}, std::move(attributes));
  if (draft.choose.one_in(2)) draft.builder.output(outputs[1], DataType::Int64, shape);
  return x.moved(outputs[0], shape);
}

}  // namespace

Flow add_reduce(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take(draft, kWithAxes);
  const std::string op_type = choose.pick({"ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin"});
  Integers axes = choose_permutation(choose, x.rank());
  Names inputs{x.name};
  const bool keeps = !choose.one_in(3);
  Attributes attributes{{"keepdims", int64_t{keeps}}};
  if (!choose.one_in(16)) {
    axes.resize(x.rank() > 2 && choose.one_in(3) ? 2 : 1);
    Integers spelled;
    for (const int64_t axis : axes) spelled.push_back(draft.spelling_of(axis, x.rank()));
    draft.add_list("axes", spelled, op_type == "ReduceSum" ? 13 : 18, inputs, attributes);
  }
  Flow y = x.moved(draft.node(op_type, std::move(inputs), std::move(attributes)),
                   reduced_shape(x.shape, axes, keeps));
  const int64_t count = x.size() / y.size();
  if (op_type == "ReduceMean") y.extent = mean_of_many(x.extent, count);
  if (op_type == "ReduceSum")
    y.extent = scaled(mean_of_many(x.extent, count), static_cast<double>(count));
  return y;
}

Flow add_selection(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_movable(draft);
  const int64_t axis = choose.below(x.rank());
  const bool has_top_k = draft.habits.float_type != DataType::BFloat16 || draft.has_opset(24);
  if (has_top_k && choose.one_in(2)) return top_values(draft, x, axis);
  const bool keeps = choose.one_in(2);
  Attributes attributes{{"axis", draft.spelling_of(axis, x.rank())}, {"keepdims", int64_t{keeps}}};
  if (draft.has_opset(12)) attributes["select_last_index"] = choose.below(2);
  const std::string indices =
      draft.node(choose.pick({"ArgMax", "ArgMin"}), {x.name}, std::move(attributes));
  const Shape shape = reduced_shape(x.shape, {axis}, keeps);
  if (choose.one_in(2)) {
    draft.builder.output(indices, DataType::Int64, shape);
    return x;
  }
  const Flow table = new_weights(draft, {x.shape[axis]}, {}, 0);
  return table.moved(draft.node("Gather", {table.name, indices}), shape);
}

}  // namespace exactq::fuzz
