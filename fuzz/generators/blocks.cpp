// The building blocks of image networks, at sizes that fill an engine's tiles and with the chains
// of regions that it may fuse.
#include <cmath>

#include "fuzz/generators/bias.hpp"
#include "fuzz/generators/families.hpp"
#include "fuzz/generators/operands.hpp"

namespace exactq::fuzz {
namespace {

class BlockWriter {
 public:
  explicit BlockWriter(Draft& draft)
      : draft_(draft), choose_(draft.choose), codes_(strict_bytes(choose_)) {}

  Flow write() {
    const Shape shape{choose_.one_in(6) ? 2 : 1, channels(), side(), side()};
    draft_.flows.push_back(new_input(draft_, shape, {-2, 2}, codes_));
    for (int64_t rest = choose_.one_in(4) ? 2 : 1; rest > 0; --rest) add_block();
    return draft_.flows.back();
  }

 private:
  int64_t channels() {
    return choose_.one_in(2) ? 8 * choose_.between(1, 12) + choose_.pick({0, 0, 0, 1, -1})
                             : choose_.between(1, choose_.pick({20, 100}));
  }
  int64_t side() { return choose_.between(1, choose_.pick({8, 8, 20})); }

  void add_block() {
    const Flow x = take(draft_);
    const bool is_residual = choose_.one_in(2);
    const int64_t stride = choose_.one_in(is_residual ? 6 : 2) ? 2 : 1;
    const int64_t outputs = is_residual && !choose_.one_in(4) ? x.shape[1] : channels();
    if (choose_.one_in(2)) {
      if (!choose_.one_in(4)) activate(convolve(x, channels(), 1, 1));
      const Flow expanded = take(draft_);
      const int64_t depth = expanded.shape[1];
      activate(convolve(expanded, depth, choose_.pick({3, 3, 3, 5}), stride, depth));
      close(convolve(take(draft_), outputs, 1, 1));
    } else {
      activate(convolve(x, outputs, choose_.pick({1, 3}), stride));
    }
    if (is_residual) add_shortcut(x, stride);
  }

  void add_shortcut(Flow x, int64_t stride) {
    const Flow y = take(draft_);
    if (x.shape != y.shape) {
      close(convolve(x, y.shape[1], 1, stride));
      x = take(draft_);
    }
    const Names terms = choose_.one_in(2) ? Names{x.name, y.name} : Names{y.name, x.name};
    activate(y.mapped(draft_.node("Add", terms), sum_of(x.extent, y.extent)));
  }

  Flow convolve(const Flow& x, int64_t outputs, int64_t size, int64_t stride, int64_t groups = 1) {
    const Shape shape{outputs, x.shape[1] / groups, size, size};
    const auto depth = static_cast<double>(shape[1] * size * size);
    const Wish wish{choose_.one_in(6) ? DataType::UInt8 : DataType::Int8, 0, true};
    const Flow weights = dequantize(
        draft_, new_codes(draft_, shape, Extent::around(0, 1.2 / std::sqrt(depth)), wish));
    const Product product{x, weights, 0, sum_of_products(x.extent, weights.extent, depth)};
    Names inputs{x.name, weights.name};
    if (!choose_.one_in(6)) inputs.push_back(new_bias(draft_, product, outputs).name);
    const Attributes attributes{
        {"group", groups}, {"strides", Integers(2, stride)}, {"pads", Integers(4, size / 2)}};
    return {draft_.node("Conv", std::move(inputs), attributes),
            {x.shape[0], outputs, (x.shape[2] - 1) / stride + 1, (x.shape[3] - 1) / stride + 1},
            product.extent,
            x.quantization};
  }

  // Nothing, a clamp in the same region, or a function in a region of its own.
  void activate(const Flow& x) {
    if (choose_.one_in(3)) return close(x);
    if (!choose_.one_in(3)) {
      draft_.flows.push_back(x);
      return close(choose_.pick({add_relu, add_clip})(draft_));
    }
    close(x);
    close(choose_.pick({add_leaky_relu, add_function, add_gate, add_relu})(draft_));
  }

  void close(const Flow& x) {
    draft_.flows.push_back(
        quantize(draft_, x, choose_quantization(draft_, x.shape, x.extent, codes_)));
    if (choose_.one_in(24)) draft_.output(draft_.flows.back());
  }

  Draft& draft_;
  Choices& choose_;
  const Wish codes_;
};

}  // namespace

Flow add_image_blocks(Draft& draft) { return BlockWriter(draft).write(); }

}  // namespace exactq::fuzz
