#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "fuzz/targets/buffers.hpp"
#include "fuzz/targets/target.hpp"
#include "kernels/isa.hpp"
#include "kernels/kernels.hpp"

// Each integer kernel against its scalar twin. The same choices give each ISA the same operands.
// Estimates have few bits, so that they are exact whether or not an ISA fuses its operations.
namespace exactq::fuzz {
namespace {

using namespace kernels;
using Bytes = std::vector<uint8_t>;

constexpr Range kByte{0, 255};

int64_t size_of(Element element) { return int64_t{1} << (static_cast<int>(element) / 2); }
Element choose_element(Choices& choose) {
  return static_cast<Element>(choose.between(0, static_cast<int>(Element::Int64)));
}
int64_t rounded_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit * unit; }

// Marks the elements that were handed to it.
constexpr Settler kSettler{nullptr, [](const void*, int64_t channel, const int64_t* operands) {
                             return (channel + operands[0]) & 127;
                           }};

ByteRange choose_range(Choices& choose) {
  const auto low = static_cast<uint8_t>(choose.below(128));
  return {static_cast<int32_t>(choose.below(300)), low,
          static_cast<uint8_t>(255 - choose.below(128))};
}

struct ByteParameters {
  std::vector<float> scales;
  std::vector<float> offsets;
  std::vector<float> shifted_offsets;
  std::vector<int32_t> windows;
  int64_t terms;
  ByteRounding rounding;

  // ISAs may differ in which saturated estimates they hand over, so the answer must be the true
  // one.
  static int64_t settle(const void* context, int64_t channel, const int64_t* operands) {
    const auto& self = *static_cast<const ByteParameters*>(context);
    double value = self.offsets[channel];
    for (int64_t i = 0; i < self.terms; ++i)
      value += static_cast<double>(operands[i]) * self.scales[i * self.offsets.size() + channel];
    const ByteRange range = self.rounding.range;
    return std::clamp<int64_t>(std::llrint(value / kFixedOne) + range.zero_point, range.low,
                               range.high);
  }

  ByteParameters(Choices& choose, int64_t columns, int64_t term_count = 1) : terms(term_count) {
    const bool per_channel = choose.one_in(2);
    const int64_t count = (per_channel ? columns : 1) + kSlack;
    const double unit = std::ldexp(kFixedOne, -static_cast<int>(choose.below(14)));
    scales = random_buffer<float>(choose, 2 * count, {-2, 2}, unit);
    offsets = random_buffer<float>(choose, count, {-4096, 4096}, unit);
    for (int64_t i = 0; i < count && !per_channel; ++i) {
      scales[i] = scales[0];
      scales[count + i] = scales[count];
      offsets[i] = offsets[0];
    }
    const bool is_exact = choose.one_in(2);
    // Shifting an offset rounds it by up to 16.
    const auto margin = static_cast<int32_t>(is_exact ? 0 : 32 + choose.below(kFixedOne / 8));
    const ByteRange range = choose_range(choose);
    windows.assign(count, 2 * margin);
    const double shift = is_exact ? 0 : (range.zero_point + 0.5) * kFixedOne + margin;
    for (const float offset : offsets)
      shifted_offsets.push_back(static_cast<float>(offset + shift));
    rounding = {{scales.data(), count, offsets.data(), {this, settle}},
                shifted_offsets.data(),
                windows.data(),
                margin,
                is_exact,
                per_channel ? -1 : 0,
                range};
  }
};

// Lines through about the middle of the codes, which stay within 16 bits for any sum here.
struct FitParameters {
  std::vector<int32_t> addends;
  std::vector<float> scales;
  std::vector<float> offsets;
  std::vector<int32_t> misfits_before;
  Fit fit;

  FitParameters(Choices& choose, int64_t columns, bool per_channel)
      : addends(columns + kSlack, std::bit_cast<int32_t>(0x1.8p23F)),
        scales(random_buffer<float>(choose, columns + kSlack, {1, 2000}, 0x1p-20)),
        misfits_before(columns + 1) {
    if (!per_channel) std::ranges::fill(scales, float{scales[0]});
    for (const float scale : scales) offsets.push_back(std::round(0x1.8p23F * (1 - scale)) + 128);
    fit = {addends.data(), scales.data(), offsets.data(), misfits_before.data()};
  }
};

// Rows and taps anywhere in the codes, each `width` bytes long.
struct WindowBuffers {
  std::vector<int64_t> rows;
  std::vector<int64_t> taps;
  Bytes codes;

  WindowBuffers(Choices& choose, int64_t width) {
    rows = random_buffer<int64_t>(choose, choose_count(choose, 40), {0, 100});
    taps =
        random_buffer<int64_t>(choose, choose.one_in(3) ? 9 : choose_count(choose, 20), {0, 100});
    codes = random_buffer<uint8_t>(
        choose, std::ranges::max(rows) + std::ranges::max(taps) + width + kSlack, kByte);
  }
  Windows windows() const {
    return {codes.data(), rows.data(), std::ssize(rows), taps.data(), std::ssize(taps)};
  }
  std::vector<int64_t> dense_rows(int64_t columns) const {
    std::vector<int64_t> offsets;
    for (int64_t row = 0; row < std::ssize(rows); ++row) offsets.push_back(row * columns);
    return offsets;
  }
};

// Packs weights that are stored by column or by depth.
std::vector<int8_t> packed(const Kernels& kernels, const Bytes& weights, const Bytes& amounts,
                           bool by_column, int64_t panel_columns) {
  const int64_t columns = std::ssize(amounts);
  const int64_t depth = std::ssize(weights) / columns;
  std::vector<int64_t> places(rounded_up(depth, kQuad), -1);
  for (int64_t k = 0; k < depth; ++k) places[k] = by_column ? k : k * columns;
  const int64_t stride = by_column ? depth : 1;
  std::vector<int8_t> panels(rounded_up(columns, panel_columns) * places.size());
  for (int64_t first = 0; first < columns; first += panel_columns) {
    kernels.pack({weights.data() + first * stride, places.data(), std::ssize(places) / kQuad,
                  std::min(panel_columns, columns - first), stride, amounts.data() + first,
                  panel_columns, panels.data() + first * places.size()});
  }
  return panels;
}

// Calls `run` with a product of random weights, whose windows and sink's rows it has to set.
template <class Run>
Bytes with_product(const Kernels& kernels, Choices& choose, kernels::Extent extent, int64_t depth,
                   int64_t panel_columns, const Run& run) {
  const int64_t columns = extent.columns;
  const Bytes unpacked = random_buffer<uint8_t>(choose, depth * columns, kByte);
  const Bytes amounts = random_buffer<uint8_t>(choose, columns, kByte);
  const std::vector<int8_t> weights =
      packed(kernels, unpacked, amounts, choose.one_in(2), panel_columns);
  const std::vector<int8_t> ones =
      packed(kernels, Bytes(depth * panel_columns, 1), Bytes(panel_columns), true, panel_columns);
  const auto initial = random_buffer<int32_t>(choose, columns + kSlack, {-50000, 50000});
  const auto offsets = random_buffer<int32_t>(choose, columns + kSlack, {-128, 127});
  const ByteParameters parameters(choose, columns);
  const FitParameters fitted(choose, columns, parameters.rounding.channel_mask != 0);
  const bool to_bytes = !choose.one_in(3);
  Bytes result(extent.rows * columns * (to_bytes ? 1 : sizeof(int32_t)));
  run(Product{.columns = columns,
              .weights = weights.data(),
              .panel_columns = panel_columns,
              .initial = initial.data(),
              .weight_offsets = choose.one_in(2) ? offsets.data() : nullptr,
              .ones = ones.data(),
              .sink = {.data = result.data(),
                       .rounding = to_bytes ? &parameters.rounding : nullptr,
                       .fit = to_bytes && choose.one_in(2) ? &fitted.fit : nullptr}});
  return result;
}

template <bool kDepthwise>
Bytes multiply(const Kernels& kernels, Choices& choose) {
  const int64_t columns = choose_count(choose);
  const WindowBuffers input(choose, kDepthwise ? columns : kQuad);
  const int64_t depth = std::ssize(input.taps) * (kDepthwise ? 1 : kQuad);
  const int64_t vectors = choose.between(1, 4);
  const int64_t panel_columns = kDepthwise
                                    ? kernels.depthwise_columns
                                    : std::min(vectors * kernels.lanes, kernels.max_panel_columns);
  const std::vector<int64_t> rows = input.dense_rows(columns);
  return with_product(kernels, choose, {std::ssize(rows), columns}, depth, panel_columns,
                      [&](Product product) {
                        product.windows = input.windows();
                        product.sink.rows = rows.data();
                        (kDepthwise ? kernels.multiply_depthwise : kernels.multiply)(product);
                      });
}

Bytes slide_depthwise(const Kernels& kernels, Choices& choose) {
  Band band{.height = choose.between(1, 9),
            .width = choose.between(1, 5),
            .channels = choose_count(choose),
            .padding = static_cast<uint8_t>(choose.below(256)),
            .size = choose.pick({3, 5}),
            .stride = choose.between(1, 2),
            .top = choose.between(-6, 10),
            .left = choose.between(-6, 6),
            .down = choose.one_in(8) ? kMaxBand : choose.between(1, 9),
            .across = choose.between(1, 5)};
  const Bytes codes =
      random_buffer<uint8_t>(choose, band.height * band.width * band.channels + kSlack, kByte);
  band.codes = codes.data();
  const int64_t row_bytes = rounded_up(band.size, kQuad);
  return with_product(kernels, choose, {band.down * band.across, band.channels},
                      band.size * row_bytes, kernels.depthwise_columns,
                      [&](const Product& product) { kernels.slide_depthwise(band, product); });
}

Bytes maximum(const Kernels& kernels, Choices& choose) {
  const int64_t columns = choose_count(choose);
  const WindowBuffers input(choose, columns);
  const std::vector<int64_t> rows = input.dense_rows(columns);
  Bytes result(rows.size() * columns);
  kernels.maximum(input.windows(), columns, {result.data(), rows.data(), nullptr, 0});
  return result;
}

Bytes requantize_bytes(const Kernels& kernels, Choices& choose) {
  const kernels::Extent extent{choose.between(1, 4), choose_count(choose)};
  const int64_t count = extent.rows * extent.columns;
  const auto kind = choose.pick(
      {ByteRequantization::OneTerm, ByteRequantization::TwoTerms, ByteRequantization::Product});
  const Bytes first = random_buffer<uint8_t>(choose, count, kByte);
  const Bytes second = random_buffer<uint8_t>(choose, count, kByte);
  const Operand a{first.data(), Element::UInt8, choose.between(-300, 300), extent.columns, 1};
  const Operand b{second.data(), Element::UInt8, choose.between(-300, 300), extent.columns, 1};
  const ByteParameters parameters(choose, extent.columns,
                                  kind == ByteRequantization::TwoTerms ? 2 : 1);
  Bytes result(count);
  kernels.requantize_bytes({kind,
                            extent,
                            {a, kind == ByteRequantization::OneTerm ? a : b},
                            0,
                            {result.data(), Element::UInt8, extent.columns},
                            choose.one_in(3)},
                           parameters.rounding);
  return result;
}

// Integers of any element type that are small enough for every other.
struct Matrix {
  Bytes bytes;
  Operand operand;

  Matrix(Choices& choose, kernels::Extent extent, bool may_repeat = true) {
    const Element element = choose_element(choose);
    const int64_t column_stride = may_repeat && choose.one_in(4) ? 0 : 1;
    const int64_t width = column_stride == 0 ? 1 : extent.columns;
    const auto values = random_buffer<int64_t>(choose, extent.rows * width, {20, 127});
    bytes.resize(values.size() * size_of(element));
    for (size_t i = 0; i < values.size(); ++i)
      std::memcpy(&bytes[i * size_of(element)], &values[i], size_of(element));
    operand = {bytes.data(), element, choose.below(20), width, column_stride};
  }
};

kernels::Extent choose_extent(Choices& choose) {
  return {choose.between(1, 3), choose_count(choose, 600)};
}

template <class Real, auto kKernel>
Bytes requantize(const Kernels& kernels, Choices& choose) {
  const kernels::Extent extent = choose_extent(choose);
  const Matrix first(choose, extent);
  const Matrix second(choose, extent);
  const Operand terms[] = {first.operand, second.operand};
  const int64_t column_stride = choose.below(2);
  const int64_t count = (column_stride == 1 ? extent.columns : extent.rows) + kSlack;
  const auto reals = [&](int64_t times, Range range, double unit = 1) {
    return random_buffer<Real>(choose, times * count, range, unit);
  };
  const std::vector<Real> scales = reals(2, {-64, 64}, 1.0 / 64),
                          offsets = reals(1, {-999, 999}, 1.0 / 64),
                          limits = reals(1, {28, 33}, 1.0 / 64), divisors = reals(1, {1, 5}),
                          lows = reals(1, {-50, 0}), highs = reals(1, {0, 50}),
                          zero_points = reals(1, {50, 70});
  const Element element = choose_element(choose);
  Bytes result(extent.rows * extent.columns * size_of(element));
  int64_t scratch[2];
  (kernels.*kKernel)({extent,
                      terms,
                      choose.between(1, 2),
                      choose.one_in(2),
                      0,
                      1 - column_stride,
                      column_stride,
                      scratch,
                      {result.data(), element, extent.columns}},
                     {{scales.data(), count, offsets.data(), kSettler},
                      limits.data(),
                      choose.one_in(2) ? divisors.data() : nullptr,
                      lows.data(),
                      highs.data(),
                      zero_points.data()});
  return result;
}

Bytes quantize(const Kernels& kernels, Choices& choose) {
  const int64_t count = choose_count(choose, 300);
  std::vector<float> values = random_buffer<float>(choose, count, {-1200, 1200}, 0.25);
  const float special = choose.pick({0.0F, INFINITY, -INFINITY, 3e38F, NAN});
  values[choose.below(count)] = special;
  const float scale = choose.pick({1.0F, 0.5F, -1.5F, 0.3F, 1e-30F});
  Bytes codes(count);
  return kernels.quantize(values.data(), count, scale, choose_range(choose), codes.data())
             ? codes
             : Bytes();
}

Bytes dequantize(const Kernels& kernels, Choices& choose) {
  const kernels::Extent extent = choose_extent(choose);
  const Matrix input(choose, extent);
  const int64_t stride = choose.below(2);
  const auto scales =
      random_buffer<float>(choose, stride == 1 ? extent.columns : extent.rows, {-999, 999}, 0.0123);
  Bytes result(extent.rows * extent.columns * sizeof(float));
  kernels.dequantize(extent, input.operand, scales.data(), 1 - stride, stride,
                     reinterpret_cast<float*>(result.data()), extent.columns);
  return result;
}

Bytes look_up(const Kernels& kernels, Choices& choose) {
  Bytes entries(choose_count(choose, 300));
  const Bytes table = random_buffer<uint8_t>(choose, 256, kByte);
  const Bytes codes = random_buffer<uint8_t>(choose, std::ssize(entries) + kSlack, kByte);
  kernels.look_up(table.data(), codes.data(), std::ssize(entries), entries.data());
  return entries;
}

Bytes look_up_pairs(const Kernels& kernels, Choices& choose) {
  Bytes entries(choose_count(choose, 300));
  const Bytes table = random_buffer<uint8_t>(choose, int64_t{256} * 256, kByte);
  const Bytes first = random_buffer<uint8_t>(choose, std::ssize(entries), kByte);
  const Bytes second = random_buffer<uint8_t>(choose, std::ssize(entries), kByte);
  const PairTable pairs{table.data(), static_cast<uint16_t>(choose.between(1, 256)),
                        static_cast<uint16_t>(choose.below(1 << 16))};
  kernels.look_up_pairs(pairs, first.data(), second.data(), std::ssize(entries), entries.data());
  return entries;
}

Bytes sum_each_row(const Kernels& kernels, Choices& choose) {
  const kernels::Extent extent = choose_extent(choose);
  const Matrix input(choose, extent, false);
  const Element element = choose.pick({Element::Int32, Element::Int64});
  Bytes result(extent.rows * size_of(element));
  kernels.sum_each_row(extent, input.operand, {result.data(), element, 1});
  return result;
}

Bytes convert(const Kernels& kernels, Choices& choose) {
  const kernels::Extent extent = choose_extent(choose);
  const Matrix input(choose, extent);
  const Element element = choose_element(choose);
  Bytes result(extent.rows * extent.columns * size_of(element));
  kernels.convert(extent, input.operand, {result.data(), element, extent.columns});
  return result;
}

Bytes copy(const Kernels& kernels, Choices& choose) {
  const kernels::Extent extent{choose_count(choose), choose_count(choose)};
  const Element element = choose_element(choose);
  const Bytes input =
      random_buffer<uint8_t>(choose, extent.rows * extent.columns * size_of(element), kByte);
  const bool transposes = choose.one_in(2);
  Bytes result(input.size());
  kernels.copy(
      extent,
      {input.data(), element, 0, transposes ? 1 : extent.columns, transposes ? extent.rows : 1},
      {result.data(), element, extent.columns});
  return result;
}

struct Family {
  std::string_view name;
  Bytes (*run)(const Kernels&, Choices&);
};

}  // namespace

void test_one_input(std::span<const uint8_t> bytes) {
  Choices choose(bytes);
  const auto family = choose.pick<Family>({
      {"multiply", multiply<false>},
      {"multiply_depthwise", multiply<true>},
      {"slide_depthwise", slide_depthwise},
      {"maximum", maximum},
      {"requantize_bytes", requantize_bytes},
      {"requantize_float", requantize<float, &Kernels::requantize_float>},
      {"requantize_double", requantize<double, &Kernels::requantize_double>},
      {"quantize", quantize},
      {"dequantize", dequantize},
      {"look_up", look_up},
      {"look_up_pairs", look_up_pairs},
      {"sum_each_row", sum_each_row},
      {"convert", convert},
      {"copy", copy},
  });
  const auto run_on = [&](Isa isa) {
    Choices same = choose;
    return family.run(kernels_for(isa), same);
  };
  const Bytes expected = run_on(Isa::Scalar);
  for (const Isa isa : available_isas()) {
    if (run_on(isa) != expected)
      fail(fmt::format("{} on {} differs from scalar", family.name, name_of(isa)));
  }
}

}  // namespace exactq::fuzz
