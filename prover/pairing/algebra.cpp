#include "prover/pairing/algebra.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "prover/pairing/exact_rounding.hpp"

namespace exactq::prover::pairing {
namespace {

constexpr int64_t kMostRationals = 1024;
constexpr size_t kMostDenominatorBits = 1200;
constexpr int64_t kLargestTerm = int64_t{1} << 61;

std::optional<Bounds> bounds_of(const Tensor& tensor) {
  return with_storage_type(tensor.type(), [&](auto zero) -> std::optional<Bounds> {
    if (is_integer(tensor.type())) {
      const auto [low, high] = std::ranges::minmax(tensor.elements<decltype(zero)>());
      const Range range{static_cast<int64_t>(low), static_cast<int64_t>(high)};
      if (tensor.type() == DataType::UInt64 && range.high < 0) return std::nullopt;
      return Bounds::of(range);
    }
    const std::vector<double> values = tensor.reals();
    if (!std::ranges::all_of(values, [](double x) { return std::isfinite(x); }))
      return std::nullopt;
    return Bounds{Exacts(std::ranges::min(values)), Exacts(std::ranges::max(values))};
  });
}

// A uint64 that has bounds is an int64.
Exacts finite_values(const Tensor& tensor) {
  return exact_values(
      tensor.type() != DataType::UInt64
          ? tensor
          : Tensor::of_integers(DataType::Int64, tensor.shape(), tensor.integers()));
}

// Calls visit(i, value) with the whole number that broadcasting puts at each element.
void for_each_broadcast(const Exacts& values, const Shape& shape, auto visit) {
  std::vector<int64_t> whole;
  for (const Rational& value : values.values) whole.push_back(value.get_num().get_si());
  const int64_t count = element_count(shape);
  if (values.is_scalar()) {
    for (int64_t i = 0; i < count; ++i) visit(i, whole[0]);
    return;
  }
  const Order order = broadcast_order(values.shape, shape);
  for (int64_t i = 0; i < count; ++i) visit(i, whole[order[i]]);
}

size_t hash_of_root(const Atom& atom) {
  if (const auto* leaf = atom.as<atom::Leaf>()) return leaf->number;
  if (const auto* constant = atom.as<atom::Constant>()) {
    const std::span<const std::byte> bytes = constant->value.bytes();
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  return atom.operands.empty()
             ? 0
             : std::hash<double>()(atom.operands[0].sum.constant.values[0].get_d());
}

}  // namespace

Sum normalized(Sum sum) {
  std::erase_if(sum.terms, [](const auto& term) { return is_all(term.second, 0); });
  std::ranges::sort(sum.terms, {}, [](const auto& term) { return term.first; });
  for (auto& [slot, coefficient] : sum.terms) coefficient = compacted(std::move(coefficient));
  sum.constant = compacted(std::move(sum.constant));
  return sum;
}

bool is_same(const Sum& a, const Sum& b) {
  const auto same_values = [](const Exacts& x, const Exacts& y) {
    const size_t rank = std::max(x.shape.size(), y.shape.size());
    return with_rank(x.shape, rank) == with_rank(y.shape, rank) && x.values == y.values;
  };
  return std::ranges::equal(a.terms, b.terms,
                            [&](const auto& x, const auto& y) {
                              return x.first == y.first && same_values(x.second, y.second);
                            }) &&
         same_values(a.constant, b.constant);
}

void include_channels(const Sum& sum, Shape& channels) {
  channels = broadcast(channels, sum.constant.shape).value();
  for (const auto& term : sum.terms) channels = broadcast(channels, term.second.shape).value();
}

void include_channels(const Bounds& bounds, Shape& channels) {
  channels = broadcast(broadcast(channels, bounds.low.shape).value(), bounds.high.shape).value();
}

template <class Visit>
void Algebra::for_each_list(const Atom& atom, Visit visit) {
  std::set<Slot> read;
  for (const Term& operand : atom.operands) {
    for (const auto& term : operand.sum.terms) read.insert(term.first);
  }
  if (read.empty()) visit(roots_[hash_of_root(atom)]);
  for (const Slot slot : read) visit(readers_[slot]);
}

Sum Algebra::add(Atom atom) {
  if (atom.as<atom::Leaf>() == nullptr && atom.bounds &&
      is_all(atom.bounds->high + atom.bounds->low * Exacts(-1), 0))
    return normalized(Sum::fixed(atom.bounds->low));
  for (Term& operand : atom.operands) operand.sum = normalized(std::move(operand.sum));
  const std::vector<Slot>* fewest = nullptr;
  for_each_list(atom, [&](const std::vector<Slot>& list) {
    if (fewest == nullptr || list.size() < fewest->size()) fewest = &list;
  });
  const auto found = std::ranges::find_if(*fewest, [&](Slot slot) {
    const Atom& known = atoms_[slot];
    return known.action.index() == atom.action.index() && known.shape == atom.shape &&
           std::ranges::equal(known.operands, atom.operands,
                              [](const Term& a, const Term& b) { return is_same(a, b); }) &&
           known.action == atom.action;
  });
  if (found != fewest->end()) return Sum::of(*found);
  for_each_list(atom, [&](std::vector<Slot>& list) { list.push_back(size()); });
  if (const auto* applied = atom.as<atom::Applied>(); applied && is_any_of<op::MatMul>(applied->op))
    matmul_shapes_[atom.operands[1].shape].insert(atom.shape);
  atoms_.push_back(std::move(atom));
  readers_.emplace_back();
  return Sum::of(size() - 1);
}

void Algebra::add_atoms_below(const Sum& sum, std::set<Slot>& atoms) const {
  for (const auto& term : sum.terms) {
    if (!atoms.insert(term.first).second) continue;
    for (const Term& operand : atoms_[term.first].operands) add_atoms_below(operand.sum, atoms);
  }
}

std::set<Shape> Algebra::matmul_shapes(const Shape& right) const {
  return matmul_shapes_.contains(right) ? matmul_shapes_.at(right) : std::set<Shape>();
}

std::optional<Sum> Algebra::if_known(const std::function<Sum()>& attempt) {
  const Slot known = size();
  const Sum sum = normalized(attempt());
  for (; size() > known; atoms_.pop_back())
    for_each_list(atoms_.back(), [](std::vector<Slot>& list) { list.pop_back(); });
  readers_.resize(known);
  return sum.terms.empty() || sum.terms.back().first < known ? std::optional(sum) : std::nullopt;
}

Term Algebra::constant(const Tensor& value) {
  if (value.size() == 0) return {{}, value.shape()};
  std::optional<Bounds> bounds = bounds_of(value);
  if (bounds && value.size() <= kMostRationals)
    return {Sum::fixed(finite_values(value)), value.shape()};
  return {
      add({atom::Constant{value}, {}, value.shape(), std::move(bounds), is_integer(value.type())}),
      value.shape()};
}

bool Algebra::is_constant(const Sum& sum) const {
  return std::ranges::all_of(sum.terms, [&](const auto& term) {
    return atoms_[term.first].template as<atom::Constant>() != nullptr;
  });
}

Sum Algebra::expanded(const Sum& sum) const {
  Sum result = Sum::fixed(sum.constant);
  for (const auto& [slot, coefficient] : sum.terms) {
    const auto* constant = atoms_[slot].as<atom::Constant>();
    if (constant != nullptr && atoms_[slot].bounds) {
      result.constant = result.constant + finite_values(constant->value) * coefficient;
    } else {
      result.add(slot, coefficient);
    }
  }
  return normalized(std::move(result));
}

std::optional<Tensor> Algebra::integers_of(const Term& term) const {
  if (!is_constant(term.sum)) return std::nullopt;
  const Sum sum = is_whole(term.sum) && term.sum.terms.size() <= 1 ? term.sum : expanded(term.sum);
  const Range easy{-kLargestTerm, kLargestTerm};
  const std::optional<Bounds> all = bounds(sum);
  if (!all || !is_whole(sum) || !all->is_within(easy) ||
      !Bounds{sum.constant, sum.constant}.is_within(easy)) {
    return std::nullopt;
  }
  std::vector<int64_t> values(element_count(term.shape));
  for (const auto& [slot, coefficient] : sum.terms) {
    values = atoms_[slot].as<atom::Constant>()->value.integers();
    for_each_broadcast(coefficient, term.shape, [&](int64_t i, int64_t by) { values[i] *= by; });
  }
  for_each_broadcast(sum.constant, term.shape, [&](int64_t i, int64_t by) { values[i] += by; });
  // The type follows from the values alone, so that equal values make equal tensors.
  const bool is_narrow =
      std::ranges::all_of(values, [](int64_t value) { return std::in_range<int16_t>(value); });
  return Tensor::of_integers(is_narrow ? DataType::Int16 : DataType::Int64, term.shape, values);
}

const Atom* Algebra::sole_atom(const Sum& sum) const {
  const bool is_sole =
      sum.terms.size() == 1 && is_all(sum.terms[0].second, 1) && sum.constant.is_scalar();
  return is_sole ? &atoms_[sum.terms[0].first] : nullptr;
}

bool Algebra::is_whole(const Sum& sum) const {
  return prover::is_whole(sum.constant) && std::ranges::all_of(sum.terms, [&](const auto& term) {
           return atoms_[term.first].is_whole && prover::is_whole(term.second);
         });
}

std::optional<Rational> Algebra::denominator(const Sum& sum) const {
  BigInt common = 1;
  const auto include = [&](const Exacts& values) {
    return std::ranges::all_of(values.values, [&](const Rational& value) {
      common = lcm(common, value.get_den());
      return mpz_sizeinbase(common.get_mpz_t(), 2) <= kMostDenominatorBits;
    });
  };
  for (const auto& [slot, coefficient] : sum.terms) {
    // A float is a whole number of its type's smallest.
    const auto* stored = atoms_[slot].as<atom::RoundedToFloat>();
    const bool fits =
        atoms_[slot].is_whole
            ? include(coefficient)
            : stored != nullptr &&
                  include(coefficient * Exacts(spacing_at(0, format_of(stored->type))));
    if (!fits) return std::nullopt;
  }
  return include(sum.constant) ? std::optional(Rational(common)) : std::nullopt;
}

std::optional<Bounds> Algebra::termwise_bounds(const Sum& sum) const {
  Shape channels;
  include_channels(sum, channels);
  for (const auto& term : sum.terms) {
    if (!atoms_[term.first].bounds) return std::nullopt;
    include_channels(*atoms_[term.first].bounds, channels);
  }
  const auto at = [&](const Exacts& values, int64_t channel) -> const Rational& {
    return values.shape == channels ? values.values[channel] : values.at(channel, channels);
  };
  Bounds total{{channels, {}}, {channels, {}}};
  const int64_t count = element_count(channels);
  total.low.values.reserve(count);
  total.high.values.reserve(count);
  Rational part;  // Outside the loops, so that its digits are allocated once.
  for (int64_t channel = 0; channel < count; ++channel) {
    Rational& low = total.low.values.emplace_back(at(sum.constant, channel));
    Rational& high = total.high.values.emplace_back(low);
    for (const auto& [slot, coefficient] : sum.terms) {
      const Rational& by = at(coefficient, channel);
      const Bounds& ends = *atoms_[slot].bounds;
      low += part = by * at(by > 0 ? ends.low : ends.high, channel);
      high += part = by * at(by > 0 ? ends.high : ends.low, channel);
    }
  }
  return total;
}

std::optional<Bounds> Algebra::bounds(const Sum& sum) const {
  std::optional<Bounds> plain = termwise_bounds(sum);
  if (!plain || sum.terms.size() < 2) return plain;
  // In a remainder, x - d * floor(x / d), the two terms cancel but for the floor's error.
  const auto& [slot, coefficient] =
      *std::ranges::max_element(sum.terms, {}, [](const auto& term) { return term.first; });
  const auto* rounded = atoms_[slot].as<atom::Rounded>();
  if (rounded == nullptr || rounded->mode != atom::Rounded::Down) return plain;
  const Sum& quotient = atoms_[slot].operands[0].sum;
  const std::optional<Rational> grains = denominator(quotient);
  if (!grains) return plain;
  const Exacts lost = coefficient * Exacts(1 / *grains - 1);
  const Bounds rest = bounds(normalized(sum + (quotient - Sum::of(slot)) * coefficient)).value();
  const auto at_most = [whole = is_whole(sum)](const Rational& known, const Rational& end,
                                               const Rational& error) {
    const Rational most = end + std::max<Rational>(error, 0);
    return std::min(known, whole ? Rational(round_to_integer(most, atom::Rounded::Down)) : most);
  };
  const auto at_least = [&](const Rational& known, const Rational& end, const Rational& error) {
    return Rational(-at_most(-known, -end, -error));
  };
  return Bounds{map_arrays<Rational>(at_least, plain->low, rest.low, lost),
                map_arrays<Rational>(at_most, plain->high, rest.high, lost)};
}

}  // namespace exactq::prover::pairing
