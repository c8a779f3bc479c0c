#include <algorithm>
#include <array>

#include "rewriter/export/steps.hpp"

// A plan moves elements by tables for one set of sizes. The model's own node does so for all sizes,
// so it is written again on the integers wherever runtimes can do that exactly.
namespace exactq::exporter {
namespace {

constexpr int64_t kFill = op::Move::kFill;
constexpr const char* kByTable = "a table of places along that axis";

bool has_fill(const std::vector<int64_t>& table) { return std::ranges::count(table, kFill) != 0; }

bool is_every_step(const std::vector<int64_t>& table, int64_t size, int64_t stride) {
  for (int64_t i = 0; i < std::ssize(table); ++i) {
    if (table[i] != i * stride) return false;
  }
  return std::ssize(table) == size;
}

bool follows_sizes(const Emitter& emitter, const Node* node) {
  return node != nullptr && emitter.source.follows_sizes(*node);
}

// Runtimes work out Resize's coordinates in floats, which is exact for these scales.
bool resizes_exactly(const Source& source, const ModelNode& resize) {
  if (resize.inputs.size() < 3 || resize.inputs[2].empty()) return false;
  const Tensor& scales = source.graph().values[source.value_named(resize.inputs[2])].constant;
  const auto mode = resize.attributes.find("coordinate_transformation_mode");
  return scales && scales.size() != 0 &&
         (mode == resize.attributes.end() || mode->second == Attribute("half_pixel") ||
          mode->second == Attribute("asymmetric")) &&
         std::ranges::all_of(scales.reals(),
                             [](double x) { return x == 1 || x == 2 || x == 4 || x == 8; });
}

bool can_repeat(const Emitter& emitter, const Node& node, Holding holding) {
  constexpr std::array kMovers{"Expand",  "Flatten", "Reshape",   "Slice",    "Split",
                               "Squeeze", "Tile",    "Transpose", "Unsqueeze"};
  const ModelNode& origin = emitter.source.origin_of(node);
  if (std::ranges::count(kMovers, origin.op_type) != 0) return true;
  if (origin.op_type == "Pad")
    return !origin.attributes.contains("mode") ||
           origin.attributes.at("mode") == Attribute("constant") || follows_sizes(emitter, &node);
  if (origin.op_type == "Gather") return std::holds_alternative<op::Move>(node.op);
  const auto mode = origin.attributes.find("mode");
  return origin.op_type == "Resize" && emitter.source.sizes.varies(node.output, 1) &&
         holding.type != DataType::Int64 &&
         (mode == origin.attributes.end() || mode->second == Attribute("nearest")) &&
         resizes_exactly(emitter.source, origin);
}

Integers repeated(Emitter& emitter, const Node& node, const Integers& x, const Integers& fill) {
  FragmentWriter& writer = emitter.writer;
  const ModelNode& origin = emitter.source.origin_of(node);
  const Holding holding = shared_holding({x, fill});
  emitter.repeated.insert(&node);
  ModelBuilder::Names inputs{held(writer, x, holding)};
  for (size_t i = 1; i < origin.inputs.size(); ++i) {
    const bool is_fill = origin.op_type == "Pad" && i == 2;
    inputs.push_back(is_fill ? "" : emitter.tensor(origin.inputs[i]));
  }
  if (origin.op_type == "Pad") {
    inputs.resize(std::max<size_t>(inputs.size(), 3));
    inputs[2] = held(writer, fill, holding);
  }
  // The plan gathers by a flat list of indices.
  if (origin.op_type == "Gather")
    inputs[1] = writer.node("Reshape", {inputs[1], writer.integers({-1})});

  const ModelBuilder::Names outputs =
      writer.node_with_outputs(origin.outputs.size(), origin.op_type, inputs, origin.attributes);
  size_t wanted = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = origin.outputs[i];
    if (name.empty()) continue;
    // The name of a graph output has passed to the value's rounding.
    const ValueId id = emitter.source.value_named(name);
    if (id == node.output || (emitter.source.graph().producer(id).op == Operator(op::Round{}) &&
                              emitter.source.graph().producer(id).inputs[0] == node.output)) {
      wanted = i;
    }
  }
  return {outputs[wanted], holding, hull_of({x, fill}),
          emitter.source.graph().values[node.output].shape};
}

std::vector<int64_t> axes_of_size_one(const Shape& shape) {
  std::vector<int64_t> axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) axes.push_back(axis);
  }
  return axes;
}

// Names as few sizes as it can, since a batch's may be symbolic.
std::string reshape(Emitter& emitter, const std::string& x, const Shape& from, Shape to) {
  FragmentWriter& writer = emitter.writer;
  if (from == to) return x;
  const auto is_long = [](int64_t size) { return size != 1; };
  if (std::ranges::count_if(from, is_long) == std::ranges::count_if(to, is_long)) {
    Shape long_from = from;
    Shape long_to = to;
    std::erase(long_from, 1);
    std::erase(long_to, 1);
    if (long_from == long_to) {
      return writer.on_axes("Unsqueeze", writer.on_axes("Squeeze", x, axes_of_size_one(from)),
                            axes_of_size_one(to));
    }
  }
  const auto kept = std::ranges::mismatch(to, from).in1 - to.begin();
  for (size_t axis = kept; axis < to.size(); ++axis) {
    if (emitter.sizes.may_vary(to, axis)) refuse_for_sizes("a shape that it has to name");
  }
  std::fill_n(to.begin(), kept, 0);
  return writer.node("Reshape", {x, writer.integers(to)});
}

Integers with_shape(Emitter& emitter, const Integers& x, const Shape& to) {
  const Holding holding = shared_holding({x});
  return {reshape(emitter, held(emitter.writer, x, holding), x.shape, to), holding, x.range, to};
}

// One more position at the end of `axis` holds the fill.
Integers gathered(FragmentWriter& writer, Integers x, size_t axis, const Integers& index,
                  const Integers& fill) {
  const Holding holding = shared_holding({x, fill});
  std::string data = held(writer, x, holding);
  if (index.range.high == x.shape[axis]) {
    Shape pads(2 * x.shape.size());
    pads[x.shape.size() + axis] = 1;
    data = writer.node("Pad", {data, writer.integers(pads), held(writer, fill, holding)});
  }
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + static_cast<int64_t>(axis)), index.shape.begin(),
               index.shape.end());
  return {writer.node("Gather", {data, held(writer, index, {DataType::Int64})},
                      {{"axis", static_cast<int64_t>(axis)}}),
          holding, hull_of({x, fill}), shape};
}

bool keeps_axes_apart(const op::Move& move, const Shape& from) {
  const Shape strides = row_major_strides(from);
  if (move.offsets.size() != from.size()) return false;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    for (const int64_t offset : move.offsets[axis]) {
      if (offset != kFill &&
          (offset % strides[axis] != 0 || offset / strides[axis] >= from[axis])) {
        return false;
      }
    }
  }
  return true;
}

Integers gathered_by_axis(Emitter& emitter, const op::Move& move, Integers x,
                          const Integers& fill) {
  const Shape from = x.shape;
  const Shape strides = row_major_strides(from);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    std::vector<int64_t> places = move.offsets[axis];
    if (is_every_step(places, from[axis], strides[axis])) continue;
    if (emitter.sizes.may_vary(from, axis)) refuse_for_sizes(kByTable);
    for (int64_t& place : places) place = place == kFill ? from[axis] : place / strides[axis];
    x = gathered(emitter.writer, x, axis, known({{std::ssize(places)}, places}), fill);
  }
  return x;
}

// The offset of each output element, from table `first` on; `fill_offset` for the fill.
Array<int64_t> offsets_of(const op::Move& move, size_t first, int64_t fill_offset) {
  Array<int64_t> all({}, {0});
  for (size_t axis = first; axis < move.offsets.size(); ++axis) {
    std::vector<int64_t> longer;
    longer.reserve(all.values.size() * move.offsets[axis].size());
    for (const int64_t outer : all.values) {
      for (const int64_t offset : move.offsets[axis]) {
        longer.push_back(outer == fill_offset || offset == kFill ? fill_offset : outer + offset);
      }
    }
    all.shape.push_back(std::ssize(move.offsets[axis]));
    all.values = std::move(longer);
  }
  return all;
}

// Any Move. A leading axis that stays in place is left out of the indices.
Integers gathered_flat(Emitter& emitter, const op::Move& move, const Integers& x,
                       const Integers& fill) {
  const int64_t inner = x.shape.empty() ? 1 : element_count(x.shape) / x.shape[0];
  const bool keeps_batch = !x.shape.empty() && is_every_step(move.offsets[0], x.shape[0], inner);
  const Shape flat = keeps_batch ? Shape{x.shape[0], inner} : Shape{element_count(x.shape)};
  for (size_t axis = flat.size() - 1; axis < x.shape.size(); ++axis) {
    if (emitter.sizes.may_vary(x.shape, axis)) refuse_for_sizes(kByTable);
  }
  return gathered(emitter.writer, with_shape(emitter, x, flat), flat.size() - 1,
                  known(offsets_of(move, flat.size() - 1, flat.back())), fill);
}

bool is_matrix_transpose(const op::Move& move, const Shape& from) {
  return from.size() == 2 && move.offsets.size() == 2 &&
         is_every_step(move.offsets[0], from[1], 1) &&
         is_every_step(move.offsets[1], from[0], from[1]);
}

Integers folded(const op::Move& move, const Integers& x, int64_t fill, const Shape& to) {
  if (is_matrix_transpose(move, x.shape)) return known_as(x.values->transposed(), to);
  const int64_t count = element_count(x.shape);
  std::vector<int64_t> values = offsets_of(move, 0, count).values;
  for (int64_t& value : values) value = value == count ? fill : (*x.values)[value];
  return known(Array(to, std::move(values)));
}

}  // namespace

Integers reshaped(Emitter& emitter, const Integers& x, const Shape& to) {
  const Node* node = emitter.node_for(op::Reshape{}, x.shape, to);
  if (follows_sizes(emitter, node) && can_repeat(emitter, *node, shared_holding({x}))) {
    return repeated(emitter, *node, x, known(x.range.low));
  }
  return x.values ? known_as(*x.values, to) : with_shape(emitter, x, to);
}

Integers moved(Emitter& emitter, const op::Move& move, const Integers& x,
               const Integers& given_fill, const Shape& to) {
  FragmentWriter& writer = emitter.writer;
  const Node* node = emitter.node_for(move, x.shape, to);
  // A fill that no element takes must not widen the range.
  const bool is_pad = node != nullptr && emitter.source.origin_of(*node).op_type == "Pad";
  const Integers fill =
      std::ranges::any_of(move.offsets, has_fill) || (is_pad && follows_sizes(emitter, node))
          ? given_fill
          : known(x.range.low);
  if (x.values && fill.values && !follows_sizes(emitter, node) &&
      element_count(to) <= 4 * element_count(x.shape)) {
    return folded(move, x, fill.range.low, to);
  }
  if (node != nullptr && can_repeat(emitter, *node, shared_holding({x, fill}))) {
    return repeated(emitter, *node, x, fill);
  }
  if (is_matrix_transpose(move, x.shape)) {
    const Holding holding = shared_holding({x});
    return {writer.transpose(held(writer, x, holding), {1, 0}), holding, x.range, to};
  }
  return with_shape(emitter,
                    keeps_axes_apart(move, x.shape) ? gathered_by_axis(emitter, move, x, fill)
                                                    : gathered_flat(emitter, move, x, fill),
                    to);
}

Integers padded(FragmentWriter& writer, const Integers& x, const Shape& pads, int64_t fill) {
  if (std::ranges::count(pads, 0) == std::ssize(pads)) return x;
  const Holding holding = shared_holding({x, known(fill)});
  Shape shape = x.shape;
  for (size_t i = 0; i < pads.size(); ++i) shape[i % shape.size()] += pads[i];
  return {writer.node("Pad", {held(writer, x, holding), writer.integers(pads),
                              held(writer, known(fill), holding)}),
          holding, hull_of({x, known(fill)}), shape};
}

}  // namespace exactq::exporter
