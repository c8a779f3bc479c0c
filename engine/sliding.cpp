#include "engine/sliding.hpp"

#include "engine/parallel.hpp"

namespace exactq::engine {

std::optional<kernels::Band> band_of(const op::Conv& conv, const Dims& input, const Dims& output) {
  if (conv.transposed || conv.window.size() != 2) return std::nullopt;
  const op::WindowAxis& down = conv.window[0];
  const op::WindowAxis& across = conv.window[1];
  if (down.size != across.size || down.stride != across.stride ||
      (down.size != 3 && down.size != 5) || down.stride > 2 || down.dilation != 1 ||
      across.dilation != 1) {
    return std::nullopt;
  }
  return kernels::Band{.height = input[2],
                       .width = input[3],
                       .channels = input[1],
                       .size = down.size,
                       .stride = down.stride,
                       .top = -down.pad_begin,
                       .left = -across.pad_begin,
                       .down = output[2],
                       .across = output[3]};
}

void slide(const kernels::Kernels& kernels, const kernels::Band& image,
           const PackedWeights& weights, const View& source, const View& result,
           kernels::Sink sink) {
  const int64_t images = result.shape[0];
  const int threads =
      threads_for(0.005 * static_cast<double>(result.size() * image.size * image.size));
  // A band is read once for each block of channels, and should stay in the second-level cache.
  constexpr int64_t kCachedBytes = 400'000;
  const int64_t tallest = std::clamp<int64_t>(
      kCachedBytes / (image.stride * image.width * image.channels), 8, kernels::kMaxBand);
  const Blocks bands(image.down,
                     round_up(ceil_divide(image.down, tallest), ceil_divide(threads, images)), 1);
  parallel_for(images * bands.count, threads, [&](int64_t begin, int64_t end) {
    // What the layer before wrote last is still in the cache.
    for (int64_t i = end; i-- > begin;) {
      const int64_t first = bands.first(i % bands.count);
      kernels::Band band = image;
      band.codes = source.bytes() + i / bands.count * source.strides[0];
      band.padding = static_cast<uint8_t>(source.encoding.zero_point);
      band.top += first * band.stride;
      band.down = bands.length(i % bands.count);
      kernels::Product task = weights.product(0, 0, result.shape[1]);
      task.sink = {result.at(i / bands.count * result.strides[0] + first * result.strides[2]),
                   nullptr, sink.rounding, 0, sink.fit};
      kernels.slide_depthwise(band, task);
    }
  });
}

}  // namespace exactq::engine
