#include "graph/ports.hpp"

#include <algorithm>

namespace exactq {

Port fixed_port(std::string name, DataType type, const Shape& shape) {
  return {std::move(name), type, std::vector<Dimension>(shape.begin(), shape.end())};
}

bool takes_shape(const Port& port, const Shape& shape) {
  const auto fits = [](const Dimension& declared, int64_t size) {
    const auto* fixed = std::get_if<int64_t>(&declared);
    return fixed == nullptr || *fixed == size;
  };
  return !port.shape || std::ranges::equal(*port.shape, shape, fits);
}

std::string declared_shape(const Port& port) {
  if (!port.shape) return "any shape";
  std::string text;
  for (const Dimension& dimension : *port.shape) {
    if (!text.empty()) text += ", ";
    const auto* name = std::get_if<std::string>(&dimension);
    text += name == nullptr ? std::to_string(std::get<int64_t>(dimension))
            : name->empty() ? "?"
                            : *name;
  }
  return '[' + text + ']';
}

}  // namespace exactq
