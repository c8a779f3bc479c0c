#include "graph/sizes/size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace exactq {

std::optional<std::string> size_name(const Port& port, size_t axis) {
  // What exporters write for a size that they know nothing of.
  constexpr std::array<std::string_view, 5> kNoNames{"", "?", "*", "-1", "None"};
  const Dimension size = port.shape ? (*port.shape)[axis] : Dimension("");
  const auto* name = std::get_if<std::string>(&size);
  if (name == nullptr) return std::nullopt;
  // A batch is not as long as a side, so a name on both is such a word too.
  const bool is_on_batch_and_more = port.shape && port.shape->size() > 2 &&
                                    port.shape->front() == size &&
                                    std::ranges::count(*port.shape, size) > 1;
  return is_on_batch_and_more || std::ranges::count(kNoNames, *name) != 0
             ? fmt::format("{}[{}]", port.name, axis)
             : *name;
}

}  // namespace exactq

namespace exactq::sizes {
namespace {

void multiply_unknowns(Size& size, const Size& factor, int sign) {
  for (const auto& [key, power] : factor.powers) {
    if ((size.powers[key] += sign * power) == 0) size.powers.erase(key);
  }
  size.may_be_negative |= factor.may_be_negative || factor.value < 0;
}

std::string spelling_of(const Size& size) {
  std::string text = fmt::format("({}", size.value);
  for (const auto& [key, power] : size.powers) text += fmt::format(" {}^{}", key, power);
  return text + ')';
}

}  // namespace

bool any_varies(const SizeList& sizes) { return std::ranges::any_of(sizes, &Size::varies); }

SizeList fixed(const Shape& shape) {
  SizeList sizes;
  for (const int64_t size : shape) sizes.push_back({size});
  return sizes;
}

Size unknown(std::string_view name, int64_t value) {
  return {value, {{std::hash<std::string>()(fmt::format("{}={}", name, value)), 1}}};
}

Size derived(std::string_view how, const SizeList& operands, int64_t value) {
  if (!any_varies(operands)) return {value};
  std::string name(how);
  for (const Size& operand : operands) name += spelling_of(operand);
  return unknown(name, value);
}

Size product(const SizeList& factors) {
  constexpr int kHighestPower = 64;
  Size result{1};
  bool is_plain = true;
  for (const Size& factor : factors) {
    is_plain &= !__builtin_mul_overflow(result.value, factor.value, &result.value);
    multiply_unknowns(result, factor, 1);
  }
  for (const auto& [key, power] : result.powers) is_plain &= std::abs(power) <= kHighestPower;
  // A value of zero implies no constant.
  if (is_plain && result.value != 0) return result.varies() ? result : Size{result.value};
  Size other = derived("product", factors, result.value);
  other.may_be_negative = other.varies() && result.may_be_negative;
  return other;
}

Size quotient(const Size& a, const Size& b) {
  if (a.value == 0 || b.value == 0) return derived("quotient", {a, b}, 0);
  Size result{a.value / b.value, a.powers};
  multiply_unknowns(result, b, -1);
  return result;
}

SizeList broadcast(SizeList a, SizeList b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), Size{1});
  for (size_t axis = 0; axis < a.size(); ++axis) {
    Size& x = a[axis];
    const Size& y = b[axis];
    if (x == y || y == Size{1} || (!x.varies() && x.value != 1)) continue;
    x = x == Size{1} || !y.varies()
            ? y
            : derived("broadcast", {x, y}, x.value == 1 ? y.value : x.value);
  }
  return a;
}

void Pins::require_equal(const Size& a, const Size& b) {
  if (a.value == 0) return;
  const Size ratio = quotient(a, b);
  if (ratio.powers.size() == 1) pinned_.insert(ratio.powers.begin()->first);
}

void Pins::apply(SizeList& sizes) const {
  for (Size& size : sizes) {
    std::erase_if(size.powers, [&](const auto& power) { return pinned_.contains(power.first); });
    size.may_be_negative &= size.varies();
  }
}

}  // namespace exactq::sizes
