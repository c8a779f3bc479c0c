#include "prover/movement.hpp"

#include "prover/bounds/bounds.hpp"

namespace exactq::prover {

Sum reshaped(const Site& site, const Sum& sum, const Shape& from, const Shape& to) {
  const Sum operand = site.operand(sum, from);
  Sum result = Sum::fixed(reshaped_values(operand.constant, from, to));
  for (const auto& [slot, scale] : operand.terms) {
    result.add(site.derivation.integer(op::Reshape{}, {slot}, to),
               reshaped_values(scale, from, to));
  }
  return result;
}

Sum moved(const Site& site, const Sum& sum, const op::Move& move, const Shape& from,
          const Shape& to) {
  Sum result = Sum::fixed(moved_values(sum.constant, move, from, to));
  for (const auto& [slot, scale] : sum.terms) {
    result.add(site.derivation.integer(move, {slot}, to), moved_coefficient(scale, move, from, to));
  }
  return result;
}

Sum derive(const op::Reshape&, const Site& site) {
  return reshaped(site, site.sum(0), site.input_shape(0), site.shape());
}

Sum derive(const op::Move& move, const Site& site) {
  const Shape& from = site.input_shape(0);
  Sum result = moved(site, site.operand(site.sum(0), from), move, from, site.shape());
  if (site.input_count() == 1 || site.derivation.same(site.sum(1), {})) return result;
  const Exacts filled = Exacts(1) + moved_values(Exacts(-1), move, from, site.shape());
  return result + site.sum(1) * filled;
}

Sum derive(const op::Gather& gather, const Site& site) {
  const Shape& from = site.input_shape(0);
  const auto gathered = [&](const Exacts& values) {
    Exacts result = constant_along(values, {gather.axis}, from.size());
    if (result.is_scalar()) return result;
    Shape shape(result.shape.begin(), result.shape.begin() + gather.axis);
    shape.resize(shape.size() + site.input_shape(1).size(), 1);
    shape.insert(shape.end(), result.shape.begin() + gather.axis + 1, result.shape.end());
    return Exacts(std::move(shape), std::move(result.values));
  };
  const Sum operand = site.operand(site.sum(0), from);
  const Slot indices = site.derivation.read(site.node.inputs[1]);
  Sum result = Sum::fixed(gathered(operand.constant));
  for (const auto& [slot, scale] : operand.terms) {
    result.add(site.derivation.integer(gather, {slot, indices}, site.shape()), gathered(scale));
  }
  return result;
}

}  // namespace exactq::prover
