#include "engine/general/wide_rows.hpp"

#include <cmath>
#include <numeric>

#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

using plan::Slot;
using enum real::WideOperation;

constexpr int kLeastNormalizations = 2;
constexpr int64_t kLongestRow = 1 << 15;  // Each thread holds one row of every node.

int64_t width_of(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

template <class Op>
const Op* applied(const plan::Step& step) {
  const auto* apply = std::get_if<plan::Apply>(&step.action);
  return apply == nullptr ? nullptr : std::get_if<Op>(&apply->op);
}

// Zero unless the exponent is one constant.
double exponent_of(const plan::Step& step, const std::vector<Operand>& constants) {
  const Operand& exponent = constants[step.operands[1]];
  if (!exponent.codes || exponent.codes.size() != 1) return 0;
  return exponent.codes.real_at(0) - static_cast<double>(exponent.zero_point);
}

// One that is written out in elementary operators is known by its square root.
bool normalizes(const plan::Step& step) {
  const auto* unary = applied<op::Unary>(step);
  return applied<op::Normalize>(step) != nullptr ||
         (unary != nullptr && unary->kind == op::Unary::Sqrt);
}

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

// The last step with enough normalizations in a row behind it.
std::optional<Slot> deep_step(const plan::Plan& plan, const std::vector<Operand>& constants) {
  if (std::ranges::count_if(plan.steps, normalizes) < kLeastNormalizations) return std::nullopt;
  std::optional<Slot> found;
  std::vector<int> depths(plan.steps.size());
  for (Slot slot = 0; slot < std::ssize(plan.steps); ++slot) {
    const plan::Step& step = plan.steps[slot];
    if (element_count(step.shape) == 0) return std::nullopt;
    if (!works_on_rows(step, constants)) continue;
    for (const Slot operand : step.operands) depths[slot] = std::max(depths[slot], depths[operand]);
    depths[slot] += normalizes(step) ? 1 : 0;
    if (depths[slot] >= kLeastNormalizations) found = slot;
  }
  return found;
}

WideTensor allocate(const Shape& shape) {
  const auto part = [&] { return Operand{Tensor(DataType::Float64, shape)}; };
  return {part(), part(), part()};
}

double* data_of(Operand& part) { return part.codes.elements<double>().data(); }

// The two doubles around what the head leaves are so close that their difference is exact.
WideTensor wide_numbers(const Array<Rational>& numbers) {
  Operand head = enclose(numbers).low;
  Array<Rational> rests = numbers;
  for (int64_t i = 0; i < head.codes.size(); ++i) {
    if (std::isfinite(data_of(head)[i])) rests.values[i] -= Rational(data_of(head)[i]);
  }
  Enclosure tail = enclose(rests);
  Operand radius{Tensor(DataType::Float64, numbers.shape)};
  for (int64_t i = 0; i < head.codes.size(); ++i) {
    data_of(radius)[i] = data_of(tail.high)[i] - data_of(tail.low)[i];
  }
  return {head, tail.low, radius};
}

}  // namespace

// Writes the steps behind the result in Wide operations.
class WideRows::Builder {
 public:
  Builder(WideRows& rows, const plan::Plan& plan, const std::vector<Operand>& constants)
      : rows_(rows), plan_(plan), constants_(constants), nodes_(plan.steps.size(), -1) {}

  void build() {
    std::vector<bool> is_read(plan_.steps.size());
    is_read[rows_.result_] = true;
    for (Slot slot = rows_.result_; slot >= 0; --slot) {
      if (!is_read[slot] || is_carried(slot) || !works_on_rows(step(slot), constants_)) continue;
      for (const Slot operand : step(slot).operands) is_read[operand] = true;
    }
    for (Slot slot = 0; slot <= rows_.result_; ++slot) {
      if (is_read[slot]) nodes_[slot] = node_for(slot);
    }
    rows_.result_node_ = nodes_[rows_.result_];
    find_wanted_slots();
  }

 private:
  const plan::Step& step(Slot slot) const { return plan_.steps[slot]; }
  bool is_carried(Slot slot) const { return rows_.carried_->contains(step(slot).encloses); }

  // A step that nothing uses is wanted all the same, since it may have no meaning.
  void find_wanted_slots() {
    std::vector<bool>& is_wanted = rows_.is_wanted_;
    is_wanted.assign(plan_.steps.size(), true);
    for (const plan::Step& user : plan_.steps) {
      for (const Slot operand : user.operands) is_wanted[operand] = false;
    }
    for (auto slot = static_cast<Slot>(plan_.steps.size()) - 1; slot >= 0; --slot) {
      if (!is_wanted[slot]) continue;
      for (const Slot operand : slot == rows_.result_ ? rows_.inputs_ : step(slot).operands) {
        is_wanted[operand] = true;
      }
    }
  }

  int node_for(Slot slot) {
    const plan::Step& here = step(slot);
    if (is_carried(slot)) return add({here.encloses, width_of(here.shape)});
    if (!works_on_rows(here, constants_)) {
      rows_.inputs_.push_back(slot);
      return add({Input{rows_.inputs_.size() - 1}, width_of(here.shape)});
    }
    std::vector<int> in;
    in.reserve(here.operands.size());
    for (const Slot operand : here.operands) in.push_back(nodes_[operand]);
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
                           [&](int a, int b) { return map(Add, a, b); });
  }

  int affine(const op::Affine& op, const std::vector<int>& in) {
    int total = numbers(op.offset);
    for (size_t i = 0; i < in.size(); ++i) {
      total = map(Add, total, map(Mul, in[i], numbers(op.scales[i])));
    }
    return total;
  }

  int binary(op::Binary::Kind kind, int a, int b) {
    if (kind == op::Binary::Pow) return map(Mul, a, a);
    if (kind == op::Binary::Div) return map(Mul, a, map(Reciprocal, b));
    return map(kind == op::Binary::Add ? Add : kind == op::Binary::Sub ? Sub : Mul, a, b);
  }

  int normalize(const op::Normalize& op, const std::vector<int>& in, int64_t length) {
    const int centered = map(Sub, in[0], mean(in[0], length));
    const int variance = mean(map(Mul, centered, centered), length);
    const int deviation = map(Sqrt, map(Add, variance, numbers(Array(Rational(op.epsilon)))));
    return map(Add, map(Mul, binary(op::Binary::Div, centered, deviation), in[1]), in[2]);
  }

  int sum(int x, int64_t length) { return add({Computed{Sum, x, x, length}, 1}); }
  int mean(int x, int64_t length) {
    return map(Mul, sum(x, length), numbers(Array<Rational>(1 / Rational(length))));
  }
  int numbers(const Array<Rational>& values) {
    return add({wide_numbers(values), width_of(values.shape)});
  }
  int map(real::WideOperation operation, int x) { return map(operation, x, x); }
  int map(real::WideOperation operation, int a, int b) {
    const int64_t width = std::max(rows_.nodes_[a].width, rows_.nodes_[b].width);
    return add({Computed{operation, a, b, width}, width});
  }
  int add(Node node) {
    rows_.nodes_.push_back(std::move(node));
    return static_cast<int>(rows_.nodes_.size()) - 1;
  }

  WideRows& rows_;
  const plan::Plan& plan_;
  const std::vector<Operand>& constants_;
  std::vector<int> nodes_;  // By slot.
};

// One run: the readers of its sources, and its results.
class WideRows::Pass {
 public:
  Pass(const WideRows& rows, const std::vector<Enclosure>& inputs)
      : rows_(rows),
        kernels_(*rows.kernels_),
        readers_(rows.nodes_.size()),
        wide(allocate(rows.shape_)),
        narrow{{Tensor(DataType::Float64, rows.shape_)}, {Tensor(DataType::Float64, rows.shape_)}} {
    for (size_t i = 0; i < readers_.size(); ++i) {
      const Node& node = rows.nodes_[i];
      Shape shape = rows.shape_;
      if (!shape.empty()) shape.back() = node.width;
      const auto read = [&](const auto&... parts) {
        (readers_[i].emplace_back(parts, shape, kernels_), ...);
      };
      const auto read_wide = [&](const WideTensor& x) { read(x.head, x.tail, x.radius); };
      const Overloaded open{[&](Input input) {
                              const Enclosure& x = inputs[input.index];
                              is_exact(x) ? read(x.low) : read(x.low, x.high);
                            },
                            [&](ValueId value) { read_wide(rows.carried_->at(value)); }, read_wide,
                            [](const Computed&) {}};
      std::visit(open, node.source);
      room_ += 3 * padded(node.width);
    }
  }

  bool run() {
    constexpr int64_t kOperationsPerValue = 2;
    const int64_t count = element_count(rows_.shape_) / width_of(rows_.shape_);
    return for_ranges(count, room_ * kOperationsPerValue, [&](int64_t begin, int64_t end) {
      const Scratch<double> scratch(room_);
      std::vector<real::WideValues> values(readers_.size());
      for (int64_t row = begin; row < end; ++row) {
        if (!compute_row(row, scratch.get(), values)) return false;
        if (!store_row(row, values[rows_.result_node_])) return false;
      }
      return true;
    });
  }

 private:
  static int64_t padded(int64_t width) { return (width + 7) / 8 * 8; }

  bool compute_row(int64_t row, double* scratch, std::vector<real::WideValues>& values) const {
    for (size_t i = 0; i < values.size(); ++i) {
      const Node& node = rows_.nodes_[i];
      const int64_t room = padded(node.width);
      const real::WideBuffer out{scratch, scratch + room, scratch + 2 * room};
      scratch += 3 * room;
      if (const auto* computed = std::get_if<Computed>(&node.source)) {
        kernels_.wide.compute(computed->operation, values[computed->left], values[computed->right],
                              out, computed->count);
        values[i] = {{out.head}, {out.tail}, {out.radius}};
      } else if (!read_row(readers_[i], row, node.width, out, values[i])) {
        return false;
      }
      auto& [head, tail, radius] = values[i];
      if (node.width == 1) head.repeats = tail.repeats = radius.repeats = true;
    }
    return true;
  }

  // The parts are an exact value, the two ends of an interval, or those of a Wide number.
  bool read_row(const std::vector<Reader<double>>& parts, int64_t row, int64_t width,
                real::WideBuffer out, real::WideValues& x) const {
    static constexpr double kZero = 0;
    const auto part = [&](size_t index, double* buffer) {
      return index < parts.size() ? parts[index].read(row * width, width, buffer)
                                  : real::Values<double>{&kZero, true};
    };
    x = {part(0, out.head), part(1, out.tail), part(2, out.radius)};
    if (parts.size() != 2) return true;
    const real::Intervals ends{x.head, x.tail};
    x = {{out.head}, x.radius, {out.tail}};
    return kernels_.intervals.split(ends, {out.head, out.tail, out.radius}, width);
  }

  bool store_row(int64_t row, const real::WideValues& x) {
    const int64_t width = width_of(rows_.shape_);
    const auto at = [&](Operand& part) { return data_of(part) + row * width; };
    const auto copy = [&](real::Values<double> from, Operand& to) {
      from.repeats ? std::fill_n(at(to), width, *from.data) : std::copy_n(from.data, width, at(to));
    };
    copy(x.head, wide.head);
    copy(x.tail, wide.tail);
    copy(x.radius, wide.radius);
    return kernels_.wide.narrow(x, {at(narrow.low), at(narrow.high)}, width);
  }

  const WideRows& rows_;
  const real::Kernels& kernels_;
  std::vector<std::vector<Reader<double>>> readers_;  // By node.
  int64_t room_ = 0;

 public:
  WideTensor wide;
  Enclosure narrow;
};

std::optional<WideRows> WideRows::match(const plan::Plan& plan,
                                        const std::vector<Operand>& constants, Carried& carried,
                                        const real::Kernels& kernels) {
  const std::optional<Slot> result = deep_step(plan, constants);
  if (!result) return std::nullopt;
  WideRows rows;
  rows.kernels_ = &kernels;
  rows.carried_ = &carried;
  rows.result_ = *result;
  rows.result_value_ = plan.steps[*result].encloses;
  rows.shape_ = plan.steps[*result].shape;
  Builder(rows, plan, constants).build();
  return rows;
}

std::optional<Enclosure> WideRows::run(const std::vector<Enclosure>& inputs) const {
  Pass pass(*this, inputs);
  if (!pass.run()) return std::nullopt;
  for (const Node& node : nodes_) {
    if (const auto* value = std::get_if<ValueId>(&node.source)) carried_->erase(*value);
  }
  if (result_value_ != kNone) (*carried_)[result_value_] = std::move(pass.wide);
  return std::move(pass.narrow);
}

}  // namespace exactq::engine::general
