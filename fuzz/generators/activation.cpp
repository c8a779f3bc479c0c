#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {
namespace {

struct Function {
  const char* op_type;
  int64_t first_opset;
  double (*estimate)(double);
};

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double swish(double x) { return x * logistic(1.7 * x); }

constexpr Function kFunctions[] = {
    {"Sigmoid", 10, logistic},
    {"Tanh", 10, [](double x) { return std::tanh(x); }},
    {"Erf", 10, [](double x) { return std::erf(x); }},
    {"Exp", 10, [](double x) { return std::exp(std::min(x, 40.0)); }},
    {"Gelu", 20, swish},
    {"com.microsoft.Gelu", 10, swish},
    {"HardSwish", 14, swish},
    {"HardSigmoid", 10, logistic},
    {"Neg", 10, [](double x) { return -x; }},
    {"Abs", 10, [](double x) { return std::fabs(x); }},
    {"Floor", 10, [](double x) { return std::floor(x); }},
    {"Ceil", 10, [](double x) { return std::ceil(x); }},
    {"Round", 11, [](double x) { return std::round(x); }},
};

Flow clip(Draft& draft, const Flow& x, std::optional<double> low, std::optional<double> high) {
  const Extent extent = x.extent.through([&](double value) {
    return std::min(std::max(value, low.value_or(value)), high.value_or(INFINITY));
  });
  if (!draft.has_opset(11)) {
    Attributes bounds;
    if (low) bounds["min"] = static_cast<float>(near_value(*low, DataType::Float32));
    if (high) bounds["max"] = static_cast<float>(near_value(*high, DataType::Float32));
    return x.mapped(draft.node("Clip", {x.name}, std::move(bounds)), extent);
  }
  const auto bound = [&](std::optional<double> value) -> std::string {
    if (!value) return "";
    const Flow plain{draft.real(*value), {}, Extent::around(*value, 0)};
    return draft.choose.one_in(8) ? dequantize(draft, quantize(draft, plain)).name : plain.name;
  };
  return x.mapped(draft.node("Clip", {x.name, bound(low), bound(high)}), extent);
}

// A range narrower than the type's, between a Q and its DQ.
Flow clip_codes(Draft& draft, const Flow& x) {
  const DataType type = x.quantization->type;
  const Range range = range_of(type);
  const std::string low = draft.builder.scalar(type, range.low + draft.choose.below(32));
  const std::string high = draft.builder.scalar(type, range.high - draft.choose.below(32));
  return x.moved(draft.node("Clip", {x.name, low, high}), x.shape);
}

}  // namespace

float choose_alpha(Choices& choose) {
  return choose.one_in(3) ? static_cast<float>(choose.real(-2, 2))
                          : choose.pick({0.1F, 0.01F, 0.5F, 0.25F, 0.2F, 0.0F, 1.0F, -1.0F, 3.0F});
}

Flow add_relu(Draft& draft) {
  const Flow x = take(draft);
  const Extent positive = x.extent.through([](double value) { return std::max(value, 0.0); });
  // A calibration that saw the negative values puts the zero point above the minimum.
  return x.mapped(draft.node("Relu", {x.name}),
                  draft.choose.one_in(3) ? hull(positive, x.extent) : positive);
}

Flow add_leaky_relu(Draft& draft) {
  const Flow x = take(draft);
  if (draft.choose.one_in(4)) {
    const Shape shape = choose_broadcast(draft.choose, x.shape);
    const Flow slope = new_weights(draft, shape, {-0.2, 0.6}, kWholeTensor);
    return x.mapped(draft.node("PRelu", {x.name, slope.name}), x.extent);
  }
  const float alpha = choose_alpha(draft.choose);
  return x.mapped(
      draft.node("LeakyRelu", {x.name},
                 alpha == 0.01F ? Attributes{} : Attributes{{"alpha", alpha}}),
      x.extent.through([&](double value) { return value < 0 ? alpha * value : value; }));
}

Flow add_clip(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_movable(draft, kAnyRank);
  if (x.is_codes) return clip_codes(draft, x);
  if (choose.one_in(4)) return clip(draft, x, 0, 6);
  std::optional<double> low = x.extent.at(choose.real(0, 0.4));
  std::optional<double> high = x.extent.at(choose.real(0.6, 1));
  if (choose.one_in(32)) std::swap(low, high);
  if (choose.one_in(4)) (choose.one_in(2) ? low : high).reset();
  return clip(draft, x, low, high);
}

Flow add_function(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take(draft);
  const Function* function = &kFunctions[choose.below(std::ssize(kFunctions))];
  if (!draft.has_opset(function->first_opset)) function = kFunctions;
  const std::string op_type = function->op_type;
  Attributes attributes;
  if (op_type == "Gelu" && choose.one_in(2)) attributes["approximate"] = "tanh";
  if (op_type == "HardSigmoid" && choose.one_in(2))
    attributes = {{"alpha", choose_alpha(choose)},
                  {"beta", static_cast<float>(choose.real(0.25, 0.75))}};
  return x.mapped(draft.node(op_type, {x.name}, std::move(attributes)),
                  x.extent.through(function->estimate));
}

Flow made_positive(Draft& draft, const Flow& x) {
  Choices& choose = draft.choose;
  const double most = std::max(x.extent.magnitude(), 1e-3);
  const double least = most * choose.real(0.05, 0.5);
  // Unguarded, it mostly has no meaning, on which the two sides must agree too.
  if (choose.one_in(24)) return x.expected_in({least, most});
  if (choose.one_in(2)) return clip(draft, x, least, std::nullopt).expected_in({least, most});
  const std::string magnitude =
      choose.one_in(2) ? draft.node("Relu", {x.name}) : draft.node("Abs", {x.name});
  const Flow sum =
      x.mapped(draft.node("Add", {magnitude, draft.real(least)}), {least, least + most});
  // After a Q the values are positive still, but the codes' type allows others.
  return choose.one_in(3) ? dequantize(draft, quantize(draft, sum)).expected_in(sum.extent) : sum;
}

Flow add_partial_function(Draft& draft) {
  const Flow x = made_positive(draft, take(draft));
  const auto function = draft.choose.pick<Function>({
      {"Sqrt", 10, [](double value) { return std::sqrt(value); }},
      {"Log", 10, [](double value) { return std::log(value); }},
      {"Reciprocal", 10, [](double value) { return 1 / value; }},
  });
  return x.mapped(draft.node(function.op_type, {x.name}), x.extent.through(function.estimate));
}

// SiLU and its kin, which use their input twice.
Flow add_gate(Draft& draft) {
  const Flow x = take(draft);
  Flow gate = x.mapped(draft.node(draft.choose.pick({"Sigmoid", "HardSigmoid"}), {x.name}), {0, 1});
  if (draft.choose.one_in(3)) gate = dequantize(draft, quantize(draft, gate));
  return x.mapped(draft.node("Mul", {x.name, gate.name}), x.extent.through(swish));
}

}  // namespace exactq::fuzz
