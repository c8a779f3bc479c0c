#include "oracle/filters/integers.hpp"

#include <algorithm>
#include <array>

#include "oracle/indexing/index_map.hpp"

namespace exactq::oracle {
namespace {

constexpr int64_t kStrip = 512;
using Words = std::array<int64_t, kStrip>;

// The types that fill their storage, and whose values int64 holds.
bool is_plain(DataType type) {
  return is_integer(type) && type != DataType::Bool && type != DataType::UInt64 &&
         bit_width(type) >= 8;
}

// An operand's elements, by the indices of the output.
class WordReader {
 public:
  WordReader(const Site& site, int operand)
      : tensor_(site.tensor(operand)),
        map_(IndexMap::broadcast(site.shape(operand), site.output().shape)) {}

  void read(int64_t begin, int64_t count, Words& words) const {
    with_storage_type(tensor_.type(), [&]<class T>(T) {
      for (int64_t first = 0; first < count;) {
        const auto [whole_run, stride] = map_.run_from(begin + first);
        const int64_t length = std::min(whole_run, count - first);
        const T* from = &tensor_.elements<T>()[map_(begin + first)];
        if (stride == 0) {
          std::fill_n(&words[first], length, *from);
        } else {
          std::copy_n(from, length, &words[first]);
        }
        first += length;
      }
    });
  }

 private:
  const Tensor& tensor_;
  IndexMap map_;
};

// The first operand, combined with each later one in turn by combine(operand, so far, its word).
template <class Combine>
Tensor folded(const Site& site, Combine combine) {
  std::vector<WordReader> readers;
  for (int k = 0; k < site.input_count(); ++k) readers.emplace_back(site, k);
  Tensor result(site.output().type, site.output().shape);
  Words words;
  Words others;
  for (int64_t begin = 0; begin < result.size(); begin += kStrip) {
    const int64_t count = std::min(kStrip, result.size() - begin);
    readers[0].read(begin, count, words);
    for (int k = 1; k < site.input_count(); ++k) {
      readers[k].read(begin, count, others);
      for (int64_t i = 0; i < count; ++i) words[i] = combine(k, words[i], others[i]);
    }
    with_storage_type(result.type(), [&]<class T>(T) {
      std::transform(&words[0], &words[0] + count, &result.elements<T>()[begin],
                     [](int64_t word) { return static_cast<T>(word); });
    });
  }
  return result;
}

Tensor binary(const Site& site, op::Binary::Kind kind) {
  using enum op::Binary::Kind;
  if (kind == Add) return folded(site, [](int, uint64_t a, uint64_t b) { return a + b; });
  if (kind == Sub) return folded(site, [](int, uint64_t a, uint64_t b) { return a - b; });
  if (kind == Mul) return folded(site, [](int, uint64_t a, uint64_t b) { return a * b; });
  if (kind == Min) return folded(site, [](int, int64_t a, int64_t b) { return std::min(a, b); });
  if (kind == Max) return folded(site, [](int, int64_t a, int64_t b) { return std::max(a, b); });
  if (kind != Div) return {};
  return folded(site, [&](int, int64_t a, int64_t b) -> uint64_t {
    if (b == 0) site.has_no_meaning("an integer is divided by zero");
    return b == -1 ? -static_cast<uint64_t>(a) : a / b;
  });
}

}  // namespace

Tensor computed_in_words(const Site& site) {
  if (!is_plain(site.output().type)) return {};
  for (int k = 0; k < site.input_count(); ++k) {
    if (!is_plain(site.input(k).type) || site.input(k).real) return {};
  }
  if (const auto* op = site.as<op::Binary>()) return binary(site, op->kind);
  if (!site.as<op::Cast>() && !site.as<op::Clip>()) return {};
  return folded(site, [](int operand, int64_t x, int64_t bound) {
    return operand == 1 ? std::max(x, bound) : std::min(x, bound);
  });
}

}  // namespace exactq::oracle
