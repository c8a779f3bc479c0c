#include "prover/prover.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "prover/codes.hpp"
#include "prover/enclosure.hpp"
#include "prover/parameters.hpp"
#include "prover/ranges.hpp"
#include "prover/table.hpp"
#include "prover/witness.hpp"

namespace exactq::prover {
namespace {

template <class T>
bool same_values(const Array<T>& a, const Array<T>& b, const Shape& shape) {
  return fits(a.shape, shape) &&
         std::ranges::count(map_arrays<uint8_t>(std::equal_to<>(), a, b).values, 0) == 0;
}

// Compares the plan's last step with the region's last node.
class LastStep {
 public:
  LastStep(Derivation& derivation, const Region& region, const plan::Plan& plan, int64_t allowed)
      : derivation_(derivation),
        plan_(plan),
        enclosures_(derivation),
        node_(derivation.graph.producer(region.output)),
        slot_(static_cast<Slot>(plan.steps.size()) - 1),
        step_(plan.steps.back()),
        allowed_(allowed) {}

  Distance compare() {
    if (element_count(step_.shape) == 0) return {};
    Distance distance = compare_result();
    enclosures_.check_names(plan_);
    return distance;
  }

 private:
  Distance compare_result() {
    const auto* quantize = std::get_if<op::Quantize>(&node_.op);
    if (quantize != nullptr && is_real(node_.inputs[0])) return compare_quantize(*quantize);
    if (std::holds_alternative<plan::Table>(step_.action)) {
      require(step_.type == DataType::Bool, "a table stands for no comparison");
      return compare_table(derivation_, slot_, node_.output, Grid(GridPoint{1, 0, {0, 1}}),
                           allowed_);
    }
    if (const auto* decide = std::get_if<plan::Decide>(&step_.action)) {
      check_decision(*decide);
    } else if (const auto* dequantize = std::get_if<plan::Dequantize>(&step_.action)) {
      check_product(*dequantize);
    } else if (step_.domain == plan::Domain::Stored) {
      check_native();
    } else {
      check_integers();
    }
    return {};
  }

  bool is_real(ValueId value) const { return derivation_.graph.values[value].real; }
  bool is_round() const { return std::holds_alternative<op::Round>(node_.op); }

  Distance compare_quantize(const op::Quantize& quantize) {
    const auto [scale, zero_point] = parameters_of(derivation_, node_, quantize.granularity);
    if (const auto* decide = std::get_if<plan::Decide>(&step_.action)) {
      require(same_values(decide->scale, scale, step_.shape) &&
                  same_values(decide->zero_point, zero_point, step_.shape),
              "the plan rounds to another grid");
      enclosures_.encloses(step_.operands.at(0), node_.inputs[0]);
      return {};
    }
    const auto point = [&](double size, int64_t zero) {
      return GridPoint{1 / Rational(size), zero, range_of(step_.type)};
    };
    return compare_codes(derivation_, slot_, node_.inputs[0],
                         map_arrays<GridPoint>(point, scale, zero_point), allowed_);
  }

  // A stored result is the exact one, rounded once.
  void check_decision(const plan::Decide& decide) {
    require(decide.scale == Array(1.0) && decide.zero_point == Array<int64_t>(0),
            "the plan rounds to another grid");
    if (is_round()) {
      enclosures_.encloses(step_.operands.at(0), node_.inputs[0]);
      return;
    }
    require(is_float(step_.type) && !std::holds_alternative<op::Quantize>(node_.op) &&
                derivation_.step(step_.operands.at(0)).domain == plan::Domain::Enclosure,
            "the plan rounds a result that is not rounded to nearest");
    enclosures_.applies(step_.operands[0], node_);
  }

  void check_product(const plan::Dequantize& dequantize) {
    const plan::Step& codes = derivation_.step(step_.operands.at(0));
    require(is_round() && step_.type == DataType::Float32 &&
                codes.domain == plan::Domain::Integer && codes.shape == step_.shape &&
                codes.range.magnitude() <= (1 << 24) && fits(dequantize.scale.shape, step_.shape),
            "a float32 product would round twice");
    const Exacts scale = exact_values(
        Tensor::of_reals(DataType::Float32, dequantize.scale.shape,
                         {dequantize.scale.values.begin(), dequantize.scale.values.end()}));
    require(derivation_.same(derivation_.sum(node_.inputs[0]), Sum::of(step_.operands[0]) * scale),
            "the plan dequantizes another value");
  }

  void check_native() {
    std::vector<DataType> types;
    for (const ValueId input : node_.inputs) {
      require(!is_real(input), "a real value is stored too early");
      types.push_back(derivation_.graph.values[input].type);
    }
    require(plan::is_native(node_.op, types, step_.type),
            "hardware does not round this operator correctly");
    enclosures_.applies(slot_, node_);
  }

  // An integer result that check_steps() has shown not to wrap.
  void check_integers() {
    require(step_.domain == plan::Domain::Integer, "the plan's result is not stored");
    const bool on_floats =
        !step_.operands.empty() && std::ranges::any_of(step_.operands, [&](Slot operand) {
          return derivation_.step(operand).domain == plan::Domain::Enclosure ||
                 is_float(derivation_.step(operand).type);
        });
    if (on_floats) {
      enclosures_.applies(slot_, node_);
    } else {
      require(derivation_.same(derivation_.sum(is_round() ? node_.inputs[0] : node_.output),
                               Sum::of(slot_)),
              "the plan computes other integers than the region");
    }
  }

  Derivation& derivation_;
  const plan::Plan& plan_;
  EnclosureCheck enclosures_;
  const Node& node_;
  const Slot slot_;
  const plan::Step& step_;
  const int64_t allowed_;
};

}  // namespace

Proof prove(const Graph& graph, const Region& region, const Tensors& tensors,
            const plan::Plan& plan, const PlanRunner& run, int64_t max_ulp) {
  try {
    check_steps(graph, region, plan);
  } catch (const Unproved& failure) {
    return {.reason = failure.reason};  // Such a plan is not safe to run.
  }

  Distance distance;
  std::string doubt;
  try {
    Derivation derivation(graph, region, tensors, plan);
    distance = LastStep(derivation, region, plan, max_ulp).compare();
    if (distance.bound <= max_ulp) return {Proof::Proved, distance.bound};
    doubt =
        distance.bound >= Distance::kUnknown
            ? "the plan's rounding has no bound"
            : fmt::format("the plan's rounding can be {} ULP off within its accumulator's range",
                          distance.bound);
  } catch (const Unproved& failure) {
    doubt = failure.reason;
  }

  std::optional<Witness> witness =
      find_witness(graph, region, tensors, plan, run, distance.suspects, max_ulp);
  if (!witness) return {.reason = doubt + ", but no input was found that shows a difference"};
  std::string reason =
      fmt::format("output {} is {} where it should be {}",
                  to_string(coordinates_of(witness->element, graph.values[region.output].shape)),
                  witness->actual, witness->expected);
  return {Proof::Refuted, 0, std::move(reason), std::move(witness)};
}

}  // namespace exactq::prover
