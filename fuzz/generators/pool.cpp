#include "fuzz/generators/families.hpp"
#include "fuzz/generators/window.hpp"

namespace exactq::fuzz {
namespace {

// Before opset 22, ONNX's shape inference counts a window that is dropped. A Slice of everything
// puts it right for the nodes that follow.
Flow pooled(Draft& draft, const Flow& x, std::string name, const Window& window) {
  if (window.drops_last && !draft.has_opset(22)) {
    name = draft.node("Slice", {name, draft.builder.integers(Integers(x.rank())),
                                draft.builder.integers(window.output)});
  }
  return x.moved(std::move(name), window.output);
}

}  // namespace

Flow add_max_pool(Draft& draft) {
  const Flow x = take_movable(draft, kSpatial);
  Window window = choose_window(draft.choose, x.shape, {.ceil_mode = true});
  window.attributes["kernel_shape"] = window.kernel;
  const bool with_indices = draft.choose.one_in(10);
  if (with_indices) window.attributes["storage_order"] = draft.choose.below(2);
  const Names outputs =
      draft.builder.node_with_outputs(with_indices ? 2 : 1, "MaxPool", {x.name}, window.attributes);
  if (with_indices) draft.builder.output(outputs[1], DataType::Int64, window.output);
  return pooled(draft, x, outputs[0], window);
}

Flow add_channels_last_max_pool(Draft& draft) {
  const Flow x = take_bytes(draft, kSpatial);
  Window window = choose_window(draft.choose, channels_first(x.shape), {.ceil_mode = true});
  window.attributes["kernel_shape"] = window.kernel;
  return x.moved(draft.node("com.microsoft.NhwcMaxPool", {x.name}, window.attributes),
                 channels_last(window.output));
}

Flow add_average_pool(Draft& draft) {
  const Flow x = take(draft, kSpatial);
  Window window = choose_window(draft.choose, x.shape, {draft.has_opset(19), true});
  window.attributes["kernel_shape"] = window.kernel;
  if (draft.choose.one_in(2)) window.attributes["count_include_pad"] = int64_t{1};
  return pooled(draft, x, draft.node("AveragePool", {x.name}, window.attributes), window);
}

Flow add_global_pool(Draft& draft) {
  const Flow x = take(draft, kSpatial);
  Shape shape = x.shape;
  std::fill(shape.begin() + 2, shape.end(), 1);
  if (draft.choose.one_in(3)) return x.moved(draft.node("GlobalMaxPool", {x.name}), shape);
  const Extent extent = mean_of_many(x.extent, x.size() / element_count(shape));
  return x.moved(draft.node("GlobalAveragePool", {x.name}), shape).expected_in(extent);
}

// As ONNX Runtime's optimizer writes it: on images whose channels fill whole blocks.
Flow add_blocked_pool(Draft& draft) {
  constexpr int64_t kBlock = 16;
  const std::string domain = "com.microsoft.nchwc.";
  const Flow x = take(draft, kSpatial);
  if (x.rank() != 4 || !x.quantization || x.size() > draft.habits.most_elements) return x;
  Shape shape = x.shape;
  shape[1] *= kBlock;
  const std::string tiled = draft.node("Tile", {x.name, draft.builder.integers({1, kBlock, 1, 1})});
  const std::string blocked = draft.node(domain + "ReorderInput", {tiled});

  std::string op_type = draft.choose.one_in(2) ? "MaxPool" : "AveragePool";
  Attributes attributes;
  if (draft.choose.one_in(2)) {
    op_type.insert(0, "Global");
  } else {
    attributes["kernel_shape"] = Integers{shape[2], shape[3]};
  }
  shape[2] = shape[3] = 1;
  const std::string result = draft.node(domain + op_type, {blocked}, attributes);
  return x.moved(draft.node(domain + "ReorderOutput", {result}, {{"channels", shape[1]}}), shape);
}

}  // namespace exactq::fuzz
