#include "graph/ops/port_checks.hpp"

#include "graph/context.hpp"
#include "graph/limits.hpp"
#include "graph/ports.hpp"

namespace exactq::ops {
namespace {

void check_declared_type(const Port& port, DataType type) {
  if (port.type != kUndeclaredType && type != port.type)
    throw BadInput("is {}, but is declared {}", name_of(type), name_of(port.type));
}

void check_declared_shape(const Port& port, const Shape& shape) {
  if (takes_shape(port, shape)) return;
  throw BadInput("has shape {}, but is declared {}", to_string(shape), declared_shape(port));
}

void check_input(const Port& port, const InputFacts& facts) {
  limits::check_shape(facts.shape);
  check_declared_shape(port, facts.shape);
  if (!facts.value) return;
  check_declared_type(port, facts.value.type());
  if (facts.value.shape() != facts.shape) {
    throw BadInput("has shape {}, not {}", to_string(facts.value.shape()), to_string(facts.shape));
  }
}

}  // namespace

void check_inputs(const Model& model, const std::vector<InputFacts>& inputs) {
  if (inputs.size() != model.inputs.size()) {
    throw BadInput("has {} inputs, but {} were given", model.inputs.size(), inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    try {
      check_input(model.inputs[i], inputs[i]);
    } catch (const Error&) {
      rethrow_at(fmt::format("input '{}'", model.inputs[i].name));
    }
  }
}

void check_output(const Port& port, const Operand& output) {
  try {
    check_declared_type(port, output.type);
  } catch (const Error&) {
    rethrow_at(fmt::format("output '{}'", port.name));
  }
}

}  // namespace exactq::ops
