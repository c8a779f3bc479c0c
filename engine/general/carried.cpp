#include "engine/general/chunks.hpp"

namespace exactq::engine::general {

Carried::Carried(const Graph& graph) : uses_(graph.values.size()) {
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) ++uses_[input];
  }
}

void Carried::clear() {
  reals_.clear();
  measured_ = kNone;
}

real::Bounds<double> Carried::extremes_of(ValueId stored, const Operand& x, Isa isa) {
  if (measured_ != stored) extremes_ = extremes(x, real::kernels_for(isa));
  measured_ = stored;
  return extremes_;
}

}  // namespace exactq::engine::general
