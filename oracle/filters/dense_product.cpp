#include "oracle/filters/dense_product.hpp"

#include <map>

#include "oracle/filters/codes.hpp"
#include "oracle/parallel.hpp"

namespace exactq::oracle {
namespace {

// 255 * 255 * kMaxCodeDepth < 2^31.
constexpr int64_t kMaxCodeDepth = 1 << 15;
constexpr int64_t kPanelColumns = 32;
constexpr int64_t kTermsInATask = 1 << 22;

// Lays out the terms of each row and each column as a vector, and takes their dot products.
template <class Element, class Sum>
class Multiplier {
 public:
  Multiplier(const Contraction& terms, const Element* left, const Element* right)
      : terms_(terms),
        right_(right),
        depth_(padded(terms.depth())),
        sums_(new Sum[terms.batches * terms.rows * terms.columns]) {
    lay_out_rows(left);
  }

  std::unique_ptr<Sum[]> run() && {
    const int64_t panels = (terms_.columns - 1) / kPanelColumns + 1;
    const int64_t panel_terms = terms_.rows * kPanelColumns * depth_;
    for_ranges(panels * terms_.batches, kTermsInATask / panel_terms + 1,
               [&](int, int64_t begin, int64_t end) { multiply_panels(begin, end); });
    return std::move(sums_);
  }

 private:
  struct Meeting {
    int64_t place;  // In the panel, for the first channel.
    int64_t position;
  };

  // Whole vector registers leave no tail for scalar code.
  static int64_t padded(int64_t depth) { return depth < 12 ? depth : (depth + 31) / 32 * 32; }

  void lay_out_rows(const Element* left) {
    const Contraction::Factor& factor = terms_.left;
    const int64_t taps = terms_.windows.taps();
    if (factor.channel_stride == taps && factor.stride == depth_) {
      for (int64_t batch = 0; batch < terms_.batches; ++batch) {
        rows_of_batch_.push_back(left + factor.start(batch));
      }
      return;
    }
    for (int64_t batch = 0; batch < terms_.batches; ++batch) {
      const auto [entry, is_new] = copied_rows_.try_emplace(factor.start(batch));
      std::vector<Element>& rows = entry->second;
      if (is_new) rows.resize(terms_.rows * depth_);
      for (int64_t row = 0; is_new && row < terms_.rows; ++row) {
        const Element* from = left + entry->first + row * factor.stride;
        for (int64_t channel = 0; channel < terms_.channels; ++channel) {
          for (int64_t tap = 0; tap < taps; ++tap) {
            rows[row * depth_ + channel * taps + tap] = from[channel * factor.channel_stride + tap];
          }
        }
      }
      rows_of_batch_.push_back(rows.data());
    }
  }

  // Panels are numbered with the batch varying fastest, so that batches share the windows' work.
  void multiply_panels(int64_t begin, int64_t end) {
    std::vector<Meeting> meetings;
    std::vector<Element> panel;
    for (int64_t number = begin; number < end; ++number) {
      const int64_t batch = number % terms_.batches;
      const int64_t first = number / terms_.batches * kPanelColumns;
      const int64_t columns = std::min(kPanelColumns, terms_.columns - first);
      if (number == begin || batch == 0) {
        find_meetings(first, columns, meetings);
        panel.assign(columns * depth_, 0);
      }
      fill_panel(batch, meetings, panel.data());
      compute(DotProducts<Element, Sum>{
          rows_of_batch_[batch], panel.data(), terms_.rows, columns, depth_,
          &sums_[batch * terms_.rows * terms_.columns + first], terms_.columns});
    }
  }

  void find_meetings(int64_t first, int64_t columns, std::vector<Meeting>& meetings) const {
    meetings.clear();
    meetings.reserve(columns * terms_.windows.taps());
    for (int64_t column = 0; column < columns; ++column) {
      terms_.windows.for_each_tap(first + column, [&](int64_t tap, int64_t position) {
        meetings.push_back({column * depth_ + tap, position});
      });
    }
  }

  // Several channels at a time share the reading of a meeting, and the cache line that it writes.
  void fill_panel(int64_t batch, const std::vector<Meeting>& meetings, Element* panel) const {
    const int64_t taps = terms_.windows.taps();
    const int64_t stride = terms_.right.channel_stride;
    const auto fill = [&](int64_t first, auto count) {
      const Element* from = right_ + terms_.right.start(batch) + first * stride;
      for (const Meeting meeting : meetings) {
        Element* to = panel + first * taps + meeting.place;
        for (int64_t k = 0; k < count; ++k) to[k * taps] = from[k * stride + meeting.position];
      }
    };
    constexpr std::integral_constant<int64_t, 8> kSeveral;
    constexpr std::integral_constant<int64_t, 1> kOne;
    int64_t channel = 0;
    for (; channel + kSeveral <= terms_.channels; channel += kSeveral) fill(channel, kSeveral);
    for (; channel < terms_.channels; ++channel) fill(channel, kOne);
  }

  const Contraction& terms_;
  const Element* right_;
  int64_t depth_;
  std::unique_ptr<Sum[]> sums_;
  std::vector<const Element*> rows_of_batch_;
  std::map<int64_t, std::vector<Element>> copied_rows_;  // By start, which batches may share.
};

// The scales of `count` rows or columns in each batch.
std::vector<double> scales_of(Codes& codes, const Contraction::Factor& factor, int64_t batches,
                              int64_t count) {
  std::vector<double> scales;
  scales.reserve(batches * count);
  for (int64_t batch = 0; batch < batches; ++batch) {
    const int64_t start = factor.start(batch);
    for (int64_t k = 0; k < count; ++k) scales.push_back(codes.at(start + k * factor.stride).scale);
  }
  return scales;
}

// A double, and how far from it an element may be.
struct Sample {
  double value;
  double distance;
};
Sample sample_of(Interval x) { return {x.low, x.high - x.low}; }
Sample sample_of(const Ball& x) { return {x.high, x.spread()}; }

struct Samples {
  explicit Samples(int64_t count) : values(new double[count]), magnitudes(new double[count]) {}

  void set(int64_t index, double value, double magnitude) {
    values[index] = value;
    magnitudes[index] = magnitude == 0 ? 0 : std::max(magnitude, 0x1p-400);
  }

  std::unique_ptr<double[]> values;
  std::unique_ptr<double[]> magnitudes;
};

template <class Number>
Samples samples_of(const Site& site, int operand, Source<Number>& source, double rounding) {
  const int64_t count = element_count(site.shape(operand));
  Samples samples(count);
  if (const auto codes = Codes::of(site, operand); codes && codes->is_in_order()) {
    codes->for_each_real([&](int64_t index, double x) { samples.set(index, x, std::fabs(x)); });
    return samples;
  }
  for (int64_t index = 0; index < count; ++index) {
    const auto [value, distance] = sample_of(source.at(index));
    samples.set(index, value, std::fabs(value) + distance / rounding);
  }
  return samples;
}

}  // namespace

std::unique_ptr<double[]> sums_of_products(const Contraction& terms, const double* left,
                                           const double* right) {
  return Multiplier<double, double>(terms, left, right).run();
}

template <class Number>
DenseProduct::DenseProduct(const Site& site, const Contraction& terms, Source<Number>& left,
                           Source<Number>& right)
    : rows_(terms.rows), columns_(terms.columns) {
  const auto is_empty = [&](int k) { return element_count(site.shape(k)) == 0; };
  if (is_empty(0) || is_empty(1) || element_count(site.output().shape) == 0) return;
  // An integer result is a boundary of truncation, so no estimate would ever decide it.
  if (!sum_codes(site, terms) && is_float(site.output().type)) estimate(site, terms, left, right);
}

bool DenseProduct::sum_codes(const Site& site, const Contraction& terms) {
  const auto left = Codes::of(site, terms.left.operand);
  const auto right = Codes::of(site, terms.right.operand);
  if (!left || !right || left->bits() > 8 || right->bits() > 8 || terms.depth() > kMaxCodeDepth ||
      !left->scale_is_constant_along(terms.left.summed_axes) ||
      !right->scale_is_constant_along(terms.right.summed_axes)) {
    return false;
  }
  row_scales_ = scales_of(*left, terms.left, terms.batches, terms.rows);
  columns_differ_ = !right->has_one_scale();
  column_scales_ = columns_differ_ ? scales_of(*right, terms.right, terms.batches, terms.columns)
                                   : scales_of(*right, terms.right, 1, 1);
  const Tensor left_codes = left->centred();
  const Tensor right_codes = right->centred();
  code_sums_ = Multiplier<int16_t, int32_t>(terms, left_codes.elements<int16_t>().data(),
                                            right_codes.elements<int16_t>().data())
                   .run();
  return true;
}

// The product of two scales is exact.
void DenseProduct::estimate_code_sums(int64_t begin, Estimates sums) const {
  for (int64_t first = 0; first < sums.count;) {
    const int64_t line = (begin + first) / columns_;
    const int64_t column = (begin + first) % columns_;
    const Estimates row = sums.part(first, std::min(sums.count - first, columns_ - column));
    const int32_t* codes = &code_sums_[begin + first];
    const double row_scale = row_scales_[line];
    if (columns_differ_) {
      const double* scales = &column_scales_[line / rows_ * columns_ + column];
      for (int64_t k = 0; k < row.count; ++k)
        row.set_rounded(k, codes[k] * (row_scale * scales[k]));
    } else {
      const double scale = row_scale * column_scales_[0];
      for (int64_t k = 0; k < row.count; ++k) row.set_rounded(k, codes[k] * scale);
    }
    first += row.count;
  }
}

// Each element is within r of a double a. For n terms, let u = (n + 8) * 2^-52, or for compensated
// sums its square, and give the element the magnitude A = |a| + r / u; likewise b, s and B.
// (1) Rounding n products and adding them in any order errs by at most u * sum |a| |b|.
// (2) The distances add at most sum (r |b| + s |a| + r s).
// (3) As u < 1, (1) and (2) together are at most u * sum A B.
// (4) Magnitudes that are not zero are raised to 2^-400, so (3) covers underflow as well.
// (5) Doubling u covers the rounding in sum A B itself.
// An infinity or an unknown element makes the magnitude, and so the result, unknown.
template <class Number>
void DenseProduct::estimate(const Site& site, const Contraction& terms, Source<Number>& left,
                            Source<Number>& right) {
  constexpr bool kCompensates = std::is_same_v<Number, Ball>;
  const double plain = static_cast<double>(terms.depth() + 8) * 0x1p-52;
  const double rounding = kCompensates ? plain * plain : plain;
  const Samples a = samples_of(site, terms.left.operand, left, rounding);
  const Samples b = samples_of(site, terms.right.operand, right, rounding);
  if constexpr (kCompensates) {
    compensated_ = Multiplier<double, CompensatedSum>(terms, a.values.get(), b.values.get()).run();
  } else {
    estimates_ = sums_of_products(terms, a.values.get(), b.values.get());
  }
  magnitudes_ = sums_of_products(terms, a.magnitudes.get(), b.magnitudes.get());
  error_ratio_ = 2 * rounding;
}

template DenseProduct::DenseProduct(const Site&, const Contraction&, Source<Interval>&,
                                    Source<Interval>&);
template DenseProduct::DenseProduct(const Site&, const Contraction&, Source<Ball>&, Source<Ball>&);

}  // namespace exactq::oracle
