#include "engine/general/row_program.hpp"

#include <cmath>
#include <numeric>

#include "engine/general/steps.hpp"

namespace exactq::engine::general {
namespace {

using plan::Slot;
using enum real::WideOperation;
using Id = RowProgram::Id;
using Computed = RowProgram::Computed;
using Normalization = RowProgram::Normalization;
constexpr Id kAbsent = RowProgram::kAbsent;

constexpr int64_t kLongestRow = 1 << 15;  // Each thread holds one row of every node.

// Zero unless the exponent is one constant.
double exponent_of(const plan::Step& step, const std::vector<Operand>& constants) {
  const Operand& exponent = constants[step.operands[1]];
  if (!exponent.codes || exponent.codes.size() != 1) return 0;
  return exponent.codes.real_at(0) - static_cast<double>(exponent.zero_point);
}

// The two doubles around what the head leaves are so close that their difference is exact.
WideTensor wide_numbers(const Array<Rational>& numbers) {
  Operand head = enclose(numbers).low;
  Array<Rational> rests = numbers;
  for (int64_t i = 0; i < head.codes.size(); ++i) {
    if (std::isfinite(doubles_of(head)[i])) rests.values[i] -= Rational(doubles_of(head)[i]);
  }
  Enclosure tail = enclose(rests);
  Operand radius{Tensor(DataType::Float64, numbers.shape)};
  for (int64_t i = 0; i < head.codes.size(); ++i) {
    doubles_of(radius)[i] = doubles_of(tail.high)[i] - doubles_of(tail.low)[i];
  }
  return {head, tail.low, radius};
}

// Recognizes a normalization in elementary operations, however the graph spells it.
class Fuser {
 public:
  explicit Fuser(const std::vector<RowProgram::Node>& nodes) : nodes_(nodes) {}

  std::optional<Normalization> fuse(real::WideOperation operation, Id a, Id b) const {
    if (operation != Mul && operation != Add) return std::nullopt;
    const auto* known = std::get_if<Normalization>(&nodes_[a].source);
    if (known == nullptr || !nodes_[b].is_float32 || nodes_[b].width > nodes_[a].width) {
      return operation == Mul ? standardized(a, b) : std::nullopt;
    }
    Normalization longer = *known;
    if (longer.bias != kAbsent || (operation == Mul && longer.gain != kAbsent)) return std::nullopt;
    (operation == Mul ? longer.gain : longer.bias) = b;
    return longer;
  }

 private:
  const Computed* as(real::WideOperation operation, Id id) const {
    const auto* computed = std::get_if<Computed>(&nodes_[id].source);
    return computed != nullptr && computed->operation == operation ? computed : nullptr;
  }

  // x and the factor, if the node is the sum of a row x times one number.
  std::optional<std::pair<Id, Id>> as_mean(Id id) const {
    const Computed* product = as(Mul, id);
    const Computed* sum = product != nullptr ? as(Sum, product->left) : nullptr;
    if (sum == nullptr || nodes_[id].width != 1 || sum->count != nodes_[sum->left].width)
      return std::nullopt;
    return std::pair(sum->left, product->right);
  }

  std::optional<Normalization> standardized(Id d, Id inverse) const {
    const Computed* reciprocal = as(Reciprocal, inverse);
    const Computed* root = reciprocal != nullptr ? as(Sqrt, reciprocal->left) : nullptr;
    const Computed* sum = root != nullptr ? as(Add, root->left) : nullptr;
    if (sum == nullptr || nodes_[inverse].width != 1) return std::nullopt;
    for (const auto& [mean, epsilon] :
         {std::pair(sum->left, sum->right), std::pair(sum->right, sum->left)}) {
      const auto variance = as_mean(mean);
      const Computed* square = variance ? as(Mul, variance->first) : nullptr;
      if (square != nullptr && square->left == d && square->right == d) {
        return with_operands({d, kAbsent, kAbsent, variance->second, epsilon});
      }
    }
    return std::nullopt;
  }

  // Takes in the centering, and a sum before it.
  Normalization with_operands(Normalization fused) const {
    const Computed* difference = as(Sub, fused.first);
    const auto mean = difference != nullptr ? as_mean(difference->right) : std::nullopt;
    if (mean && mean->first == difference->left) std::tie(fused.first, fused.mean_factor) = *mean;
    if (const Computed* sum = as(Add, fused.first)) {
      fused.first = sum->left;
      fused.second = sum->right;
    }
    return fused;
  }

  const std::vector<RowProgram::Node>& nodes_;
};

class Builder {
 public:
  Builder(const plan::Plan& plan, const std::vector<Operand>& constants, WeightProducts& products,
          const Carried& carried)
      : plan_(plan),
        constants_(constants),
        products_(products),
        carried_(carried),
        ids_(plan.steps.size(), kAbsent) {}

  RowProgram build(Slot result) && {
    std::vector<bool> is_read(plan_.steps.size());
    is_read[result] = true;
    for (Slot slot = result; slot >= 0; --slot) {
      if (!is_read[slot] || is_carried(slot) || products_.at(slot) != nullptr ||
          !works_on_rows(step(slot), constants_)) {
        continue;
      }
      for (const Slot operand : step(slot).operands) is_read[operand] = true;
    }
    for (Slot slot = 0; slot <= result; ++slot) {
      if (is_read[slot]) ids_[slot] = node_for(slot);
    }
    program_.result = ids_[result];
    keep_shared_values(result);
    mark_used_nodes();
    return std::move(program_);
  }

 private:
  const plan::Step& step(Slot slot) const { return plan_.steps[slot]; }
  bool is_carried(Slot slot) const { return carried_.contains(step(slot).encloses); }

  // A value is shared if the graph takes it more often than this plan does.
  void keep_shared_values(Slot result) {
    std::vector<int> uses(plan_.steps.size());
    for (const plan::Step& user : plan_.steps) {
      for (const Slot operand : user.operands) ++uses[operand];
    }
    for (Slot slot = 0; slot <= result; ++slot) {
      const bool is_worth_keeping =
          slot == result ||
          (ids_[slot] != kAbsent && !is_carried(slot) && products_.at(slot) == nullptr &&
           works_on_rows(step(slot), constants_) && applied<op::Affine>(step(slot)) == nullptr);
      if (is_worth_keeping && step(slot).shape == step(result).shape &&
          carried_.uses_of(step(slot).encloses) > uses[slot]) {
        program_.kept.push_back({step(slot).encloses, ids_[slot]});
      }
    }
  }

  // What a normalization has taken in is not used. It has a meaning if the normalization has one.
  void mark_used_nodes() {
    const auto use = [&](std::initializer_list<Id> ids) {
      for (const Id id : ids) {
        if (id != kAbsent) program_.nodes[id].is_used = true;
      }
    };
    use({program_.result});
    for (const RowProgram::Kept& kept : program_.kept) use({kept.node});
    const Overloaded use_operands{
        [&](const Computed& x) { use({x.left, x.right}); },
        [&](const Normalization& x) {
          use({x.first, x.second, x.mean_factor, x.variance_factor, x.epsilon, x.gain, x.bias});
        },
        [](const auto&) {}};
    for (size_t i = program_.nodes.size(); i-- > 0;) {
      if (program_.nodes[i].is_used) std::visit(use_operands, program_.nodes[i].source);
    }
  }

  RowProgram::Input input(Slot slot) {
    program_.inputs.push_back(slot);
    return {program_.inputs.size() - 1};
  }

  Id node_for(Slot slot) {
    const plan::Step& here = step(slot);
    const int64_t width = width_of(here.shape);
    if (is_carried(slot)) return add({here.encloses, width});
    if (const WeightProduct* product = products_.at(slot)) {
      return add({RowProgram::Product{product, input(product->left())}, width});
    }
    if (!works_on_rows(here, constants_))
      return add({input(slot), width, holds_float32_values(here)});
    std::vector<Id> in;
    in.reserve(here.operands.size());
    for (const Slot operand : here.operands) in.push_back(ids_[operand]);
    if (const auto* op = applied<op::Affine>(here)) return affine(*op, in);
    if (const auto* op = applied<op::Binary>(here)) return binary(op->kind, in[0], in[1]);
    if (const auto* op = applied<op::Unary>(here)) {
      return map(op->kind == op::Unary::Sqrt ? Sqrt : Reciprocal, in[0]);
    }
    const int64_t length = width_of(step(here.operands[0]).shape);
    if (const auto* op = applied<op::Normalize>(here)) return normalize(*op, in, length);
    if (const auto* op = applied<op::Reduce>(here)) {
      return op->kind == op::Reduce::Sum ? sum(in[0], length) : mean(in[0], length);
    }
    return std::accumulate(in.begin() + 1, in.end(), in[0],
                           [&](Id a, Id b) { return map(Add, a, b); });
  }

  Id affine(const op::Affine& op, const std::vector<Id>& in) {
    const bool has_offset = in.empty() || !op.offset.is_scalar() || op.offset.values[0] != 0;
    Id total = has_offset ? numbers(op.offset) : kAbsent;
    for (size_t i = 0; i < in.size(); ++i) {
      const Id term = map(Mul, in[i], numbers(op.scales[i]));
      total = total == kAbsent ? term : map(Add, total, term);
    }
    return total;
  }

  Id binary(op::Binary::Kind kind, Id a, Id b) {
    if (kind == op::Binary::Pow) return map(Mul, a, a);
    if (kind == op::Binary::Div) return map(Mul, a, map(Reciprocal, b));
    return map(kind == op::Binary::Add ? Add : kind == op::Binary::Sub ? Sub : Mul, a, b);
  }

  Id normalize(const op::Normalize& op, const std::vector<Id>& in, int64_t length) {
    const Id centered = map(Sub, in[0], mean(in[0], length));
    const Id variance = mean(map(Mul, centered, centered), length);
    const Id deviation = map(Sqrt, map(Add, variance, numbers(Array(Rational(op.epsilon)))));
    return map(Add, map(Mul, binary(op::Binary::Div, centered, deviation), in[1]), in[2]);
  }

  Id sum(Id x, int64_t length) { return add({Computed{Sum, x, x, length}, 1}); }
  Id mean(Id x, int64_t length) {
    const Id total = sum(x, length);
    return map(Mul, total, numbers(Array<Rational>(1 / Rational(length))));
  }
  Id numbers(const Array<Rational>& values) {
    return add({wide_numbers(values), width_of(values.shape)});
  }
  Id map(real::WideOperation operation, Id x) { return map(operation, x, x); }
  Id map(real::WideOperation operation, Id a, Id b) {
    const int64_t width = std::max(program_.nodes[a].width, program_.nodes[b].width);
    const Fuser fuser(program_.nodes);
    if (const auto fused = fuser.fuse(operation, a, b)) return add({*fused, width});
    if (const auto fused = fuser.fuse(operation, b, a)) return add({*fused, width});
    return add({Computed{operation, a, b, width}, width});
  }
  Id add(RowProgram::Node node) {
    program_.nodes.push_back(std::move(node));
    return static_cast<Id>(program_.nodes.size()) - 1;
  }

  const plan::Plan& plan_;
  const std::vector<Operand>& constants_;
  WeightProducts& products_;
  const Carried& carried_;
  std::vector<Id> ids_;  // By slot.
  RowProgram program_;
};

}  // namespace

bool works_on_rows(const plan::Step& step, const std::vector<Operand>& constants) {
  if (step.domain != plan::Domain::Enclosure || width_of(step.shape) > kLongestRow) return false;
  const auto is_last = [&](const std::vector<int>& axes) {
    return axes.size() == 1 && axes[0] + 1 == std::ssize(step.shape);
  };
  const Overloaded test{[](const op::Affine&) { return true; },
                        [](const op::Sum&) { return true; },
                        [](const op::Unary& op) {
                          return op.kind == op::Unary::Sqrt || op.kind == op::Unary::Reciprocal;
                        },
                        [&](const op::Binary& op) {
                          using Binary = op::Binary;
                          if (op.kind == Binary::Pow) return exponent_of(step, constants) == 2;
                          return op.kind == Binary::Add || op.kind == Binary::Sub ||
                                 op.kind == Binary::Mul || op.kind == Binary::Div;
                        },
                        [&](const op::Reduce& op) {
                          return (op.kind == op::Reduce::Sum || op.kind == op::Reduce::Mean) &&
                                 is_last(op.axes);
                        },
                        [&](const op::Normalize& op) { return is_last(op.axes); },
                        [](const auto&) { return false; }};
  return std::visit(test, std::get<plan::Apply>(step.action).op);
}

RowProgram write_row_program(const plan::Plan& plan, Slot result,
                             const std::vector<Operand>& constants, WeightProducts& products,
                             const Carried& carried) {
  return Builder(plan, constants, products, carried).build(result);
}

}  // namespace exactq::engine::general
