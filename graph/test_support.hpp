#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>

#include "graph/builder.hpp"
#include "graph/error.hpp"
#include "graph/resolve.hpp"

// For this folder's tests, which do without the oracle.
namespace exactq::test {

using enum DataType;
using Integers = std::vector<int64_t>;

// Whether `action` throws `Kind` with each of `phrases` in its message.
template <class Kind = BadInput>
::testing::AssertionResult refuses(const std::function<void()>& action,
                                   const std::vector<std::string>& phrases) {
  try {
    action();
  } catch (const Kind& error) {
    for (const std::string& phrase : phrases) {
      if (std::string_view(error.what()).find(phrase) == std::string_view::npos) {
        return ::testing::AssertionFailure() << "no '" << phrase << "' in: " << error.what();
      }
    }
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

class InTemporaryFolder : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = ::testing::TempDir() + "exactq-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::filesystem::path folder_;
};

// Evaluates a lone Add of equal shapes, or a Move without a fill input.
inline Tensor evaluate_simply(const Graph& graph, const Region& region, const Tensors& tensors) {
  const Node& node = graph.producer(region.output);
  const auto input = [&](int index) {
    const ValueId id = node.inputs.at(index);
    return graph.values[id].constant ? graph.values[id].constant : tensors.at(id);
  };
  Tensor result(graph.values[region.output].type, graph.values[region.output].shape);
  for (int64_t i = 0; i < result.size(); ++i) {
    if (node.op == Operator(op::Binary{op::Binary::Add})) {
      result.set_real(i, input(0).real_at(i) + input(1).real_at(i));
      continue;
    }
    const Shape place = coordinates_of(i, result.shape());
    int64_t source = 0;
    bool filled = false;
    for (size_t axis = 0; axis < place.size(); ++axis) {
      const int64_t offset = std::get<op::Move>(node.op).offsets[axis][place[axis]];
      filled |= offset == op::Move::kFill;
      source += offset;
    }
    result.set_real(i, filled ? 0 : input(0).real_at(source));
  }
  return result;
}

// The declared shapes, which must be fixed, and no values.
inline std::vector<InputFacts> declared_facts(const Model& model) {
  std::vector<InputFacts> facts;
  for (const Port& port : model.inputs) {
    Shape& shape = facts.emplace_back().shape;
    for (const Dimension& size : port.shape.value()) shape.push_back(std::get<int64_t>(size));
  }
  return facts;
}

inline Graph graph_of(const ModelBuilder& builder) {
  return resolve(builder.model(), declared_facts(builder.model()), evaluate_simply).graph;
}

inline const Value& named(const Graph& graph, const std::string& name) {
  for (const auto& [alias, id] : graph.aliases) {
    if (alias == name) return graph.values[id];
  }
  for (const Value& value : graph.values) {
    if (value.name == name) return value;
  }
  throw std::out_of_range(name);
}

inline const Node& maker(const Graph& graph, const std::string& name) {
  return graph.nodes.at(named(graph, name).producer);
}

template <class Kind>
int count_of(const Graph& graph) {
  int count = 0;
  for (const Node& node : graph.nodes) count += std::holds_alternative<Kind>(node.op) ? 1 : 0;
  return count;
}

}  // namespace exactq::test
