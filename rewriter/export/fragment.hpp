#pragma once

#include <map>
#include <string>

#include "graph/builder.hpp"

namespace exactq::exporter {

// Thrown where standard integer operators cannot carry out a plan.
struct Inexpressible {
  std::string reason;
};

// The nodes that take the place of one region. Its tensors have names of their own.
struct Fragment {
  Model body;
  std::map<std::string, std::string> imports;  // From a name here to one of the model.
  std::string result;
  std::string output;  // The model's name for the result.
  int position = 0;    // The index of the model's node that made it.
};

class FragmentWriter : public ModelBuilder {
 public:
  explicit FragmentWriter(int64_t opset) : ModelBuilder(opset) {}

  int64_t opset() const { return model().opsets.at(""); }

  // The name here of one of the model's tensors.
  std::string import(const std::string& name);

  std::string cast(const std::string& x, DataType from, DataType to);
  // For Squeeze, Unsqueeze and the reductions, whose axes became an input at some opset.
  std::string on_axes(const std::string& op_type, const std::string& x,
                      const std::vector<int64_t>& axes);
  std::string transpose(const std::string& x, const std::vector<int64_t>& order);
  std::string slice(const std::string& x, int64_t axis, int64_t start, int64_t end, int64_t step);

  Fragment finish(std::string result, std::string output, int position) &&;

 private:
  std::map<std::string, std::string> imports_;
};

}  // namespace exactq::exporter
