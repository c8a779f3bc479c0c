#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/choices.hpp"
#include "fuzz/generators/extent.hpp"
#include "fuzz/sample.hpp"
#include "graph/builder.hpp"

namespace exactq::fuzz {

using Names = ModelBuilder::Names;
using Attributes = ModelBuilder::Attributes;
using Integers = std::vector<int64_t>;

struct Quantization;

// A tensor that later operators can take: floats, or codes that await their DQ.
struct Flow {
  std::string name;
  Shape shape;
  Extent extent;  // Of the values that it stands for.
  // Of the codes; or of the DQ from which the floats descend, if any.
  std::shared_ptr<const Quantization> quantization;
  bool is_codes = false;

  int64_t rank() const { return std::ssize(shape); }
  int64_t size() const { return element_count(shape); }

  // What an operator made of this tensor.
  Flow moved(std::string result, Shape result_shape) const {
    return {std::move(result), std::move(result_shape), extent, quantization, is_codes};
  }
  Flow mapped(std::string result, Extent result_extent) const {
    return {std::move(result), shape, result_extent, quantization};
  }
  Flow expected_in(Extent other) const { return {name, shape, other, quantization, is_codes}; }
};

// What holds for a whole model, as it would if one exporter had written it.
struct Habits {
  int64_t opset = 21;
  DataType float_type = DataType::Float32;
  int scale_bits = 24;  // Significant bits. Ties are common with few.
  bool unusual_types = false;
  bool run_time_parameters = false;
  bool computed_parameters = false;
  int64_t most_elements = 0;  // Operators try to keep their results within this.

  bool is_large() const { return most_elements > 1024; }
};

Habits choose_habits(Choices& choose);

// A model that is being generated.
class Draft {
 public:
  Draft(Choices& choices, const Habits& chosen_habits);

  Choices& choose;
  const Habits habits;
  ModelBuilder builder;
  std::vector<Flow> flows;  // The next operator takes the last.
  std::optional<Flow> last_bias;

  bool has_opset(int64_t opset) const { return habits.opset >= opset; }
  std::string node(const std::string& op_type, Names inputs, Attributes attributes = {}) {
    return builder.node(op_type, std::move(inputs), std::move(attributes));
  }
  std::string cast(const std::string& x, DataType type);

  std::string input(const std::string& stem, Tensor value);
  // An initializer; or, by the habits, a Constant node or an input.
  std::string parameter(const std::string& stem, Tensor value);
  // A scalar of the model's float type.
  std::string real(double value);
  // An attribute before `first_opset`, and from then on the next input.
  void add_list(const std::string& name, const Integers& list, int64_t first_opset, Names& inputs,
                Attributes& attributes);
  // Counted from the end now and then.
  int64_t spelling_of(int64_t axis, int64_t rank);

  void note_bias(std::string_view form) { sample_.bias_forms.push_back(form); }
  void output(const Flow& flow);
  Sample finish() &&;

 private:
  Sample sample_;
};

}  // namespace exactq::fuzz
