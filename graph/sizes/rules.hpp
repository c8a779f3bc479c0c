#pragma once

#include "graph/graph.hpp"
#include "graph/sizes/size.hpp"

// How each operator passes on a dependence on symbolic sizes. In doubt, a thing depends.
namespace exactq::sizes {

// A tensor's dependence on the symbolic sizes.
struct Tracked {
  SizeList axes;
  bool contents_vary = false;
  SizeList elements;       // Of a short constant whose contents vary; else empty.
  bool is_opaque = false;  // Not even its rank is known at other sizes.

  bool operator==(const Tracked&) const = default;
};

struct Operand {
  const Value* value = nullptr;  // Null for an optional input that is omitted.
  const Tracked* tracked = nullptr;
  std::string name;  // No other tensor has it.

  explicit operator bool() const { return value != nullptr; }
  const SizeList& axes() const { return tracked->axes; }
  // Nothing unless it is a short constant. A float's value is its bits.
  std::optional<SizeList> elements() const;
};
using Operands = std::vector<Operand>;

template <class T>
T attribute_of(const ModelNode& node, const std::string& name, const T& otherwise) {
  const auto found = node.attributes.find(name);
  const T* value = found == node.attributes.end() ? nullptr : std::get_if<T>(&found->second);
  return value != nullptr ? *value : otherwise;
}

// Whether the pads or the number of a node's windows are worked out from the input's size.
bool places_windows_by_size(const ModelNode& node);

// typed_rules.cpp: for a node of the graph, whose tables and windows are taken as they are.
Tracked track_typed(const Node& node, const ModelNode& origin, const Operands& inputs,
                    const Value& output, Pins& pins);

// model_rules.cpp: for a node of the model that works out tables or shapes while it is read. This
// corrects what the typed rules gave for one output, and is false for any other node.
bool track_shaping(const ModelNode& node, const Operands& inputs, size_t output, Tracked& result,
                   Pins& pins);

}  // namespace exactq::sizes
