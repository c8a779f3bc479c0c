#pragma once

#include <gmock/gmock-matchers.h>

#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "api/reference.hpp"
#include "api/tensor_of.hpp"
#include "reports/text.hpp"

// Matchers for EXPECT_THAT. They take a Tensor, a std::vector<Tensor> with all of a model's
// outputs, or the plain elements of its only output.
namespace exactq {

class OracleMatcher {
 public:
  using is_gtest_matcher = void;

  OracleMatcher(Reference reference, std::optional<int64_t> max_ulp)
      : reference_(std::move(reference)), max_ulp_(max_ulp) {}

  bool MatchAndExplain(const std::vector<Tensor>& outputs, std::ostream* out) const {
    const Check check =
        max_ulp_ ? reference_.judge(outputs, *max_ulp_) : reference_.compare(outputs);
    if (check.verdict == Verdict::Tested) return true;
    if (out != nullptr) *out << reports::to_text(check);
    return false;
  }

  bool MatchAndExplain(const Tensor& output, std::ostream* out) const {
    return MatchAndExplain(std::vector{output}, out);
  }

  bool MatchAndExplain(const Elements auto& elements, std::ostream* out) const {
    const Tensor& exact = reference_.outputs().at(0);
    try {
      return MatchAndExplain(tensor_of(exact.type(), exact.shape(), elements), out);
    } catch (const BadInput& error) {
      if (out != nullptr) *out << error.what();
      return false;
    }
  }

  void DescribeTo(std::ostream* out) const { *out << "is " << relation(); }
  void DescribeNegationTo(std::ostream* out) const { *out << "is not " << relation(); }

 private:
  std::string relation() const {
    return max_ulp_ ? "within " + std::to_string(*max_ulp_) + " ULP of the oracle's result"
                    : "the oracle's result";
  }

  Reference reference_;
  std::optional<int64_t> max_ulp_;
};

// Bit for bit, as Reference::compare.
inline OracleMatcher EqualsOracle(Model model, std::vector<Tensor> inputs) {
  return {Reference(std::move(model), std::move(inputs)), std::nullopt};
}

// As Reference::judge. The bound is meant for a model of one region.
inline OracleMatcher IsNearOracle(Model model, std::vector<Tensor> inputs, int64_t max_ulp = 1) {
  return {Reference(std::move(model), std::move(inputs)), max_ulp};
}

inline void PrintTo(const Tensor& tensor, std::ostream* out) {
  *out << name_of(tensor.type()) << to_string(tensor.shape());
}

}  // namespace exactq
