#include <fmt/core.h>

#include <cmath>

#include "fuzz/targets/buffers.hpp"
#include "fuzz/targets/target.hpp"
#include "kernels/real/kernels.hpp"

// Each floating-point kernel against its scalar twin. ISAs may enclose a value more or less
// tightly, so results are intervals, which must overlap; an exact result is a single point.
namespace exactq::fuzz {
namespace {

using namespace kernels::real;
using kernels::Element;
using Results = std::vector<Bounds<double>>;

constexpr Bounds<double> kAnything{-INFINITY, INFINITY};
constexpr Format kFloat16{11, 0x1p-14, 65504};

template <class T>
Results points(const std::vector<T>& values) {
  Results results;
  for (const T value : values)
    results.push_back({static_cast<double>(value), static_cast<double>(value)});
  return results;
}

template <class Enum>
Enum choose_up_to(Choices& choose, Enum last) {
  return static_cast<Enum>(choose.between(0, static_cast<int>(last)));
}

template <class T>
struct Input {
  std::vector<T> data;

  Input(Choices& choose, int64_t count, bool with_nan = true) {
    const double unit = choose.pick({0.25, 0.0137, 1e-20, 1e20});
    const Range range{choose.one_in(4) ? 1 : -1000, 1000};
    data = random_buffer<T>(choose, choose.one_in(4) ? 1 : count, range, unit);
    const auto special =
        choose.pick<double>({1, 0, INFINITY, -INFINITY, 3e38, 1e-44, with_nan ? NAN : 2});
    data[choose.below(std::ssize(data))] = static_cast<T>(special);
  }
  Values<T> values() const { return {data.data(), data.size() == 1}; }
};

struct IntervalInput {
  Input<double> low;
  Input<double> high;

  IntervalInput(Choices& choose, int64_t count) : low(choose, count, false), high(low) {
    const double width = choose.pick({0.0, 1e-15, 1e-3, 3.0});
    for (double& end : high.data) end += std::isinf(end) ? 0 : width * std::fabs(end);
  }
  Intervals intervals() const { return {low.values(), high.values()}; }
};

template <class T>
Results pointwise(const Arithmetic<T>& kernels, Choices& choose) {
  std::vector<T> out(choose_count(choose));
  const int64_t count = std::ssize(out);
  const Input<T> a(choose, count), b(choose, count), c(choose, count, false);
  bool has_meaning = true;
  switch (choose.below(5)) {
    case 0:
      has_meaning = kernels.binary(choose_up_to(choose, Binary::GreaterOrEqual), a.values(),
                                   b.values(), out.data(), count);
      break;
    case 1:
      kernels.unary(choose_up_to(choose, Unary::Sqrt), a.values(), out.data(), count);
      break;
    case 2:
      kernels.select(c.values(), a.values(), b.values(), out.data(), count);
      break;
    case 3: {
      const T zero_point = 3;
      has_meaning = kernels.quantize(a.values(), b.values(), {&zero_point, true}, {-128, 127},
                                     out.data(), count);
      break;
    }
    default: {
      const Bounds<T> ends = kernels.extremes(a.data.data(), std::ssize(a.data));
      out = {ends.low, ends.high};
    }
  }
  return has_meaning ? points(out) : Results();
}

template <class T>
Results store_and_load(const Arithmetic<T>& kernels, Choices& choose) {
  constexpr size_t kSizes[] = {1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
  const Element element = choose_up_to(choose, Element::Float64);
  std::vector<T> values = random_buffer<T>(choose, choose_count(choose), {0, 100});
  std::vector<uint8_t> stored(values.size() * kSizes[static_cast<int>(element)]);
  const auto zero_point = static_cast<T>(element < Element::Float16 ? choose.below(20) : 0);
  kernels.store(element, values.data(), zero_point, stored.data(), std::ssize(values));
  kernels.load(element, stored.data(), zero_point, values.data(), std::ssize(values));
  values.insert(values.end(), stored.begin(), stored.end());
  return points(values);
}

// On values whose sums are exact in any order.
template <class T>
Results fold(const Arithmetic<T>& kernels, Choices& choose) {
  const int64_t rows = choose.between(1, 9);
  const int64_t length = choose_count(choose);
  const std::vector<T> values = random_buffer<T>(choose, rows * length, {-1000, 1000}, 0.25);
  const Fold kind = std::is_same_v<T, double> ? choose_up_to(choose, Fold::Max)
                                              : choose.pick({Fold::Sum, Fold::Min, Fold::Max});
  std::vector<T> of_rows(rows);
  std::vector<T> of_columns(length);
  kernels.fold_rows(kind, values.data(), rows, length, of_rows.data());
  kernels.fold_columns(kind, values.data(), rows, length, of_columns.data(), length);
  of_rows.insert(of_rows.end(), of_columns.begin(), of_columns.end());
  return points(of_rows);
}

// The positions that a kernel leaves open, where its result may be anything.
struct Open {
  std::vector<int64_t> positions;

  OpenSink sink() {
    return {[](void* self, int64_t at) { static_cast<Open*>(self)->positions.push_back(at); },
            this};
  }
  Results widen(Results results) const {
    for (const int64_t position : positions) results.at(position) = kAnything;
    return results;
  }
};

template <class T>
Results rows_of_codes(const Arithmetic<T>& kernels, Choices& choose) {
  const int64_t rows = choose.between(1, kMaxRows);
  const int64_t length = choose_count(choose);
  const auto codes = random_buffer<uint8_t>(choose, rows * length, {0, 255});
  std::vector<uint8_t> out(codes.size());
  std::vector<T> scratch(rows * (length + kMaxLanes));
  Open open;
  const RowsOfCodes<T> row{codes.data(), choose.pick<uint8_t>({0, 0x80}),
                           rows,         length,
                           {-100, 155},  100,
                           out.data(),   scratch.data(),
                           open.sink()};
  if (choose.one_in(2)) {
    SoftmaxParameters<T> parameters{.inverse_output_scale =
                                        static_cast<T>(choose.between(1, 1000))};
    const double scale = choose.real(0, 0.15);
    for (int i = 0; i < 16; ++i) {
      parameters.fine[i] = static_cast<T>(std::exp(-scale * i));
      parameters.coarse[i] = static_cast<T>(std::exp(-scale * 16 * i));
    }
    parameters.logarithm = choose.one_in(2);
    parameters.step = static_cast<T>(scale * parameters.inverse_output_scale);
    kernels.softmax(row, parameters);
  } else {
    const std::vector<T> gain = random_buffer<T>(choose, length, {-200, 200}, 0.25);
    const std::vector<T> bias = random_buffer<T>(choose, length, {-100, 100}, 0.5);
    kernels.normalize(row, {0.01, {gain.data()}, {bias.data()}, 50});
  }
  return open.widen(points(out));
}

template <class T>
Results arithmetic(const Arithmetic<T>& kernels, Choices& choose) {
  using Run = Results (*)(const Arithmetic<T>&, Choices&);
  return choose.pick<Run>(
      {pointwise<T>, pointwise<T>, store_and_load<T>, fold<T>, rows_of_codes<T>})(kernels, choose);
}

Results enclose(const Kernels& kernels, Choices& choose) {
  const int64_t count = choose_count(choose);
  const IntervalInput a(choose, count), b(choose, count);
  std::vector<double> low(count), high(count), magnitude(count);
  const IntervalBuffer out{low.data(), high.data()};
  const IntervalArithmetic& intervals = kernels.intervals;
  const int64_t kind = choose.below(4);
  const bool has_meaning =
      kind == 0 ? intervals.binary(choose_up_to(choose, Binary::GreaterOrEqual), a.intervals(),
                                   b.intervals(), out, count)
      : kind == 1
          ? intervals.function(choose_up_to(choose, Function::NormalCdf), a.intervals(), out, count)
      : kind == 2
          ? intervals.unary(choose_up_to(choose, Unary::Sqrt), a.intervals(), out, count)
          : intervals.split(a.intervals(), {low.data(), high.data(), magnitude.data()}, count);
  Results results;
  for (int64_t i = 0; i < count && has_meaning; ++i)
    results.push_back(kind == 3 ? Bounds<double>{low[i] - high[i], low[i] + high[i]}
                                : Bounds<double>{low[i], high[i]});
  return results;
}

Results decide(const Kernels& kernels, Choices& choose) {
  const int64_t count = choose_count(choose);
  const IntervalInput x(choose, count);
  std::vector<double> out(count);
  std::vector<int32_t> open(count);
  const double zero_point = 3;
  open.resize(choose.one_in(2)
                  ? kernels.intervals.decide_integers(x.intervals(), {&zero_point, true},
                                                      {-128, 127}, out.data(), open.data(), count)
                  : kernels.intervals.decide_floats(x.intervals(),
                                                    choose.one_in(2) ? &kFloat16 : nullptr,
                                                    out.data(), open.data(), count));
  out.insert(out.end(), open.begin(), open.end());
  return points(out);
}

Results round_to_format(const Kernels& kernels, Choices& choose) {
  Input<double> x(choose, choose_count(choose));
  kernels.round_to_format(kFloat16, x.data.data(), std::ssize(x.data));
  return points(x.data);
}

Results multiply_matrices(const Kernels& kernels, Choices& choose) {
  const int64_t rows = choose.between(1, 10), depth = choose.between(1, 10),
                columns = choose_count(choose);
  const auto left = random_buffer<double>(choose, rows * depth, {-1000, 1000});
  const auto right = random_buffer<double>(choose, depth * columns, {-1000, 1000});
  std::vector<double> out(rows * columns);
  kernels.multiply_matrices({rows, depth, columns, left.data(), right.data(), out.data()});
  return points(out);
}

// `count` values, of which one may be special.
std::vector<float> dense_floats(Choices& choose, int64_t count) {
  std::vector<float> values = Input<float>(choose, count).data;
  values.resize(count, values.front());
  return values;
}

Results rounded(const Kernels& kernels, Choices& choose) {
  const int64_t rows = choose.between(1, kMaxRows), columns = choose_count(choose);
  const int64_t depth = choose.between(1, 20);
  const std::vector<float> x = dense_floats(choose, rows * columns);
  std::vector<float> out(x.size());
  Open open;
  bool is_taken = true;
  switch (choose.below(5)) {
    case 0:
      is_taken = kernels.rounded.function(choose_up_to(choose, FloatFunction::Gelu), x.data(),
                                          out.data(), std::ssize(x), open.sink());
      break;
    case 1: {
      std::vector<double> scratch(rows * (columns + kMaxLanes));
      is_taken =
          kernels.rounded.softmax(x.data(), rows, columns, scratch.data(), out.data(), open.sink());
      break;
    }
    case 2: {
      constexpr int64_t kUnit = FloatProduct::kColumnUnit;
      const auto left = dense_floats(choose, rows * depth),
                 right = dense_floats(choose, depth * columns);
      std::vector<double> scratch(((columns + kUnit - 1) / kUnit * kUnit + 4) * (depth + 1) +
                                  kMaxLanes);
      is_taken = kernels.rounded.multiply({rows, depth, columns, columns, left.data(), right.data(),
                                           out.data(), scratch.data(), open.sink()});
      break;
    }
    case 3: {
      const auto gains = random_buffer<double>(choose, std::ssize(x), {-200, 200}, 0.25);
      const double bias = choose.pick({0.0, 1.5});
      std::vector<double> scratch(x.size() + kMaxLanes);
      // Whether it takes a row depends on the ISA's lanes.
      if (kernels.rounded.normalize(
              {x.data(), std::ssize(x), 0x1p-17, {gains.data()}, {&bias, true}, scratch.data()},
              out.data(), open.sink()))
        break;
      return Results(x.size(), kAnything);
    }
    default: {
      const int64_t reach = choose.pick<int64_t>({100, 1 << 24, INT32_MAX});
      const auto sums = random_buffer<int32_t>(choose, std::ssize(x), {-reach, reach});
      const double scale = choose.real(0.5, 1) * choose.pick({1.0, -1e-9, 1e-45}),
                   offset = choose.pick({0.0, 0.3});
      kernels.rounded.scale(sums.data(), {&scale, true}, {&offset, true}, out.data(), std::ssize(x),
                            open.sink());
    }
  }
  return is_taken ? open.widen(points(out)) : Results();
}

// A result that is void encloses anything.
Results narrowed(const Kernels& kernels, WideBuffer x, int64_t count) {
  std::vector<double> low(count), high(count);
  std::vector<float> floats(count);
  const WideValues values{{x.head}, {x.tail}, {x.radius}};
  Open open;
  if (!kernels.wide.narrow(values, {low.data(), high.data()}, count) ||
      !kernels.rounded.wide(values, floats.data(), count, open.sink())) {
    return Results(2 * count, kAnything);
  }
  Results results = open.widen(points(floats));
  for (int64_t i = 0; i < count; ++i) results.push_back({low[i], high[i]});
  return results;
}

Results normalize_wide(const Kernels& kernels, Choices& choose) {
  const int64_t length = choose_count(choose);
  const Input<double> first(choose, length), second(choose, length);
  const auto gains = random_buffer<double>(choose, length, {-200, 200}, 0.25);
  const double zero = 0, radius = choose.pick({0.0, 1e-25});
  std::vector<double> scratch(3 * (length + kMaxLanes)), heads(length), tails(length),
      radii(length);
  const WideBuffer out{heads.data(), tails.data(), radii.data()};
  kernels.wide.normalize({{first.values(), {&zero, true}, {&radius, true}},
                          {second.values(), {&zero, true}, {&zero, true}},
                          {choose.pick({0.0, 0.1})},
                          {0.1},
                          {1e-5},
                          {gains.data()},
                          {&zero, true},
                          length,
                          scratch.data(),
                          out});
  return narrowed(kernels, out, length);
}

// One column of weights, in a panel of its own.
Results sliced_product(const Kernels& kernels, Choices& choose) {
  const int64_t depth = choose_count(choose, 600),
                block = choose.between(1, BlockedWeights::kMaxBlock);
  const int64_t blocks = (depth + block - 1) / block, quads = (block + 3) / 4;
  const int64_t width = kernels.sliced.panel_columns;
  const auto column = random_buffer<int8_t>(choose, depth, {-128, 127});
  std::vector<int8_t> codes(blocks * quads * width * 4);
  std::vector<int32_t> starts(blocks * width);
  for (int64_t k = 0; k < depth; ++k) {
    codes[(k / block * quads + k % block / 4) * width * 4 + k % block % 4] = column[k];
    starts[k / block * width] -= 128 * column[k];
  }
  const std::vector<double> scales(blocks * width, 0.3F), offsets(blocks * width, -100),
      largest(width, 228), biases(width, 1);
  const BlockedWeights weights{depth,
                               block,
                               blocks,
                               codes.data(),
                               starts.data(),
                               scales.data(),
                               choose.one_in(2) ? offsets.data() : nullptr,
                               largest.data(),
                               biases.data()};
  std::vector<uint8_t> slices(blocks * SlicedRow::kSlices * SlicedRow::pitch_for(block));
  std::vector<SlicedRow::Block> units(blocks);
  std::vector<SlicedRow::Leftover> leftovers(depth + 1);
  SlicedRow row{slices.data(), units.data(), leftovers.data()};
  if (!kernels.sliced.slice(dense_floats(choose, depth).data(), weights, row)) return {};
  std::vector<double> heads(width), tails(width), radii(width);
  const WideBuffer out{heads.data(), tails.data(), radii.data()};
  kernels.sliced.multiply(row, weights, 0, choose.one_in(2) ? 1 : width, out);
  return narrowed(kernels, out, 1);
}

bool overlap(Bounds<double> a, Bounds<double> b) {
  return (a.low <= b.high && b.low <= a.high) || (std::isnan(a.low) && std::isnan(b.low));
}

struct Family {
  std::string_view name;
  Results (*run)(const Kernels&, Choices&);
};

}  // namespace

void test_one_input(std::span<const uint8_t> bytes) {
  Choices choose(bytes);
  const auto family = choose.pick<Family>({
      {"float arithmetic",
       [](const Kernels& all, Choices& same) { return arithmetic(all.floats, same); }},
      {"double arithmetic",
       [](const Kernels& all, Choices& same) { return arithmetic(all.doubles, same); }},
      {"interval arithmetic", enclose},
      {"decide", decide},
      {"round_to_format", round_to_format},
      {"multiply_matrices", multiply_matrices},
      {"rounded arithmetic", rounded},
      {"wide normalization", normalize_wide},
      {"sliced product", sliced_product},
  });
  const auto run_on = [&](Isa isa) {
    Choices same = choose;
    return family.run(kernels_for(isa), same);
  };
  const Results expected = run_on(Isa::Scalar);
  for (const Isa isa : available_isas()) {
    if (!std::ranges::equal(run_on(isa), expected, overlap))
      fail(fmt::format("{} on {} differs from scalar", family.name, name_of(isa)));
  }
}

}  // namespace exactq::fuzz
