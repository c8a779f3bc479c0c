#include "engine/general/wide_rows.hpp"

#include "engine/general/steps.hpp"
#include "engine/parallel.hpp"

namespace exactq::engine::general {
namespace {

using plan::Slot;
using Id = RowProgram::Id;

constexpr int kDeep = 2;  // Normalizations in a row.
constexpr double kZero = 0;
constexpr double kOne = 1;
constexpr real::Values<double> kZeros{&kZero, true};

// One that is written out in elementary operators is known by its square root.
bool normalizes(const plan::Step& step) {
  return applied<op::Normalize>(step) != nullptr || applies<op::Unary>(step, op::Unary::Sqrt);
}

struct Depth {
  Slot slot = 0;
  int normalizations = 0;
};

// The last step that is deep; else the last behind a normalization or a carried value.
Depth deepest_step(const plan::Plan& plan, const std::vector<Operand>& constants,
                   const Carried& carried) {
  Depth found;
  std::vector<int> depths(plan.steps.size());
  for (Slot slot = 0; slot < std::ssize(plan.steps); ++slot) {
    const plan::Step& step = plan.steps[slot];
    if (element_count(step.shape) == 0) return {};
    if (!works_on_rows(step, constants)) continue;
    int& depth = depths[slot];
    for (const Slot operand : step.operands) depth = std::max(depth, depths[operand]);
    depth = std::min(depth + (normalizes(step) ? 1 : 0), kDeep);
    if (carried.contains(step.encloses)) depth = std::max(depth, 1);
    if (depth >= std::max(found.normalizations, 1)) found = {slot, depth};
  }
  return found;
}

// Each row has a cost of its own, which many short ones do not repay.
bool has_long_or_few_rows(const Shape& shape) {
  return width_of(shape) >= 32 || element_count(shape) <= 64 * width_of(shape);
}

}  // namespace

// One run: the readers of its sources, and what it leaves for later plans.
class WideRows::Pass {
 public:
  explicit Pass(const WideRows& rows)
      : rows_(rows),
        program_(rows.program_),
        resources_(*rows.resources_),
        width_(width_of(rows.shape_)),
        readers_(program_.nodes.size()) {}

  // Calls finish(first element, the result's row), which may fail.
  template <class Finish>
  bool run(const std::vector<Enclosure>& inputs, const Finish& finish) {
    if (!open_sources(inputs)) return false;
    constexpr int64_t kOperationsPerValue = 2;
    const auto compute = [&](int64_t begin, int64_t end) {
      const Scratch<double> scratch(room_);
      std::vector<real::WideValues> values(readers_.size());
      for (int64_t row = begin; row < end; ++row) {
        if (!compute_row(row, row == begin ? used_ : varying_, scratch.get(), values) ||
            !finish(row * width_, values[program_.result]))
          return false;
        for (size_t i = 0; i < kept_.size(); ++i) {
          copy_wide(values[program_.kept[i].node], wide_buffer(kept_[i], row * width_), width_);
        }
      }
      return true;
    };
    if (!for_ranges(element_count(rows_.shape_) / width_, room_ * kOperationsPerValue, compute))
      return false;
    for (size_t i = 0; i < kept_.size(); ++i)
      rows_.carried_->put(program_.kept[i].value, std::move(kept_[i]));
    return true;
  }

 private:
  struct Placed {
    Id node;
    int64_t place;  // In the scratch.
  };

  static int64_t padded(int64_t width) { return round_up(width, real::kMaxLanes); }

  // A kept value takes the memory of a source, each of whose rows is read before it is written.
  bool open_sources(const std::vector<Enclosure>& inputs) {
    int64_t widest = 0;
    for (size_t i = 0; i < readers_.size(); ++i) {
      const RowProgram::Node& node = program_.nodes[i];
      if (!node.is_used) continue;
      if (!open_source(node, inputs, readers_[i])) return false;
      used_.push_back({static_cast<Id>(i), room_});
      const auto has_one_row = [&](const Reader<double>& reader) {
        return reader.repeats_every(node.width);
      };
      if (readers_[i].empty() || !std::ranges::all_of(readers_[i], has_one_row))
        varying_.push_back(used_.back());
      room_ += 3 * padded(node.width);
      widest = std::max(widest, node.width);
    }
    spare_ = room_;
    room_ += 3 * (widest + real::kMaxLanes);
    for (const WideTensor& source : sources_) {
      if (kept_.size() < program_.kept.size() && source.head.codes.shape() == rows_.shape_)
        kept_.push_back(source);
    }
    while (kept_.size() < program_.kept.size())
      kept_.push_back(allocate_wide(rows_.shape_, resources_));
    return true;
  }

  bool open_source(const RowProgram::Node& node, const std::vector<Enclosure>& inputs,
                   std::vector<Reader<double>>& readers) {
    Shape shape = rows_.shape_;
    if (!shape.empty()) shape.back() = node.width;
    const auto read = [&](const auto&... parts) {
      (readers.emplace_back(parts, shape, resources_.kernels), ...);
      return true;
    };
    const auto read_wide = [&](const WideTensor& x) { return read(x.head, x.tail, x.radius); };
    const Overloaded open{[&](RowProgram::Input input) {
                            const Enclosure& x = inputs[input.index];
                            return is_exact(x) ? read(x.low) : read(x.low, x.high);
                          },
                          [&](const RowProgram::Product& source) {
                            std::optional<WideTensor> x =
                                source.product->multiply(inputs[source.left.index].low);
                            return x && read_wide(sources_.emplace_back(*std::move(x)));
                          },
                          [&](ValueId value) {
                            return read_wide(sources_.emplace_back(rows_.carried_->take(value)));
                          },
                          read_wide,
                          [](const RowProgram::Computed&) { return true; },
                          [](const RowProgram::Normalization&) { return true; }};
    return std::visit(open, node.source);
  }

  bool compute_row(int64_t row, const std::vector<Placed>& nodes, double* scratch,
                   std::vector<real::WideValues>& values) {
    for (const auto [id, place] : nodes) {
      const RowProgram::Node& node = program_.nodes[id];
      const int64_t room = padded(node.width);
      real::WideBuffer out{scratch + place, scratch + place + room, scratch + place + 2 * room};
      if (id == program_.result && kept_.size() == 1 && program_.kept[0].node == id &&
          node.width == width_ && std::holds_alternative<RowProgram::Normalization>(node.source)) {
        out = wide_buffer(kept_[0], row * width_);
      }
      values[id] = {{out.head}, {out.tail}, {out.radius}};
      if (const auto* computed = std::get_if<RowProgram::Computed>(&node.source)) {
        resources_.kernels.wide.compute(computed->operation, values[computed->left],
                                        values[computed->right], out, computed->count);
      } else if (const auto* fused = std::get_if<RowProgram::Normalization>(&node.source)) {
        normalize(*fused, values, node.width, scratch + spare_, out);
      } else if (!read_row(readers_[id], row, node.width, out, values[id])) {
        return false;
      }
      auto& [head, tail, radius] = values[id];
      if (node.width == 1) head.repeats = tail.repeats = radius.repeats = true;
    }
    return true;
  }

  void normalize(const RowProgram::Normalization& fused,
                 const std::vector<real::WideValues>& values, int64_t width, double* scratch,
                 real::WideBuffer out) const {
    const auto row = [&](Id id) {
      return id == RowProgram::kAbsent ? real::WideValues{kZeros, kZeros, kZeros} : values[id];
    };
    const auto number = [&](Id id) {
      const real::WideValues x = row(id);
      return real::Wide<double>{*x.head.data, *x.tail.data, *x.radius.data};
    };
    resources_.kernels.wide.normalize(
        {row(fused.first), row(fused.second), number(fused.mean_factor),
         number(fused.variance_factor), number(fused.epsilon),
         fused.gain == RowProgram::kAbsent ? real::Values<double>{&kOne, true}
                                           : values[fused.gain].head,
         row(fused.bias).head, width, scratch, out});
  }

  // The parts are an exact value, the two ends of an interval, or those of a Wide number.
  bool read_row(const std::vector<Reader<double>>& parts, int64_t row, int64_t width,
                real::WideBuffer out, real::WideValues& x) const {
    const auto part = [&](size_t index, double* buffer) {
      return index < parts.size() ? parts[index].read(row * width, width, buffer) : kZeros;
    };
    x = {part(0, out.head), part(1, out.tail), part(2, out.radius)};
    if (parts.size() != 2) return true;
    const real::Intervals ends{x.head, x.tail};
    x = {{out.head}, x.radius, {out.tail}};
    return resources_.kernels.intervals.split(ends, {out.head, out.tail, out.radius}, width);
  }

  const WideRows& rows_;
  const RowProgram& program_;
  const Resources& resources_;
  int64_t width_;
  std::vector<std::vector<Reader<double>>> readers_;  // By node.
  std::vector<WideTensor> sources_;                   // Those that nothing else holds.
  std::vector<WideTensor> kept_;
  std::vector<Placed> used_;
  std::vector<Placed> varying_;  // From row to row.
  int64_t spare_ = 0;            // A normalization's own part of the scratch.
  int64_t room_ = 0;
};

std::optional<WideRows> WideRows::match(const plan::Plan& plan,
                                        const std::vector<Operand>& constants,
                                        WeightProducts& products, Carried& carried,
                                        const Resources& resources) {
  const Depth depth = deepest_step(plan, constants, carried);
  if (depth.normalizations == 0) return std::nullopt;
  WideRows rows;
  rows.resources_ = &resources;
  rows.carried_ = &carried;
  rows.result_ = depth.slot;
  rows.shape_ = plan.steps[depth.slot].shape;
  rows.program_ = write_row_program(plan, depth.slot, constants, products, carried);
  rows.is_essential_ = depth.normalizations == kDeep || rows.program_.uses<ValueId>();
  const bool is_quicker =
      rows.program_.uses<RowProgram::Normalization>() && has_long_or_few_rows(rows.shape_);
  return rows.is_essential_ || is_quicker ? std::optional(std::move(rows)) : std::nullopt;
}

std::optional<Enclosure> WideRows::enclose(const std::vector<Enclosure>& inputs) const {
  Enclosure result = allocate_enclosure(shape_, *resources_);
  const auto narrow = [&](int64_t first, const real::WideValues& x) {
    return resources_->kernels.wide.narrow(
        x, {doubles_of(result.low) + first, doubles_of(result.high) + first}, width_of(shape_));
  };
  return Pass(*this).run(inputs, narrow) ? std::optional(result) : std::nullopt;
}

std::optional<Estimator::Result> WideRows::round(const std::vector<Enclosure>& inputs) const {
  Tensor output = resources_->allocate(DataType::Float32, shape_);
  CloseCalls close_calls;
  const auto round = [&](int64_t first, const real::WideValues& x) {
    return resources_->kernels.rounded.wide(x, &output.elements<float>()[first], width_of(shape_),
                                            close_calls.from(first));
  };
  if (!Pass(*this).run(inputs, round)) return std::nullopt;
  return Estimator::Result{std::move(output), std::move(close_calls).ascending()};
}

}  // namespace exactq::engine::general
