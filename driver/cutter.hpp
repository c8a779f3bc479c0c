#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/model.hpp"
#include "graph/region.hpp"
#include "graph/streams.hpp"

namespace exactq {

// With the value's name, type and static shape.
Port port_of(const Value& value);

// A part of a model as a model of its own. Its nodes are the original ones, with their constants,
// so a runtime finds the same patterns to fuse.
struct Piece {
  Model model;
  std::vector<ValueId> inputs;  // In the whole graph, in the order of the model's.
  std::vector<ValueId> inside;  // The visible values that it computes, the output included.
  ValueId output = kNone;
};

// A piece with the same exact output, whose inputs of codes are floats that pass a Q.
struct Surrounded {
  Model model;
  std::vector<Tensor> inputs;
  Model quantizers;  // Those Qs alone, whose outputs are the piece's own inputs.
};

// Cuts a model at its visible values: those that are stored, vary, and have a name in the model.
class Cutter {
 public:
  // Both must outlive the cutter.
  Cutter(const Model& model, const Graph& graph);

  // Empty if the value is not visible.
  const std::string& name_of(ValueId value) const { return names_[value]; }
  // Every name that stands for a visible value.
  const std::map<std::string, ValueId>& visible() const { return visible_; }

  // All that lies between `output` and the nearest values that are `known`, or inputs.
  Piece cut(ValueId output, const std::function<bool(ValueId)>& known) const;

  // Nothing if the region's output lies inside one of the model's nodes. If one of its inputs does,
  // the piece goes back to the visible values before that.
  std::optional<Piece> cut(const Region& region) const;

  // A runtime may choose its kernel by the Qs before a node and the DQ after it, so this adds those
  // that the model has. Nothing if it has no such Q.
  std::optional<Surrounded> surround(const Piece& piece, const std::vector<Tensor>& inputs) const;

 private:
  void add_name(const std::string& name, ValueId value);
  Port port_for(const std::string& name) const;
  bool may_cut(int consumer, ValueId value) const;
  std::set<int> nodes_behind(ValueId output, const std::function<bool(ValueId)>& known) const;
  void requantize_output(ValueId codes, Model& piece) const;
  std::string unused_name(std::string name) const;

  const Model& model_;
  const Graph& graph_;
  StreamSums stream_sums_;  // Those that the whole graph rounds.
  std::vector<std::string> names_;
  std::map<std::string, ValueId> visible_;
  std::map<std::string, int> producers_;
  std::set<std::pair<int, ValueId>> reads_;  // Model nodes, with the values that they take.
  // Constants that come from the shape of a tensor, which a piece may lack.
  std::map<std::string, Tensor> from_shapes_;
};

}  // namespace exactq
