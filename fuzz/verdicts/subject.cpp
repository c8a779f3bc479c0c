#include "fuzz/verdicts/subject.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "driver/inputs.hpp"
#include "driver/program.hpp"
#include "driver/samples.hpp"
#include "fuzz/defined.hpp"
#include "fuzz/exports.hpp"
#include "fuzz/generators/bias.hpp"
#include "fuzz/generators/families.hpp"
#include "fuzz/generators/generate.hpp"
#include "fuzz/generators/matrices.hpp"
#include "fuzz/generators/operands.hpp"
#include "oracle/oracle.hpp"

namespace exactq::fuzz::verdicts {
namespace {

// In elements of all values together.
constexpr int64_t kLargestSample = 1500;
constexpr int64_t kLargestGraph = 20000;
constexpr int64_t kWorkForEachSize = 3000;

int64_t elements_in(const Graph& graph) {
  int64_t elements = 1;
  for (const Value& value : graph.values) elements += element_count(value.shape);
  return elements;
}

int64_t elements_by_default(const Model& model) try {
  int64_t elements = 0;
  for (const InputFacts& input : read_inputs(model, {})) elements += element_count(input.shape);
  return elements;
} catch (const BadInput&) {
  return 0;
}

// A truth value or an index that goes on as a code.
Flow add_flag(Draft& draft) {
  const Flow x = take(draft);
  const std::string flag =
      x.rank() > 0 && draft.choose.one_in(2)
          ? draft.node("ArgMax", {x.name}, {{"axis", x.rank() - 1}})
          : draft.node("Greater", {x.name, draft.real((x.extent.low + x.extent.high) / 2)});
  draft.builder.output(draft.cast(flag, DataType::UInt8), DataType::UInt8);
  return x;
}

// A Gemm whose bias is added after its alpha.
Flow add_gemm_and_bias(Draft& draft) {
  const Flow x = take(draft, {2, 2});
  const Matrices matrices(draft, x.shape);
  const Flow weights = new_weights(draft, matrices.right, matrices.weight_extent(), 1);
  const float alpha = draft.choose.pick({0.125F, 0.3F, -1.0F, 2.0F});
  const Product product{x, weights, 1, scaled(matrices.product(x, weights), alpha)};
  const std::string sums = draft.node("Gemm", {x.name, weights.name}, {{"alpha", alpha}});
  return {draft.node("Add", {sums, new_bias(draft, product, matrices.columns).name}),
          matrices.output, product.extent, x.quantization};
}

// A padded Conv whose bias may saturate it, so that what a fix may do depends on the live taps.
Flow add_conv_with_large_bias(Draft& draft) {
  constexpr int64_t kChannels = 2;
  const Flow x = take(draft, {4, 4});
  const auto depth = static_cast<double>(9 * x.shape[1]);
  const Flow weights =
      new_weights(draft, {kChannels, x.shape[1], 3, 3}, Extent::around(0, 1 / std::sqrt(depth)), 0);
  const Extent sums = sum_of_products(x.extent, weights.extent, depth);
  const double excess = draft.choose.pick({4.0, 16.0, 0x1p30});
  const Flow bias = new_bias(draft, {x, weights, 0, scaled(sums, excess)}, kChannels);
  return {draft.node("Conv", {x.name, weights.name, bias.name}, {{"pads", Integers(4, 1)}}),
          with_size(x.shape, 1, kChannels), sums, x.quantization};
}

// Two or three of the operators around which verdicts are hardest: those that sizes change, those
// that move elements, and products.
Sample generate_chain(Choices& choose) {
  Habits habits = choose_habits(choose);
  habits.opset = std::max<int64_t>(habits.opset, 14);
  habits.most_elements = 48;
  if (choose.one_in(2) || habits.float_type != DataType::Float32)
    habits.float_type =
        habits.opset >= 19 && choose.one_in(4) ? DataType::Float16 : DataType::Float32;
  Draft draft(choose, habits);
  for (int64_t rest = choose.between(1, 3); rest > 0; --rest) {
    const Flow result = choose.pick(
        {add_conv, add_conv, add_conv_with_large_bias, add_gemm, add_gemm_and_bias, add_matmul,
         add_max_pool, add_average_pool, add_global_pool, add_reduce, add_slice, add_pad,
         add_triangle, add_extreme, add_sum, add_leaky_relu, add_requantize, add_flag})(draft);
    const bool quantizes = !result.is_codes && !choose.one_in(rest == 1 ? 8 : 3);
    draft.flows.push_back(quantizes ? quantize(draft, result) : result);
  }
  draft.output(draft.flows.back());
  return std::move(draft).finish();
}

// The generator calls its data x. Other inputs are parameters, masks and indices.
bool is_data(const Port& input) { return input.name.starts_with('x'); }

// Run after run, every code of a narrow type gets its turn.
int64_t dense_code(Range range, int run, int64_t turn, Random& random) {
  switch (run) {
    case 1:
      return range.high;
    case 2:
      return range.low;
    case 3:
      return random.below(2) == 0 ? range.low : range.high;
    default:
      return run % 2 == 0 ? range.low + turn * 37 % (range.high - range.low + 1) : random.in(range);
  }
}

double dense_real(double typical, DataType type, int run, Random& random) {
  const FloatFormat format = format_of(type);
  const double sign = random.below(2) == 0 ? 1 : -1;
  if (run == 1) return sign * format.max;
  if (run == 2 && format.has_infinity && random.below(4) == 0) return sign * INFINITY;
  const double factor = run == 3 ? std::exp2(random.real(-40, 40)) : random.real(0, 2);
  return std::isfinite(typical) ? representable(sign * factor * typical, type) : typical;
}

Tensor dense(const Tensor& typical, int run, Random& random) {
  const DataType type = typical.type();
  if (is_integer(type) && bit_width(type) > 16) return typical;
  Tensor values(type, typical.shape());
  for (int64_t i = 0; i < values.size(); ++i) {
    if (is_integer(type)) {
      values.set_integer(i, dense_code(range_of(type), run, run / 2 * values.size() + i, random));
    } else {
      values.set_real(i, dense_real(typical.real_at(i), type, run, random));
    }
  }
  return values;
}

}  // namespace

Graph graph_for(const Model& model, const std::vector<Tensor>& inputs) {
  return resolve(model, facts_of(inputs), oracle::evaluate).graph;
}

Tensors run_plainly(const Graph& graph, const std::vector<Tensor>& inputs) {
  Tensors tensors = initial_tensors(graph, inputs);
  for (const Region& region : regions_of(graph))
    tensors[region.output] = oracle::evaluate_by(oracle::Path::Plain, graph, region, tensors);
  return tensors;
}

std::vector<Tensor> Executions::inputs_of(const Tensors& run) const {
  std::vector<Tensor> inputs;
  for (const ValueId id : graph.inputs) inputs.push_back(run[id]);
  return inputs;
}

std::optional<Subject> Subject::generate(Choices& choose) {
  std::optional<Subject> subject;
  if_defined([&] {
    const Sample sample =
        with_static_shapes(choose.one_in(2) ? fuzz::generate(choose) : generate_chain(choose));
    const Graph graph = graph_for(sample.model, sample.inputs);
    if (elements_in(graph) > kLargestSample) return;
    run_plainly(graph, sample.inputs);
    // A bound of 1 ULP shows at an output only if no region lies before its own.
    subject = Subject(choose.one_in(3) ? with_regions_apart(sample) : sample, choose);
  });
  return subject;
}

Subject::Subject(Sample sample, Choices& choose) : sample_(std::move(sample)) {
  if (!choose.one_in(2)) return;
  for (Port& output : sample_.model.outputs) output.shape.reset();
  // The commands choose the sizes of real images, which take long if every axis is symbolic.
  const int64_t most_elements = choose.one_in(24) ? 100000 : 4000;
  for (size_t i = 0; i < sample_.inputs.size(); ++i) {
    if (!is_data(model().inputs[i]) || sample_.inputs[i].size() == 0) continue;
    const int64_t rank = std::ssize(sample_.inputs[i].shape());
    const int64_t first = choose.below(std::max<int64_t>(rank, 1));
    for (int64_t axis = first; axis < first + rank; ++axis) {
      if (!choose.one_in(4)) make_symbolic(i, axis % rank, most_elements);
    }
  }
}

// Unless the model then takes no other size. Like axes of other inputs get the same symbol.
void Subject::make_symbolic(size_t input, size_t axis, int64_t most_elements) {
  const std::vector<Port> before = model().inputs;
  const std::vector<Dimension>& shape = *before[input].shape;
  if (!std::holds_alternative<int64_t>(shape[axis])) return;
  const std::string symbol = fmt::format("n{}", own_sizes_.size());
  for (Port& port : sample_.model.inputs) {
    const int64_t place = std::ssize(*port.shape) - std::ssize(shape) + static_cast<int64_t>(axis);
    if (is_data(port) && place >= 0 && (*port.shape)[place] == shape[axis])
      (*port.shape)[place] = symbol;
  }
  Sizes larger = own_sizes_;
  larger[symbol] = 2 * std::get<int64_t>(shape[axis]);
  if (graph_at(larger) && elements_by_default(model()) <= most_elements) {
    own_sizes_[symbol] = std::get<int64_t>(shape[axis]);
  } else {
    sample_.model.inputs = before;
  }
}

// The sample's inputs; one of another shape is made of the sample's elements.
std::vector<Tensor> Subject::inputs_at(const Sizes& sizes, Random& random) const {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < sample_.inputs.size(); ++i) {
    const Tensor& own = sample_.inputs[i];
    Shape shape;
    for (const Dimension& size : *model().inputs[i].shape) {
      const auto* symbol = std::get_if<std::string>(&size);
      shape.push_back(symbol != nullptr ? sizes.at(*symbol) : std::get<int64_t>(size));
    }
    if (element_count(shape) > kLargestGraph) throw BadInput("too large");
    Tensor& input = inputs.emplace_back(shape == own.shape() ? own : Tensor(own.type(), shape));
    for (int64_t j = 0; shape != own.shape() && j < input.size(); ++j)
      input.set_real(j, own.real_at(static_cast<int64_t>(random.below(own.size()))));
  }
  return inputs;
}

std::optional<Graph> Subject::graph_at(const Sizes& sizes) const {
  try {
    Random random(sample_.seed);
    return graph_for(model(), inputs_at(sizes, random));
  } catch (const Error&) {
    return std::nullopt;
  }
}

const Executions* Subject::at(const Sizes& sizes) {
  const auto [place, is_new] = executions_.try_emplace(sizes);
  std::optional<Executions>& made = place->second;
  if (std::optional<Graph> graph = is_new ? graph_at(sizes) : std::nullopt;
      graph && elements_in(*graph) <= kLargestGraph) {
    made = {sizes, std::move(*graph)};
    Random random(sample_.seed);
    const std::vector<Tensor> typical = inputs_at(sizes, random);
    const int64_t work = sizes == own_sizes_ ? kWorkForEachSize : kWorkForEachSize / 4;
    const int64_t runs =
        std::clamp<int64_t>(work / elements_in(made->graph), 2, 40) + (sizes == own_sizes_ ? 3 : 0);
    for (int run = 0; run < runs; ++run) {
      std::vector<Tensor> inputs = typical;
      for (size_t i = 0; run > 0 && i < inputs.size(); ++i) {
        if (is_data(model().inputs[i]) || inputs[i].type() == DataType::Bool || run % 8 == 7)
          inputs[i] = dense(typical[i], run, random);
      }
      if_defined([&] { made->runs.push_back(run_plainly(made->graph, inputs)); });
    }
  }
  return made ? &*made : nullptr;
}

std::vector<const Executions*> Subject::everywhere() {
  std::vector<const Executions*> all{&own()};
  Random random(sample_.seed);
  for (int attempt = 0; attempt < 4 && !own_sizes_.empty(); ++attempt) {
    Sizes sizes = own_sizes_;
    for (auto& [symbol, size] : sizes)
      size = attempt == 0   ? 1
             : attempt == 1 ? random.in({1, size})
                            : size + random.in({0, 2 * attempt});
    // One long axis leaves room for several strides.
    if (attempt == 3) std::next(sizes.begin(), random.in({0, std::ssize(sizes) - 1}))->second += 16;
    if (const Executions* other = at(sizes);
        other != nullptr && std::ranges::count(all, other) == 0)
      all.push_back(other);
  }
  return all;
}

std::vector<const Executions*> Subject::within(const Scope& scope) {
  const auto is_named = [&](const auto& size) { return scope.sizes.contains(size.first); };
  if (scope.holds_at_every_size || !std::ranges::all_of(own_sizes_, is_named)) return everywhere();
  const Executions* named = at(scope.sizes);
  return named == nullptr ? std::vector<const Executions*>{} : std::vector{named};
}

const Rewritten& Subject::rewritten(exporter::Target target) {
  if (!exports_.contains(target)) exports_.emplace(target, rewrite(model(), {target}));
  return exports_.at(target);
}

InputOptions Subject::given(bool leaves_sizes_open) const {
  InputOptions options{.seed = sample_.seed};
  for (size_t i = 0; i < sample_.inputs.size(); ++i) {
    const Port& port = model().inputs[i];
    const bool is_fixed = std::ranges::all_of(
        *port.shape, [](const Dimension& size) { return std::holds_alternative<int64_t>(size); });
    if (is_fixed || !leaves_sizes_open) options.values[port.name] = sample_.inputs[i];
  }
  return options;
}

}  // namespace exactq::fuzz::verdicts
