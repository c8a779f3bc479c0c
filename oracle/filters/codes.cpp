#include "oracle/filters/codes.hpp"

#include <ranges>

#include "oracle/filters/copy.hpp"
#include "oracle/indexing/lanes.hpp"

namespace exactq::oracle {
namespace {

template <class Code>
void centre(std::span<const Code> codes, Parameters& parameters, std::span<int16_t> centred) {
  const int64_t run = parameters.has_one_zero_point() ? std::ssize(codes) : parameters.run_length();
  for (int64_t start = 0; start < std::ssize(codes); start += run) {
    const auto zero_point = static_cast<int>(parameters.of(start).zero_point);
    std::ranges::transform(codes.subspan(start, run), &centred[start],
                           [=](Code code) { return static_cast<int16_t>(code - zero_point); });
  }
}

}  // namespace

bool only_rearranges(const Site& site) {
  if (!site.as<op::Reshape>() && !site.as<op::Move>()) return false;
  return site.input_count() == 1 || (!site.input(1).real && site.tensor(1).real_at(0) == 0);
}

std::unique_ptr<Codes> Codes::of(const Site& site, int operand) {
  std::vector<Site> moves;
  for (const Value* value = &site.input(operand); value->real;) {
    const Site producer{site.graph, site.tensors, site.graph.nodes[value->producer]};
    if (producer.as<op::Dequantize>()) {
      const DataType type = producer.input(0).type;
      if (is_float(type) || bit_width(type) > 16 || bit_width(producer.input(1).type) > 32) break;
      return std::make_unique<Codes>(producer, site.shape(operand), std::move(moves));
    }
    if (!only_rearranges(producer)) break;
    if (producer.as<op::Move>()) moves.push_back(producer);
    value = &producer.input(0);
  }
  return nullptr;
}

Codes::Codes(const Site& dequantize, const Shape& shape, std::vector<Site> moves)
    : dequantize_(dequantize),
      shape_(shape),
      moves_(std::move(moves)),
      codes_(dequantize.tensor(0)),
      parameters_(dequantize, dequantize.as<op::Dequantize>()->granularity) {}

bool Codes::scale_is_constant_along(const std::vector<int>& axes) {
  if (has_one_scale()) return true;
  const op::Granularity granularity = dequantize_.as<op::Dequantize>()->granularity;
  if (granularity.block_size == 0 && moves_.empty() && shape_ == dequantize_.shape(0) &&
      std::ranges::count(axes, granularity.axis) == 0) {
    return true;
  }
  const Lanes lanes(shape_, axes);
  bool is_constant = true;
  for (int64_t lane = 0; is_constant && lane * lanes.length() < element_count(shape_); ++lane) {
    const double scale = at(lanes.start_of(lane)).scale;
    lanes.for_each(lane, [&](int64_t index) { is_constant &= at(index).scale == scale; });
  }
  return is_constant;
}

Tensor Codes::centred() {
  const Tensor& codes = dequantize_.tensor(0);
  Tensor result(DataType::Int16, codes.shape());
  if (is_signed(codes.type())) {
    centre(codes.elements<int8_t>(), parameters_, result.elements<int16_t>());
  } else {
    centre(codes.elements<uint8_t>(), parameters_, result.elements<int16_t>());
  }
  for (const Site& move : moves_ | std::views::reverse) {
    result = moved(*move.as<op::Move>(), result, nullptr, move.output().shape);
  }
  return result;
}

}  // namespace exactq::oracle
