#include "engine/general/elementwise.hpp"
#include "engine/general/general.hpp"
#include "engine/general/movement.hpp"
#include "engine/general/products.hpp"
#include "engine/general/quantize.hpp"
#include "engine/general/ranking.hpp"
#include "engine/general/reduce.hpp"

namespace exactq::engine::general {
namespace {

using Result = std::optional<Operand>;

struct Apply {
  const plan::Step& step;
  const Operator& any_op;
  const std::vector<Operand>& operands;
  const Resources& resources;
  const real::Kernels& kernels = resources.kernels;

  bool is_stored() const { return step.domain == plan::Domain::Stored; }

  Operand allocate(Shape shape) const {
    return is_stored() ? Operand{resources.allocate(step.type, std::move(shape))}
                       : allocate_integers(step.range, std::move(shape), resources);
  }

  // Runs compute(result), which tells whether there is one. Empty tensors are left to the host.
  template <class Compute>
  Result computed(Compute compute) const {
    Operand result = allocate(step.shape);
    const auto is_empty = [](const Operand& x) { return x.codes.size() == 0; };
    if (is_empty(result) || std::ranges::any_of(operands, is_empty) || !compute(result)) {
      return std::nullopt;
    }
    return result;
  }

  // How the result of a movement holds its values: as `x` does, if that is possible and `fits`.
  struct Coding {
    DataType type;
    int64_t zero_point;
  };
  Coding coding_like(const Operand& x, bool fits = true) const {
    if (fits && !is_stored()) return {x.codes.type(), x.zero_point};
    const Operand fresh = allocate({0});
    return {fresh.codes.type(), fresh.zero_point};
  }
  Tensor coded(const Operand& x, Coding coding) const {
    return recode(x, coding.type, coding.zero_point, kernels);
  }

  Result operator()(const op::Reshape&) const {
    const Coding coding = coding_like(operands[0]);
    return Operand{coded(operands[0], coding).reshaped(step.shape), coding.zero_point};
  }

  Result operator()(const op::Move& op) const {
    const Operand& x = operands[0];
    if (is_stored() || !has_fill(op)) {
      const Coding coding = coding_like(x);
      const Tensor fill = operands.size() > 1 ? coded(operands[1], coding) : Tensor();
      return Operand{move(op, coded(x, coding), fill, step.shape), coding.zero_point};
    }
    const int64_t fill =
        operands.size() > 1 ? operands[1].codes.integer_at(0) - operands[1].zero_point : 0;
    const int64_t code = fill + x.zero_point;
    const Coding coding = coding_like(x, range_of(x.codes.type()).contains({code, code}));
    const Tensor fill_code = Tensor::of_integers(coding.type, {}, {fill + coding.zero_point});
    return Operand{move(op, coded(x, coding), fill_code, step.shape), coding.zero_point};
  }

  Result operator()(const op::Concat& op) const {
    const auto is_coded_alike = [&](const Operand& x) {
      return x.codes.type() == operands[0].codes.type() && x.zero_point == operands[0].zero_point;
    };
    const Coding coding = coding_like(operands[0], std::ranges::all_of(operands, is_coded_alike));
    std::vector<Tensor> parts;
    parts.reserve(operands.size());
    for (const Operand& operand : operands) parts.push_back(coded(operand, coding));
    return Operand{concat(parts, op.axis, step.shape), coding.zero_point};
  }

  Result operator()(const op::Gather& op) const {
    const Coding coding = coding_like(operands[0]);
    const auto taken = gather(operands[0].codes, op.axis,
                              coded(operands[1], {DataType::Int64, 0}).integers(), step.shape);
    if (!taken) return std::nullopt;
    return Operand{coded({*taken, operands[0].zero_point}, coding), coding.zero_point};
  }

  template <class Op>
    requires std::is_same_v<Op, op::Conv> || std::is_same_v<Op, op::MatMul>
  Result operator()(const Op& op) const {
    return computed([&](Operand& result) {
      multiply(op, operands[0], operands[1], result, kernels);
      return true;
    });
  }

  Folding folding(real::Fold kind, int64_t terms) const {
    const double count = kind == real::Fold::Sum ? static_cast<double>(terms) : 1;
    return {kind, magnitude_bound(operands[0]) * count <= kFloatIntegers, kernels};
  }

  // Stores whole floats.
  bool store(const Tensor& values, Operand& result) const {
    with_storage_type(values.type(), [&]<class T>(T) {
      if constexpr (std::is_floating_point_v<T>) {
        Writer<T>(result, kernels).write(0, values.size(), values.elements<T>().data());
      }
    });
    return true;
  }

  Result operator()(const op::Reduce& op) const {
    using enum real::Fold;
    const real::Fold kind = op.kind == op::Reduce::Max   ? Max
                            : op.kind == op::Reduce::Min ? Min
                                                         : Sum;
    return computed([&](Operand& result) {
      const int64_t terms = operands[0].codes.size() / result.codes.size();
      return op.kind != op::Reduce::Mean &&
             store(reduce(operands[0], op.axes, folding(kind, terms)), result);
    });
  }

  Result operator()(const op::Pool& op) const {
    const Operand& x = operands[0];
    return computed([&](Operand& result) {
      if (op.kind == op::Pool::MaxIndex || op.kind == op::Pool::MaxIndexColumnMajor) {
        const auto indices = pool_indices(op, x, x, step.shape, kernels);
        if (indices) result = {indices->output};
        return indices.has_value();
      }
      if (op.kind != op::Pool::Max && op.kind != op::Pool::Sum) return false;
      int64_t terms = 1;
      for (size_t i = 0; i < op.window.size(); ++i) {
        terms *= std::min(op.window[i].size, x.codes.shape()[i + 2]);
      }
      const real::Fold kind = op.kind == op::Pool::Max ? real::Fold::Max : real::Fold::Sum;
      const auto values = pool(x, op.window, step.shape, folding(kind, terms));
      return values && store(*values, result);
    });
  }

  Result operator()(const op::TopK& op) const {
    const Operand& x = operands[0];
    return computed([&](Operand& result) {
      result = op.kind == op::TopK::Values
                   ? Operand{top_values(op, x, step.shape, kernels), x.zero_point}
                   : Operand{top_indices(op, x, x, step.shape, kernels).output};
      return true;
    });
  }

  Result operator()(const op::Quantize& op) const {
    return computed([&](Operand& result) { return quantize(op, operands, result, kernels); });
  }

  // The elementwise operators, and those that neither domain has.
  Result operator()(const auto&) const {
    const auto range = is_stored() ? std::nullopt : std::optional(step.range);
    return computed([&](Operand& result) {
      return apply_elementwise(any_op, operands, range, result, kernels);
    });
  }
};

}  // namespace

std::optional<Operand> apply(const plan::Step& step, const std::vector<Operand>& operands,
                             Workspace& workspace) {
  const Operator& op = std::get<plan::Apply>(step.action).op;
  return std::visit(Apply{step, op, operands, Resources(workspace)}, op);
}

}  // namespace exactq::engine::general
