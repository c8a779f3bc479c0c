#include "prover/pairing/execution.hpp"

#include "prover/pairing/elementwise.hpp"
#include "prover/pairing/executor.hpp"

namespace exactq::prover::pairing {
namespace {

template <class T>
Symbol parameter(const Array<T>& array, auto value_of) {
  return Symbol::of(map_arrays<Rational>(value_of, array));
}

// Throws Unproved at a step that it cannot express.
class PlanExecutor : Executor {
 public:
  PlanExecutor(Algebra& algebra, const plan::Plan& plan, const SymbolSource& input)
      : Executor(algebra), plan_(plan), input_(input) {}

  Symbol run() {
    Symbols results;
    for (const plan::Step& step : plan_.steps) {
      require(element_count(step.shape) > 0, "a tensor is empty");
      Symbols in;
      for (const Slot operand : step.operands) in.push_back(results[operand]);
      results.push_back(
          std::visit([&](const auto& action) { return take(action, in, step); }, step.action));
      require(has_bounds(results.back().term.sum), "an integer has no bounds");
    }
    return results.back();
  }

 private:
  Symbol take(const plan::Read& read, const Symbols&, const plan::Step&) {
    return input_(read.value);
  }

  Symbol take(const plan::Constant& constant, const Symbols&, const plan::Step&) {
    return Symbol::of(algebra_.constant(constant.value));
  }

  Symbol take(const plan::Shift& shift, const Symbols& in, const plan::Step& step) {
    return affine({{Exacts(1)}, map_arrays<Rational>(std::identity(), shift.amount)}, in,
                  step.shape);
  }

  Symbol take(const plan::Apply& apply, const Symbols& in, const plan::Step& step) {
    MaybeSymbol result = movement(apply.op, in, step.shape);
    if (!result) result = exact(apply.op, in, step.shape);
    require(result.has_value(), "a step has no term");
    return *result;
  }

  Symbol take(const plan::Requantize& requantize, const Symbols& in, const plan::Step& step) {
    using Channel = plan::Requantize::Channel;
    const Array<Channel>& channels = requantize.channels;
    op::Affine sum{{},
                   map_arrays<Rational>([](const Channel& each) { return each.offset; }, channels)};
    for (size_t i = 0; i < in.size(); ++i)
      sum.scales.push_back(
          map_arrays<Rational>([&](const Channel& each) { return each.scales[i]; }, channels));
    const auto [frame, sums] =
        aligned(algebra_,
                {affine(sum, in, step.shape),
                 parameter(channels, [](const Channel& each) { return each.zero_point; }),
                 parameter(channels, [](const Channel& each) { return each.clamp.low; }),
                 parameter(channels, [](const Channel& each) { return each.clamp.high; })},
                step.shape);
    Elementwise each(algebra_, frame.term.shape);
    return frame.with(each.clamped(each.rounded(sums[0], atom::Rounded::TiesToEven) + sums[1],
                                   sums[2].constant, sums[3].constant));
  }

  Symbol take(const plan::Table& table, const Symbols& in, const plan::Step& step) {
    const Shape& shape = table.entries.shape();
    const Shape strides = row_major_strides(shape);
    op::Affine index;
    index.offset.shape = Shape(shape.begin() + std::ssize(in), shape.end());
    index.offset.values.resize(element_count(index.offset.shape));
    int64_t first = 0;
    for (size_t i = 0; i < in.size(); ++i) {
      index.scales.emplace_back(strides[i]);
      first -= strides[i] * plan_.steps[step.operands[i]].range.low;
    }
    for (Rational& channel : index.offset.values) channel = first++;
    const Symbol place = affine(index, in, step.shape);
    const MaybeSum found =
        Elementwise(algebra_, place.term.shape).looked_up(table.entries, place.term.sum);
    require(found.has_value(), "an index has no bounds");
    return place.with(*found);
  }

  Symbol take(const plan::Staircase& staircase, const Symbols& in, const plan::Step& step) {
    atom::Stepped stepped;
    Exacts numbers(staircase.channels.shape, {});
    for (const auto& stairs : staircase.channels.values) {
      numbers.values.emplace_back(stepped.rows.size());
      atom::Stepped::Row& row = stepped.rows.emplace_back();
      for (const auto& stair : stairs) {
        row.starts.push_back(stair.start);
        row.levels.push_back(stair.value);
      }
    }
    const auto [frame, sums] = aligned(algebra_, {in[0], Symbol::of(numbers)}, step.shape);
    require(algebra_.is_whole(sums[0]), "a staircase is not on integers");
    const Shape& shape = frame.term.shape;
    return frame.with(algebra_.add({std::move(stepped),
                                    {{sums[0], shape}, {sums[1], shape}},
                                    shape,
                                    Bounds::of(step.range),
                                    true}));
  }

  Symbol take(const auto&, const Symbols&, const plan::Step&) {
    throw Unproved{"a step is not on integers"};
  }

  const plan::Plan& plan_;
  const SymbolSource& input_;
};

}  // namespace

std::optional<Symbol> execute_plan(Algebra& algebra, const plan::Plan& plan,
                                   const SymbolSource& input) {
  try {
    return PlanExecutor(algebra, plan, input).run();
  } catch (const Unproved&) {
    return std::nullopt;
  }
}

}  // namespace exactq::prover::pairing
