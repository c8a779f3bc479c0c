#include "prover/pairing/tabulation.hpp"

#include "prover/pairing/circuit.hpp"
#include "prover/pairing/elementwise.hpp"

namespace exactq::prover::pairing {
namespace {

constexpr int64_t kMostEntries = 256;
constexpr Range kEasy{INT32_MIN, INT32_MAX};

// Of a circuit with one variable, as that goes through `range`.
std::vector<int64_t> values_of(Circuit& circuit, Range range) {
  std::vector<int64_t> values;
  for (int64_t x = range.low; x <= range.high; ++x) {
    circuit.gates[0].value = {x, x};
    circuit.evaluate();
    const Circuit::Line& result = circuit.difference;
    values.push_back(BigInt(result.numerator.low / result.denominator).get_si());
  }
  return values;
}

Sum as_table(Algebra& algebra, const Term& term) {
  Circuit circuit(algebra, {}, term.sum);
  if (circuit.variables != 1 || circuit.gates.size() == 1 || element_count(circuit.channels()) != 1)
    return term.sum;
  const Slot variable = circuit.gates[0].slot;
  if (!algebra[variable].bounds->is_within(kEasy)) return term.sum;
  circuit.select(0);
  const Range range{circuit.gates[0].value.low.get_si(), circuit.gates[0].value.high.get_si()};
  if (range.high - range.low >= kMostEntries) return term.sum;

  std::vector<int64_t> values = values_of(circuit, range);
  const Sum first = number(values.front());
  const int64_t slope = values.size() > 1 ? values[1] - values[0] : 0;
  bool is_line = true;
  for (int64_t i = std::ssize(values); i-- > 0;) {
    values[i] -= values.front();
    is_line = is_line && values[i] == i * slope;
  }
  const Sum index = normalized(Sum::of(variable) - number(range.low));
  if (is_line) return first + index * Exacts(slope);
  const Tensor entries = Tensor::of_integers(DataType::Int64, {std::ssize(values)}, values);
  return first + Elementwise(algebra, term.shape).looked_up(entries, index).value();
}

}  // namespace

Sum tabulated(Algebra& algebra, const Term& term) {
  const bool is_plain = std::ranges::all_of(
      term.sum.terms, [&](const auto& each) { return algebra[each.first].operands.empty(); });
  if (is_plain || !algebra.is_whole(term.sum) || !algebra.bounds(term.sum).value().is_within(kEasy))
    return term.sum;
  try {
    return as_table(algebra, term);
  } catch (const Unproved&) {
    return term.sum;
  }
}

}  // namespace exactq::prover::pairing
