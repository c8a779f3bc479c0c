#include "rewriter/export/fragment.hpp"

#include <algorithm>

namespace exactq::exporter {

std::string FragmentWriter::import(const std::string& name) {
  return imports_.emplace(fresh_name("input"), name).first->first;
}

std::string FragmentWriter::cast(const std::string& x, DataType from, DataType to) {
  if (from == to) return x;
  return node("Cast", {x}, {{"to", static_cast<int64_t>(to)}});
}

std::string FragmentWriter::on_axes(const std::string& op_type, const std::string& x,
                                    const std::vector<int64_t>& axes) {
  if (axes.empty()) return x;
  const int64_t as_input_from = op_type == "ReduceMax" || op_type == "ReduceMin" ? 18 : 13;
  return opset() < as_input_from ? node(op_type, {x}, {{"axes", axes}})
                                 : node(op_type, {x, integers(axes)});
}

std::string FragmentWriter::transpose(const std::string& x, const std::vector<int64_t>& order) {
  return std::ranges::is_sorted(order) ? x : node("Transpose", {x}, {{"perm", order}});
}

std::string FragmentWriter::slice(const std::string& x, int64_t axis, int64_t start, int64_t end,
                                  int64_t step) {
  return node("Slice", {x, integers({start}), integers({end}), integers({axis}), integers({step})});
}

Fragment FragmentWriter::finish(std::string result, std::string output, int position) && {
  // The result takes the output's name, so a node has to make it.
  if (imports_.contains(result) || model().initializers.contains(result)) {
    result = node("Identity", {result});
  }
  return {std::move(model()), std::move(imports_), std::move(result), std::move(output), position};
}

}  // namespace exactq::exporter
