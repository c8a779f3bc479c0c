#include "graph/ops/schema.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <utility>

#include "graph/error.hpp"

namespace exactq::ops {
namespace {

constexpr TypeSet kIeeeFloats{Float16, Float32, Float64};

// A group may have several rows, for members that came with later opsets.
constexpr struct {
  std::string_view name;
  TypeSet types;
  int64_t first_opset = 0;
} kTypeGroups[] = {
    {"floats", kIeeeFloats},
    {"integers", kIntegers},
    {"plain", kIeeeFloats | kIntegers | TypeSet{Bool}},
    {"bytes", kBytes},
    {"indices", kIndices},
    {"wide", kIndices | TypeSet{UInt32, UInt64}},
    {"float8s", kFloat8s},
    {"narrow", kFloat8s},
    {"narrow", {Int4, UInt4}, 21},
    {"narrow", {Float4E2M1}, 23},
    {"narrow", {Float8E8M0}, 24},
    {"narrow", {Int2, UInt2}, 25},
};

// Takes the text before the first separator off `rest`.
std::string_view take_until(char separator, std::string_view& rest) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

TypeSet types_named(std::string_view name, int64_t opset) {
  std::optional<TypeSet> types;
  for (const auto& group : kTypeGroups) {
    if (group.name == name && group.first_opset <= opset)
      types = group.types | types.value_or(TypeSet{});
  }
  if (types) return *types;
  for (int number = 1; number <= static_cast<int>(Int2); ++number) {
    const std::optional<DataType> type = data_type_from_onnx(number);
    if (type && name_of(*type) == name) return {*type};
  }
  throw std::logic_error(fmt::format("a schema names the type '{}'", name));
}

// What the tensor should be and is not, or "".
std::string_view missed_shape(std::string_view wanted, const Operand& tensor) {
  if (wanted == "]" && tensor.rank() != 0) return "a scalar";
  if (wanted == "n]" && tensor.rank() != 1) return "a list";
  if (wanted == "n?]" && tensor.rank() > 1) return "a list or a scalar";
  if (wanted == "1]" && !is_scalar(tensor)) return "a scalar";
  return "";
}

}  // namespace

Schema::Slots::Slots(std::string_view words) {
  while (!words.empty()) {
    std::string_view word = take_until(',', words);
    const char mark = word.front();
    if (mark == '?' || mark == '*') word.remove_prefix(1);
    if (mark == '*' || repeating > 0) ++repeating;
    const std::string_view type = take_until('[', word);
    listed.push_back({type, word, mark == '?'});
  }
}

const Schema::Slot& Schema::Slots::operator[](size_t index) const {
  if (index < listed.size()) return listed[index];
  return listed[listed.size() - repeating + (index - listed.size()) % repeating];
}

Schema::Schema(std::string_view history, int64_t opset) : opset_(opset) {
  while (!history.empty()) {
    std::string_view word = take_until(' ', history);
    if (word.front() == '@') {
      int64_t first_opset = 0;
      std::from_chars(word.data() + 1, word.data() + word.size(), first_opset);
      if (opset < first_opset) break;
    } else if (word.find('>') != std::string_view::npos) {
      inputs_ = Slots(take_until('>', word));
      outputs_ = Slots(word);
    } else if (word.find(':') != std::string_view::npos) {
      TypeSet& allowed = variables_.at(take_until(':', word).front() - 'A').allowed;
      while (!word.empty()) allowed = allowed | types_named(take_until(',', word), opset);
    } else if (word.front() == '-') {
      std::erase(attributes_, word.substr(1));
    } else {
      attributes_.push_back(word);
    }
  }
}

void Schema::check_form(const ModelNode& node) const {
  const auto has = [&](std::string_view name) { return std::ranges::count(attributes_, name) > 0; };
  for (const auto& [name, value] : node.attributes) {
    if (!has(name) && !has("...") && !is_private_attribute(name))
      throw BadInput("{} has no attribute '{}' in opset {}", node.op_type, name, opset_);
  }
  check_names(node.inputs, inputs_, "input");
  check_names(node.outputs, outputs_, "output");
}

void Schema::check_names(const std::vector<std::string>& names, const Slots& slots,
                         std::string_view role) const {
  if (slots.repeating == 0 && names.size() > slots.listed.size()) {
    throw BadInput("'{}' is an {} too many in opset {}", names[slots.listed.size()], role, opset_);
  }
  for (size_t i = 0; i < slots.listed.size(); ++i) {
    if (!slots[i].is_optional && (i >= names.size() || names[i].empty()))
      throw BadInput("{} {} is missing, and opset {} needs it", role, i, opset_);
  }
}

void Schema::check_input(const ModelNode& node, size_t index, const Operand& input) {
  check_tensor(inputs_[index], input, "input", index, node.inputs[index]);
}

void Schema::check_output(const ModelNode& node, size_t index, const Operand& output) {
  check_tensor(outputs_[index], output, "output", index, node.outputs[index]);
}

void Schema::check_tensor(const Slot& slot, const Operand& tensor, std::string_view role,
                          size_t index, std::string_view name) {
  const auto refusal = [&](const std::string& cause) {
    return BadInput("{} {} ('{}') {}", role, index, name, cause);
  };
  const std::string_view type = name_of(tensor.type);
  Variable* const variable = slot.type.size() == 1 ? &variables_.at(slot.type[0] - 'A') : nullptr;
  if (!(variable ? variable->allowed : types_named(slot.type, opset_)).contains(tensor.type))
    throw refusal(fmt::format("cannot be {} in opset {}", type, opset_));
  if (variable != nullptr && !variable->chosen) {
    variable->chosen = tensor.type;
    variable->chosen_by = name;
  } else if (variable != nullptr && variable->chosen != tensor.type) {
    throw refusal(fmt::format("cannot be {} in opset {}, where '{}' is {}", type, opset_,
                              variable->chosen_by, name_of(*variable->chosen)));
  }
  if (const std::string_view wanted = missed_shape(slot.shape, tensor); !wanted.empty())
    throw refusal(fmt::format("has shape {}, and must be {}", to_string(tensor.shape), wanted));
}

}  // namespace exactq::ops
