#include "engine/float_chain.hpp"

#include <map>

#include "engine/general/elementwise.hpp"
#include "engine/general/rounded.hpp"
#include "engine/general/steps.hpp"
#include "engine/parallel.hpp"

namespace exactq::engine {
namespace {

namespace real = kernels::real;
using plan::Step;

// The step that holds a stage's operator: its last, or the one that its last rounds.
const Step& operator_step(const plan::Plan& plan) {
  const Step& last = plan.steps.back();
  return std::holds_alternative<plan::Decide>(last.action) ? plan.steps[last.operands[0]] : last;
}

ValueId value_read_by(const Step& step) { return std::get<plan::Read>(step.action).value; }

bool is_square(const Graph& graph, const plan::Plan& plan) {
  const Step& step = operator_step(plan);
  if (!applies<op::Binary>(step, op::Binary::Pow)) return false;
  const Tensor& exponent = graph.values[value_read_by(plan.steps[step.operands[1]])].constant;
  return exponent && exponent.size() == 1 && exponent.real_at(0) == 2;
}

bool can_link(const Graph& graph, const Stage& stage) {
  if (!stage.plan || stage.region.nodes.size() != 1) return false;
  const std::vector<Step>& steps = stage.plan->steps;
  const Step& step = operator_step(*stage.plan);
  const auto is_read = [&](plan::Slot slot) {
    return std::holds_alternative<plan::Read>(steps[slot].action);
  };
  const auto is_float32 = [&](plan::Slot slot) { return steps[slot].type == DataType::Float32; };
  if (steps.back().type != DataType::Float32 || element_count(step.shape) == 0 ||
      step.shape.size() > kMaxRank || !std::ranges::all_of(step.operands, is_read)) {
    return false;
  }
  if (applied<op::Cast>(step) != nullptr)
    return steps[step.operands[0]].domain == plan::Domain::Integer;
  if (!std::ranges::all_of(step.operands, is_float32)) return false;
  if (step.domain == plan::Domain::Enclosure) {
    return general::float_function_of(step) || is_square(graph, *stage.plan);
  }
  const auto* apply = std::get_if<plan::Apply>(&step.action);
  return apply != nullptr && is_any_of<op::Unary, op::Binary, op::Clip>(apply->op);
}

}  // namespace

class FloatChain::Builder {
 public:
  explicit Builder(FloatChain& chain) : chain_(chain) {}

  void add(const Stage& stage) {
    static const Operator multiply = op::Binary{op::Binary::Mul};
    const Step& step = operator_step(*stage.plan);
    const auto operand = [&](size_t index) {
      return link_of(value_read_by(stage.plan->steps[step.operands[index]]));
    };
    if (applied<op::Cast>(step) != nullptr) {
      links_[stage.region.output] = operand(0);
      return;
    }
    Link link{&std::get<plan::Apply>(step.action).op, {operand(0)}};
    if (const auto function = general::float_function_of(step)) {
      link.operation = *function;
    } else if (step.domain == plan::Domain::Enclosure) {
      link = {&multiply, {operand(0), operand(0)}};
    } else {
      for (size_t i = 1; i < step.operands.size(); ++i) link.operands.push_back(operand(i));
    }
    links_[stage.region.output] = append(std::move(link));
  }

  void assign_buffers() {
    std::vector<int> last_users(chain_.links_.size());
    for (int i = 0; i < std::ssize(last_users); ++i) {
      for (const int operand : chain_.links_[i].operands) last_users[operand] = i;
    }
    chain_.buffers_ = general::share_buffers(last_users);
  }

 private:
  int link_of(ValueId value) {
    const auto known = links_.find(value);
    return known != links_.end() ? known->second : links_[value] = append({Read{value}});
  }
  int append(Link link) {
    chain_.links_.push_back(std::move(link));
    return static_cast<int>(chain_.links_.size()) - 1;
  }

  FloatChain& chain_;
  std::map<ValueId, int> links_;
};

// From the last stage back, one joins a chain if all that read its output are in that chain.
std::vector<FloatChain> FloatChain::find(const Graph& graph, const std::vector<Stage>& stages) {
  constexpr int kUnread = -1;
  constexpr int kLetOut = -2;
  std::vector<FloatChain> chains;
  std::vector<int> reading_chain(graph.values.size(), kUnread);
  for (const ValueId id : graph.outputs) reading_chain[id] = kLetOut;
  for (size_t index = stages.size(); index-- > 0;) {
    const Region& region = stages[index].region;
    int chain = kLetOut;
    if (can_link(graph, stages[index])) {
      const Shape& shape = graph.values[region.output].shape;
      chain = reading_chain[region.output];
      if (chain < 0 || chains[chain].shape_ != shape) {
        chain = static_cast<int>(chains.size());
        chains.emplace_back().shape_ = shape;
      }
      chains[chain].stages_.push_back(index);
    }
    for (const ValueId id : region.inputs) {
      reading_chain[id] =
          reading_chain[id] == kUnread || reading_chain[id] == chain ? chain : kLetOut;
    }
  }
  // Alone, only a square is quicker here than in its own plan.
  std::erase_if(chains, [&](const FloatChain& chain) {
    return chain.stages_.size() == 1 && !is_square(graph, *stages[chain.stages_[0]].plan);
  });
  for (FloatChain& chain : chains) {
    chain.graph_ = &graph;
    std::ranges::reverse(chain.stages_);
    Builder builder(chain);
    for (const size_t index : chain.stages_) builder.add(stages[index]);
    builder.assign_buffers();
  }
  return chains;
}

// One run: the readers of the chain's inputs.
class FloatChain::Pass {
 public:
  Pass(const FloatChain& chain, Workspace& workspace, const std::vector<View>& values)
      : chain_(chain), kernels_(real::kernels_for(workspace.isa())) {
    inputs_.reserve(chain.links_.size());
    readers_.reserve(chain.links_.size());
    for (const Link& link : chain.links_) {
      const auto* read = std::get_if<Read>(&link.operation);
      if (read == nullptr) continue;
      const Value& value = chain.graph_->values[read->value];
      inputs_.push_back({value.constant ? value.constant
                                        : workspace.to_tensor(values[read->value], {value.type, 0},
                                                              value.shape)});
      readers_.emplace_back(inputs_.back(), chain.shape_, kernels_);
    }
  }

  bool run(float* out) const {
    constexpr int64_t kChunk = 1024;
    const general::Chunks chunks(element_count(chain_.shape_), kChunk, readers_);
    const int64_t cost = chunks.capacity() * std::ssize(chain_.links_) / 4;
    return for_ranges(chunks.count(), cost, [&](int64_t index, int64_t end) {
      const int64_t pitch = round_up(chunks.capacity(), real::kMaxLanes);
      const general::Scratch<float> scratch((std::ranges::max(chain_.buffers_) + 1) * pitch);
      std::vector<real::Values<float>> chunk(chain_.links_.size());
      for (; index < end; ++index) {
        const auto [begin, count] = chunks[index];
        const general::Reader<float>* reader = readers_.data();
        for (size_t i = 0; i < chunk.size(); ++i) {
          const Link& link = chain_.links_[i];
          float* const buffer =
              i + 1 == chunk.size() ? out + begin : &scratch[chain_.buffers_[i] * pitch];
          if (std::holds_alternative<Read>(link.operation)) {
            chunk[i] = reader++->read(begin, count, buffer);
          } else if (compute(link, chunk, buffer, count)) {
            chunk[i] = {buffer};
          } else {
            return false;
          }
        }
      }
      return true;
    });
  }

 private:
  bool compute(const Link& link, const std::vector<real::Values<float>>& chunk, float* out,
               int64_t count) const {
    std::array<real::Values<float>, 3> in;
    std::ranges::transform(link.operands, in.begin(), [&](int operand) { return chunk[operand]; });
    if (const auto* op = std::get_if<const Operator*>(&link.operation)) {
      return general::apply_to_floats(**op, in, out, count, kernels_);
    }
    bool is_open = false;
    // Its operand has the chain's shape, so it repeats only if that has one element.
    return kernels_.rounded.function(std::get<real::FloatFunction>(link.operation), in[0].data, out,
                                     count, general::noting_in(is_open)) &&
           !is_open;
  }

  const FloatChain& chain_;
  const real::Kernels& kernels_;
  std::vector<general::Operand> inputs_;
  std::vector<general::Reader<float>> readers_;
};

std::optional<View> FloatChain::run(Workspace& workspace, const std::vector<View>& values) const {
  const Pass pass(*this, workspace, values);
  const Dims shape(shape_);
  View result = workspace.allocate({DataType::Float32, 0}, shape, row_major(shape.rank()));
  return pass.run(reinterpret_cast<float*>(result.data)) ? std::optional(std::move(result))
                                                         : std::nullopt;
}

}  // namespace exactq::engine
