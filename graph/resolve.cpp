#include "graph/resolve.hpp"

#include "graph/context.hpp"
#include "graph/ops/node_reader.hpp"

namespace exactq {

Resolved resolve(const Model& model, const std::vector<InputFacts>& inputs,
                 const ExactEvaluator& evaluate) {
  return with_context(model.source,
                      [&] { return ops::NodeReader::read_all(model, inputs, evaluate); });
}

}  // namespace exactq
