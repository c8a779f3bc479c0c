#include "graph/context.hpp"

namespace exactq {
namespace {

template <class Kind>
Kind placed(const Kind& error, std::string_view place) {
  // The evaluator's errors name their node already.
  const std::string_view message = error.what();
  if (place.empty() || message.starts_with(fmt::format("{}:", place))) return error;
  return Kind("{}: {}", place, message);
}

}  // namespace

std::string label_of(const ModelNode& node) {
  const std::string& name =
      node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
  return name + " (" + node.op_type + ')';
}

void rethrow_at(std::string_view place) {
  try {
    throw;
  } catch (const NoMeaning& error) {
    throw placed(error, place);
  } catch (const BadInput& error) {
    throw placed(error, place);
  } catch (const Unsupported& error) {
    throw placed(error, place);
  } catch (const Undecided& error) {
    throw placed(error, place);
  }
}

}  // namespace exactq
