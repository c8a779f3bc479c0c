#include "fuzz/generators/draft.hpp"

#include "fuzz/generators/quantization.hpp"
#include "fuzz/generators/values.hpp"

namespace exactq::fuzz {

Habits choose_habits(Choices& choose) {
  Habits habits;
  habits.opset = choose.one_in(3) ? choose.between(10, 27) : choose.pick({21, 21, 19, 13, 23, 25});
  habits.float_type = choose.weighted<DataType>({{28, DataType::Float32},
                                                 {habits.opset >= 19 ? 3 : 0, DataType::Float16},
                                                 {habits.opset >= 22 ? 2 : 0, DataType::BFloat16}});
  habits.scale_bits = choose.weighted<int>({{5, 24}, {2, 1}, {1, 3}});
  habits.unusual_types = choose.one_in(4);
  habits.run_time_parameters = choose.one_in(8);
  habits.computed_parameters = choose.one_in(12);
  habits.most_elements = choose.weighted<int64_t>({{900, 96}, {121, 512}, {3, 8192}});
  return habits;
}

Draft::Draft(Choices& choices, const Habits& chosen_habits)
    : choose(choices), habits(chosen_habits), builder(habits.opset) {}

std::string Draft::cast(const std::string& x, DataType type) {
  return node("Cast", {x}, {{"to", static_cast<int64_t>(type)}});
}

std::string Draft::input(const std::string& stem, Tensor value) {
  const Tensor& kept = sample_.inputs.emplace_back(std::move(value));
  return builder.input(stem, kept.type(), kept.shape());
}

std::string Draft::parameter(const std::string& stem, Tensor value) {
  if (habits.run_time_parameters && choose.one_in(2)) return input(stem, std::move(value));
  // com.microsoft's Q and DQ take 4-bit tensors before the opset in which Constant gives them.
  if (habits.computed_parameters && choose.one_in(6) &&
      (has_opset(21) || bit_width(value.type()) != 4))
    return node("Constant", {}, {{"value", std::move(value)}});
  return builder.constant(std::move(value), stem);
}

std::string Draft::real(double value) {
  const DataType type = habits.float_type;
  return builder.constant(
      Tensor::of_reals(type, {}, {std::isinf(value) ? value : near_value(value, type)}));
}

void Draft::add_list(const std::string& name, const Integers& list, int64_t first_opset,
                     Names& inputs, Attributes& attributes) {
  if (has_opset(first_opset)) {
    inputs.push_back(builder.integers(list));
  } else {
    attributes[name] = list;
  }
}

int64_t Draft::spelling_of(int64_t axis, int64_t rank) {
  return has_opset(11) && choose.one_in(3) ? axis - rank : axis;
}

void Draft::output(const Flow& flow) {
  if (std::ranges::count(builder.model().outputs, flow.name, &Port::name) != 0) return;
  builder.output(flow.name, flow.is_codes ? flow.quantization->type : habits.float_type,
                 flow.shape);
}

Sample Draft::finish() && {
  sample_.model = std::move(builder.model());
  sample_.seed = choose.stream().next();
  return std::move(sample_);
}

}  // namespace exactq::fuzz
