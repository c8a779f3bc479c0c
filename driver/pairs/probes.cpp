#include "driver/pairs/probes.hpp"

#include <cmath>
#include <numeric>

#include "driver/random.hpp"

namespace exactq {
namespace {

constexpr double kTermsAsCostlyAsAnElement = 16;

enum class Kind : uint8_t { Mixed, Any, NearMiddle, Ends, Low, High };

Kind kind_of(int attempt) { return static_cast<Kind>(attempt % Prober::kKinds); }

// Larger, and of either sign, so that the codes made of them reach their ends.
Tensor magnified(const Tensor& sample, int attempt) {
  const double factor = std::pow(-4, 1 + attempt / 2 % 3);
  std::vector<double> values = sample.reals();
  for (double& value : values) value = representable(value * factor, sample.type());
  return Tensor::of_reals(sample.type(), sample.shape(), values);
}

}  // namespace

double work_of(const Graph& graph, const std::vector<Region>& regions) {
  const auto size = [&](ValueId id) {
    return static_cast<double>(element_count(graph.values[id].shape));
  };
  double work = 1;
  for (const Region& region : regions) {
    for (const NodeId id : region.nodes) {
      const Node& node = graph.nodes[id];
      work += size(node.output);
      if (is_any_of<op::Conv, op::MatMul, op::Gemm>(node.op))
        work += std::sqrt(size(node.inputs[0]) * size(node.inputs[1]) * size(node.output)) /
                kTermsAsCostlyAsAnElement;
    }
  }
  return work;
}

Tensor Prober::codes(const Tensor& sample, Range range, int attempt) {
  const Kind kind = kind_of(attempt);
  std::vector<int64_t> values = sample.integers();
  const int bits = bit_width(sample.type());
  // Fewer sums saturate near the sample's mean.
  const int64_t middle =
      bits > 32 ? 0
                : std::reduce(values.begin(), values.end()) / std::max<int64_t>(sample.size(), 1);
  // After the first round, one operand may be low where another is high.
  const bool is_low = attempt < kKinds ? kind == Kind::Low : random()() % 2 == 0;
  const __uint128_t width =
      __uint128_t{1} + static_cast<__uint128_t>(__int128_t{range.high} - range.low);
  Random stream(random()());
  for (int64_t& value : values) {
    const uint64_t choice = stream.next();
    const int64_t end = choice % 2 == 0 ? range.low : range.high;
    auto any =
        static_cast<int64_t>(range.low + static_cast<__int128_t>(stream.next() * width >> 64));
    // Wide integers get every magnitude.
    if (bits > 16) any = std::clamp(any >> (choice >> 8) % bits, range.low, range.high);
    const int64_t rest = kind == Kind::NearMiddle ? middle : any;
    const bool takes_end = kind == Kind::Ends || (kind != Kind::Any && (choice & 6) == 0);
    value = kind >= Kind::Low ? (is_low ? range.low : range.high) : takes_end ? end : rest;
  }
  return Tensor::of_integers(sample.type(), sample.shape(), values);
}

Tensor Prober::input(ValueId value, const Tensor& sample, int attempt, int64_t most_huge) {
  const Kind kind = kind_of(attempt);
  if (is_integer(sample.type())) {
    // The sampler keeps an index in range.
    return kind == Kind::Any && bit_width(sample.type()) > 16
               ? sampler_.sample(value, Spread::Edges)
               : codes(sample, range_of(sample.type()), attempt);
  }
  if (kind == Kind::NearMiddle || kind == Kind::Low)
    return magnified(sampler_.sample(value, Spread::Typical), attempt);
  Tensor floats = sampler_.sample(value, Spread::Edges);
  if (kind == Kind::Any || most_huge == 0) return floats;
  const Tensor huge = sampler_.sample(value, kind == Kind::Ends ? Spread::Huge : Spread::Infinite);
  for (int64_t i = 0; i < floats.size(); i += floats.size() / most_huge + 1)
    floats.set_real(i, huge.real_at(i));
  return floats;
}

}  // namespace exactq
