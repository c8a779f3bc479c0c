#include "oracle/schedule.hpp"

#include "oracle/filters/codes.hpp"

namespace exactq::oracle {
namespace {

// Keeping a value at least this often bounds the recursion between kept values.
constexpr int kMaxDepth = 32;

// Each normalization widens an interval about 2.5 times. From this many on, settling the open
// elements costs more than working in balls.
constexpr int kDeepNormalizations = 3;

// One that is written out in elementary operators is known by its square root.
bool normalizes(const Site& site) {
  const auto* unary = site.as<op::Unary>();
  return site.as<op::Normalize>() || (unary != nullptr && unary->kind == op::Unary::Sqrt);
}

// An interval around such a sum has lost some ten bits. A normalization of it would leave floats
// open, and each of those costs a whole row of exact sums.
bool sums_rounded_products(const Site& site) {
  const bool is_product = site.as<op::MatMul>() || site.as<op::Gemm>() || site.as<op::Conv>();
  return is_product && !(Codes::of(site, 0) && Codes::of(site, 1));
}

bool is_irrational_operator(const Site& site) {
  if (const auto* unary = site.as<op::Unary>()) {
    using enum op::Unary::Kind;
    constexpr std::array kIrrational{Sqrt, Exp, Log, Sigmoid, Tanh, Erf, Gelu, GeluTanh};
    return std::ranges::count(kIrrational, unary->kind) > 0;
  }
  if (const auto* binary = site.as<op::Binary>()) return binary->kind == op::Binary::Pow;
  return site.as<op::Softmax>() || site.as<op::Normalize>() || site.as<op::BatchNormalize>();
}

bool works_in_place(const Site& site) {
  return is_elementwise(site.node.op) || site.as<op::Quantize>() || site.as<op::Dequantize>() ||
         site.as<op::Round>();
}

bool reads_each_element_once(const Site& site, int operand) {
  if (site.as<op::Reshape>() || site.as<op::Concat>() || site.as<op::Reduce>()) return true;
  return works_in_place(site) &&
         element_count(site.shape(operand)) == element_count(site.output().shape);
}

// As a bias is, which would else be dequantized again for each row.
bool is_widely_broadcast(const Site& site, int operand) {
  constexpr int64_t kManyReads = 16;
  const int64_t count = element_count(site.shape(operand));
  return works_in_place(site) && count > 1 &&
         count * kManyReads <= element_count(site.output().shape);
}

}  // namespace

Schedule::Schedule(Path path, const Graph& graph, const Region& region, const Tensors& tensors)
    : path_(path), graph_(graph), region_(region), tensors_(tensors), steps_(region.nodes.size()) {
  for (int step = 0; step < size(); ++step) {
    is_irrational_ |= is_irrational_operator(site(step));
    is_elementwise_ &= works_in_place(site(step));
    for_each_real_input(step, [&](int operand, int input) {
      steps_[input].reads += reads_each_element_once(site(step), operand) ? 1 : 2;
      steps_[input].is_kept |= is_widely_broadcast(site(step), operand);
    });
  }
  is_deep_ = path == Path::Wide || (path == Path::Filtered && is_irrational_ &&
                                    normalizations_in_a_row() >= kDeepNormalizations);
  choose_what_to_keep();
  find_last_uses();
}

int Schedule::step_of(const Value& real) const {
  return static_cast<int>(std::ranges::lower_bound(region_.nodes, real.producer) -
                          region_.nodes.begin());
}

template <class Visit>
void Schedule::for_each_real_input(int step, Visit visit) const {
  const Site here = site(step);
  for (int k = 0; k < here.input_count(); ++k) {
    if (here.input(k).real) visit(k, step_of(here.input(k)));
  }
}

int Schedule::normalizations_in_a_row() const {
  const bool ends_in_floats = is_float(site(output_step()).output().type);
  std::vector<int> counts(size());
  for (int step = 0; step < size(); ++step) {
    int& count = counts[step];
    for_each_real_input(step, [&](int, int input) { count = std::max(count, counts[input]); });
    if (ends_in_floats && sums_rounded_products(site(step)))
      count = std::max(count, kDeepNormalizations - 1);
    count += normalizes(site(step)) ? 1 : 0;
  }
  return counts.back();
}

void Schedule::choose_what_to_keep() {
  for (int number = 0; number < output_step(); ++number) {
    const Site here = site(number);
    Step& step = steps_[number];
    step.depth = 1;
    step.is_cheap = here.as<op::Dequantize>() && is_integer(here.input(0).type);
    for_each_real_input(number, [&](int, int input) {
      if (!steps_[input].is_kept) step.depth = std::max(step.depth, steps_[input].depth + 1);
      step.is_cheap = steps_[input].is_cheap && only_rearranges(here);
    });
    step.is_kept |= step.depth >= kMaxDepth || (step.reads != 1 && !step.is_cheap);
  }
}

void Schedule::find_last_uses() {
  steps_.back().last_use = output_step();
  for (int step = output_step(); step >= 0; --step) {
    const int use = steps_[step].is_kept ? step : steps_[step].last_use;
    for_each_real_input(step, [&](int, int input) {
      steps_[input].last_use = std::max(steps_[input].last_use, use);
    });
  }
}

}  // namespace exactq::oracle
