#include "engine/general/formula.hpp"

#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

bool is_elementwise(const Formula::Operation& operation) {
  return !std::holds_alternative<Formula::Input>(operation) &&
         !std::holds_alternative<Formula::Whole>(operation);
}

bool compute_chunk(const Formula::Operation& operation, const real::Intervals* in,
                   real::IntervalBuffer out, int64_t count, const real::Kernels& kernels) {
  const real::IntervalArithmetic& intervals = kernels.intervals;
  const Overloaded compute{
      [&](real::Unary kind) { return intervals.unary(kind, in[0], out, count); },
      [&](real::Function kind) { return intervals.function(kind, in[0], out, count); },
      [&](real::Binary kind) { return intervals.binary(kind, in[0], in[1], out, count); },
      [&](Formula::Power) { return enclose_power(in[0], in[1], out, count); },
      [&](Formula::Select) {
        kernels.doubles.select(in[0].low, in[1].low, in[2].low, out.low, count);
        kernels.doubles.select(in[0].low, in[1].high, in[2].high, out.high, count);
        return true;
      },
      [](const auto&) { return false; }};
  return std::visit(compute, operation);
}

}  // namespace

// A node and the fused nodes behind it, as steps that each fill one pair of chunk buffers.
class Formula::Chain {
 public:
  Chain(const Formula& formula, const Values& values, const Shape& shape)
      : formula_(formula), values_(values), shape_(shape) {}

  // Returns the step that gives the node: by reading it if it is held, else by computing it.
  int include(Id id) {
    const auto known = std::ranges::find(steps_, id, &Step::id);
    if (known != steps_.end()) return static_cast<int>(known - steps_.begin());
    const Node& node = formula_.nodes_[id];
    Step step{id};
    if (node.constant || (id < std::ssize(values_) && values_[id])) {
      const Enclosure& value = formula_.held(id, values_);
      step.readers.low = add_reader(value.low);
      step.readers.high = is_exact(value) ? step.readers.low : add_reader(value.high);
    } else {
      step.operation = &node.operation;
      for (size_t i = 0; i < node.operands.size(); ++i)
        step.operands[i] = include(node.operands[i]);
    }
    for (size_t i = 0; step.operation != nullptr && i < node.operands.size(); ++i) {
      last_users_[step.operands[i]] = static_cast<int>(steps_.size());
    }
    steps_.push_back(step);
    last_users_.push_back(-1);
    return static_cast<int>(steps_.size()) - 1;
  }

  bool run(int result, int companion, const Sink& sink) {
    last_users_[result] = last_users_[companion] = static_cast<int>(steps_.size());
    const std::vector<int> pair_of = share_buffers(last_users_);
    const int64_t pairs = std::ranges::max(pair_of) + 1;
    const Chunks chunks(element_count(shape_), kChunk, readers_);
    const int64_t cost = chunks.capacity() * std::ssize(steps_) * 2;
    return for_ranges(chunks.count(), cost, [&](int64_t first, int64_t end) {
      const Scratch<double> scratch(2 * pairs * chunks.capacity());
      std::vector<real::Intervals> chunk(steps_.size());
      for (int64_t index = first; index < end; ++index) {
        const auto [begin, count] = chunks[index];
        for (size_t i = 0; i < steps_.size(); ++i) {
          double* buffer = &scratch[2 * chunks.capacity() * pair_of[i]];
          if (!advance(i, begin, count, {buffer, buffer + chunks.capacity()}, chunk)) return false;
        }
        if (!sink(begin, count, chunk[result], chunk[companion])) return false;
      }
      return true;
    });
  }

 private:
  struct Step {
    Id id;
    const Operation* operation = nullptr;  // Null for one that reads.
    int operands[3]{};
    real::Bounds<size_t> readers{};
  };

  size_t add_reader(const Operand& operand) {
    readers_.emplace_back(operand, shape_, formula_.kernels_);
    return readers_.size() - 1;
  }

  bool advance(size_t index, int64_t begin, int64_t count, real::IntervalBuffer out,
               std::vector<real::Intervals>& chunk) const {
    const Step& step = steps_[index];
    if (step.operation == nullptr) {
      const auto [low, high] = step.readers;
      chunk[index].low = readers_[low].read(begin, count, out.low);
      chunk[index].high =
          low == high ? chunk[index].low : readers_[high].read(begin, count, out.high);
      return true;
    }
    const real::Intervals in[]{chunk[step.operands[0]], chunk[step.operands[1]],
                               chunk[step.operands[2]]};
    chunk[index] = {{out.low}, {out.high}};
    return compute_chunk(*step.operation, in, out, count, formula_.kernels_);
  }

  const Formula& formula_;
  const Values& values_;
  const Shape& shape_;
  std::vector<Step> steps_;
  std::vector<int> last_users_;  // By step.
  std::vector<Reader<double>> readers_;
};

Formula::Id Formula::constant(std::optional<Enclosure> value, Shape shape) {
  meaningful_ = meaningful_ && value.has_value();
  nodes_.push_back({.shape = std::move(shape), .constant = std::move(value)});
  return static_cast<Id>(nodes_.size()) - 1;
}

Formula::Id Formula::add(Operation operation, std::vector<Id> operands, Shape shape) {
  meaningful_ = meaningful_ && element_count(shape) > 0;
  const bool is_constant =
      meaningful_ && !operands.empty() &&
      std::ranges::all_of(operands, [&](Id operand) { return value_of(operand) != nullptr; });
  const auto id = static_cast<Id>(nodes_.size());
  nodes_.push_back({std::move(operation), std::move(operands), std::move(shape)});
  if (is_constant) {
    nodes_[id].constant = compute(id, {});
    nodes_[id].operands.clear();
    meaningful_ = nodes_[id].constant.has_value();
  }
  return id;
}

Formula::Id Formula::add_varying(Whole operation, std::vector<Id> operands, Shape shape) {
  const Id id = add(std::move(operation), {}, std::move(shape));
  nodes_[id].operands = std::move(operands);
  return id;
}

Formula::Id Formula::elementwise(Operation operation, std::vector<Id> operands) {
  Shape shape = shape_of(operands.front());
  for (const Id operand : operands) {
    if (shape_of(operand) != shape) shape = broadcast(shape, shape_of(operand)).value();
  }
  return add(std::move(operation), std::move(operands), std::move(shape));
}

const Enclosure* Formula::value_of(Id id) const {
  return nodes_[id].constant ? &*nodes_[id].constant : nullptr;
}

std::optional<Formula::Id> Formula::argument_of(real::Function function, Id id) const {
  const Node& node = nodes_[id];
  const auto* kind = std::get_if<real::Function>(&node.operation);
  if (node.constant || kind == nullptr || *kind != function) return std::nullopt;
  return node.operands.front();
}

void Formula::finish(Id result, Id companion) {
  result_ = result;
  companion_ = companion;
  // Bounds the depth of Chain::include, and the scratch memory of a chain.
  constexpr Id kLongestChain = 64;
  for (Node& node : nodes_) node.is_fused = !node.constant && is_elementwise(node.operation);
  const auto end = static_cast<Id>(nodes_.size());
  nodes_[result].last_use = nodes_[companion].last_use = end;
  for (Id id = end - 1; id >= 0; --id) {
    Node& node = nodes_[id];
    if (node.is_superseded && node.last_use < 0) continue;
    // A node that nothing uses is computed all the same, since it may have no meaning.
    if (id != result && (node.last_use < 0 || node.last_use - id > kLongestChain)) {
      node.is_fused = false;
    }
    for (const Id operand : node.operands) {
      Node& used = nodes_[operand];
      used.last_use = std::max(used.last_use, node.is_fused ? node.last_use : id);
      used.is_fused = used.is_fused && is_elementwise(node.operation) &&
                      element_count(used.shape) == element_count(node.shape);
    }
  }
  for (Node& node : nodes_) {
    if (node.constant && node.last_use < 0) node.constant = Enclosure{};
  }
}

const Enclosure& Formula::held(Id id, const Values& values) const {
  return nodes_[id].constant ? *nodes_[id].constant : *values[id];
}

std::vector<Enclosure> Formula::operands_of(Id id, const Values& values) const {
  std::vector<Enclosure> operands;
  operands.reserve(nodes_[id].operands.size());
  for (const Id operand : nodes_[id].operands) operands.push_back(held(operand, values));
  return operands;
}

std::optional<Enclosure> Formula::compute(Id id, const Values& values) const {
  const Node& node = nodes_[id];
  if (const auto* whole = std::get_if<Whole>(&node.operation))
    return (*whole)(operands_of(id, values));
  Tensor lows(DataType::Float64, node.shape);
  Tensor highs(DataType::Float64, node.shape);
  const auto keep = [&](int64_t begin, int64_t count, real::Intervals chunk, real::Intervals) {
    std::copy_n(chunk.low.data, count, &lows.elements<double>()[begin]);
    std::copy_n(chunk.high.data, count, &highs.elements<double>()[begin]);
    return true;
  };
  Chain chain(*this, values, node.shape);
  const int step = chain.include(id);
  if (!chain.run(step, step, keep)) return std::nullopt;
  return Enclosure{{lows}, {lows == highs ? lows : highs}};
}

bool Formula::hold_values(const std::vector<Operand>& slots, Values& values, Id skipped) const {
  if (!meaningful_) return false;
  values.resize(nodes_.size());
  std::vector<Id> live;
  for (Id id = 0; id < std::ssize(nodes_); ++id) {
    const Node& node = nodes_[id];
    if (node.constant || node.is_fused || id == skipped) continue;
    const auto* input = std::get_if<Input>(&node.operation);
    values[id] = input != nullptr ? enclose(slots[input->slot], kernels_) : compute(id, values);
    if (!values[id]) return false;
    live.push_back(id);
    std::erase_if(live, [&](Id held) {
      if (nodes_[held].last_use <= id) values[held].reset();
      return !values[held];
    });
  }
  return true;
}

bool Formula::stream(const std::vector<Operand>& slots, const Sink& sink) const {
  Values values;
  if (!hold_values(slots, values)) return false;
  Chain chain(*this, values, shape_of(result_));
  const int result = chain.include(result_);
  return chain.run(result, chain.include(companion_), sink);
}

std::optional<Enclosure> Formula::evaluate(const std::vector<Operand>& slots) const {
  Values values;
  if (!hold_values(slots, values)) return std::nullopt;
  return nodes_[result_].is_fused ? compute(result_, values) : held(result_, values);
}

std::optional<std::vector<Enclosure>> Formula::evaluate_operands(
    const std::vector<Operand>& slots) const {
  Values values;
  if (!hold_values(slots, values, result_)) return std::nullopt;
  return operands_of(result_, values);
}

}  // namespace exactq::engine::general
