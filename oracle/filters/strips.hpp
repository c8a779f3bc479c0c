#pragma once

#include <map>
#include <span>
#include <vector>

#include "oracle/evaluation.hpp"
#include "oracle/filters/estimates.hpp"
#include "oracle/indexing/index_map.hpp"

namespace exactq::oracle {

// Estimates the output of a region that ends in a Q to integers, a strip of consecutive elements at
// a time. The commonest operators are loops that a compiler turns into vector code; any other is
// read from `values`, element by element.
class StripEstimator {
 public:
  static constexpr int64_t kLength = 256;

  static bool suits(const Schedule& schedule);

  StripEstimator(const Schedule& schedule, std::span<const Sweep<Interval>> sweeps,
                 Evaluation<Interval>& values)
      : schedule_(schedule), sweeps_(sweeps), values_(values) {}

  // The output's codes from `begin` on, at most kLength of them. One that is left open is NaN.
  void quantize(int64_t begin, std::span<double> codes);

 private:
  // False, with nothing written, if the step has no loop of its own.
  bool compute(int step, int64_t begin, Estimates y);
  bool dequantize(int step, int64_t begin, Estimates y);
  bool multiply(int step, int64_t begin, Estimates y);
  bool activate(int step, const op::Unary& op, int64_t begin, Estimates y);
  bool combine(int step, op::Binary::Kind kind, int64_t begin, Estimates y);
  bool join(int step, const op::Concat& op, int64_t begin, Estimates y);
  bool normalize(int step, const op::BatchNormalize& op, int64_t begin, Estimates y);
  bool sum(int step, const op::Affine& op, int64_t begin, Estimates y);

  // One of the step's own arrays, which broadcasts to its output. Each value is computed once.
  template <class Compute>
  void read_coefficients(int step, int number, const Shape& shape, Compute compute, int64_t begin,
                         Estimates x);
  void read(int step, int operand, int64_t begin, Estimates x);
  void read_mapped(int step, int operand, const IndexMap& map, int64_t begin, Estimates x);
  void read_broadcast(int step, int operand, int64_t begin, Estimates x);

  const Schedule& schedule_;
  std::span<const Sweep<Interval>> sweeps_;
  Evaluation<Interval>& values_;
  std::map<std::pair<int, int>, std::vector<Interval>> coefficients_;
};

}  // namespace exactq::oracle
