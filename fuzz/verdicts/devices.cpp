// The commands that judge another's values: an honest device is never refuted, and a grossly wrong
// one never passes.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "driver/check_dump.hpp"
#include "driver/check_runtime.hpp"
#include "driver/samples.hpp"
#include "fuzz/defined.hpp"
#include "fuzz/verdicts/truth.hpp"
#include "fuzz/verdicts/verdicts.hpp"
#include "graph/files.hpp"
#include "graph/ulp.hpp"
#include "oracle/oracle.hpp"

namespace exactq::fuzz::verdicts {
namespace {

// As a runtime that fuses nothing: each of the model's tensors is rounded to its type.
Tensors run_in_floats(Graph graph, const std::vector<Tensor>& inputs) {
  for (Value& value : graph.values) value.real &= value.name.empty();
  Tensors tensors = initial_tensors(graph, inputs);
  for (const Region& region : regions_of(graph)) {
    const Node& last = graph.producer(region.output);
    const bool is_rounded = std::holds_alternative<op::Round>(last.op) && region.nodes.size() == 1;
    tensors[region.output] =
        is_rounded ? tensors[last.inputs[0]] : oracle::evaluate(graph, region, tensors);
  }
  return tensors;
}

// What no rounding explains: another truth value or index, a code at least a quarter of its range
// away, or a float of the other sign and many times the size of the largest.
Tensor spoiled(const Tensor& right, bool is_flag) {
  const DataType type = right.type();
  Tensor wrong = right.clone();
  double largest = 0;
  for (const double value : right.reals()) largest = std::max(largest, std::fabs(value));
  for (int64_t i = 0; i < wrong.size(); ++i) {
    if (is_float(type)) {
      const double value = -std::copysign(100 * largest, right.real_at(i));
      if (std::fabs(value) < format_of(type).max) wrong.set_real(i, representable(value, type));
    } else if (is_flag) {
      wrong.set_integer(i, right.integer_at(i) ^ 1);
    } else if (bit_width(type) == 8 || bit_width(type) == 16) {
      wrong.set_integer(i, right.integer_at(i) ^ (1 << (bit_width(type) - 2)));
    }
  }
  return wrong;
}

// An output for a device to get wrong; nothing if it is to be honest.
std::optional<size_t> choose_victim(const Executions& own, Choices& choose) {
  const size_t output = choose.below(std::ssize(own.graph.outputs));
  const ValueId id = own.graph.outputs[output];
  const Tensor& right = own.runs[0][id];
  const bool is_computed = own.graph.values[id].producer != kNone && !own.graph.values[id].constant;
  const bool can_be_spoiled =
      is_computed && difference_between(right, spoiled(right, is_flag(own.graph, id))).count > 0;
  return can_be_spoiled && choose.one_in(2) ? std::optional(output) : std::nullopt;
}

Outcome outcome_of(std::string_view command, const Check& check, const std::string& victim) {
  Outcome outcome{command, check.verdict};
  if (check.verdict == Verdict::Proved) outcome.falsehood = "samples prove nothing";
  if (check.verdict == Verdict::Tested && !victim.empty())
    outcome.falsehood = victim + " is spoiled";
  if (check.verdict == Verdict::Refuted && victim.empty()) {
    outcome.falsehood = fmt::format("the device is honest, but {}: {}", check.findings.at(0).tensor,
                                    check.findings.at(0).detail);
  }
  return outcome;
}

}  // namespace

void question_runtime(Subject& subject, Choices& choose, Outcomes& outcomes) {
  const Model& whole = subject.model();
  const Executions& own = subject.own();
  const std::optional<size_t> victim = choose_victim(own, choose);
  const std::string name = victim ? whole.outputs[*victim].name : "";
  const bool is_right_in_parts = choose.one_in(2);
  bool has_spoiled = false;
  const auto device = [&](const Model& model, const std::vector<Tensor>& inputs) {
    const Graph graph = graph_for(model, inputs);
    Tensors values;
    if (!if_defined([&] { values = run_in_floats(graph, inputs); }))
      return runtime::Reply{runtime::Reply::Unsupported, {}, "a float has no meaning"};
    runtime::Reply reply;
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      Tensor& output = reply.outputs.emplace_back(values[graph.outputs[i]]);
      if (model.outputs[i].name != name) continue;
      if (is_right_in_parts && model.nodes.size() < whole.nodes.size()) continue;
      const ValueId id = own.graph.outputs[*victim];
      // On the sample, it is the exact value that must be far away.
      const bool is_sample = inputs == subject.sample().inputs;
      output = spoiled(is_sample ? own.runs[0][id] : output, is_flag(own.graph, id));
      has_spoiled |= is_sample;
    }
    return reply;
  };
  const Check check =
      check_runtime(whole, {{.name = "device", .function = device}, subject.given(false)});
  if (!victim || has_spoiled) outcomes.push_back(outcome_of("runtime", check, name));
}

void question_dump(Subject& subject, Choices& choose, Outcomes& outcomes) {
  const Executions& own = subject.own();
  const Graph& graph = own.graph;
  const std::optional<size_t> victim = choose_victim(own, choose);
  const ValueId wrong = victim ? graph.outputs[*victim] : kNone;
  Tensors values = victim ? own.runs[0] : run_in_floats(graph, subject.sample().inputs);
  if (victim) values[wrong] = spoiled(values[wrong], is_flag(graph, wrong));

  const ScratchFolder scratch;
  const bool has_gaps = choose.one_in(2);
  for (const Region& region : regions_of(graph)) {
    const std::string& name = graph.values[region.output].name;
    if (name.empty() || (has_gaps && region.output != wrong && choose.one_in(2))) continue;
    save_tensor(values[region.output], name, scratch.path() / (name + ".pb"));
  }
  const Check check = check_dump(subject.model(), {scratch.path(), subject.given(false)});
  outcomes.push_back(outcome_of("dump", check, victim ? graph.values[wrong].name : ""));
}

}  // namespace exactq::fuzz::verdicts
