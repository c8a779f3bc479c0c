#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/model.hpp"

namespace exactq {

// Writes a Model node by node. Every method that makes a tensor returns its name. Nothing is
// checked here: that is resolve()'s job.
class ModelBuilder {
 public:
  using Names = std::vector<std::string>;
  using Attributes = std::map<std::string, Attribute>;

  explicit ModelBuilder(int64_t opset = 21);
  // Goes on with a model that already has names in use.
  explicit ModelBuilder(Model start);

  // `stem` if no tensor has that name yet, else `stem` with a number.
  std::string fresh_name(const std::string& stem);

  std::string input(const std::string& stem, DataType type, const Shape& shape);
  std::string constant(Tensor value, const std::string& stem = "constant");
  std::string scalar(float value);
  std::string scalar(DataType integer_type, int64_t value);
  // One-dimensional int64, as shapes, axes and pads are.
  std::string integers(const std::vector<int64_t>& values);

  // An operator of another domain is written with it: "com.microsoft.QLinearAdd".
  std::string node(const std::string& op_type, Names inputs, Attributes attributes = {});
  Names node_with_outputs(size_t count, const std::string& op_type, Names inputs,
                          Attributes attributes = {});

  // Per-tensor, with constant parameters.
  std::string quantize(const std::string& x, float scale, DataType type, int64_t zero_point = 0);
  std::string dequantize(const std::string& x, float scale, DataType type, int64_t zero_point = 0);

  // Without a shape the model resolves, but ONNX's checker wants at least a rank.
  void output(const std::string& name, DataType type);
  void output(const std::string& name, DataType type, const Shape& shape);

  Model& model() { return model_; }
  const Model& model() const { return model_; }

 private:
  Model model_;
  std::map<std::string, int> uses_;  // Every name taken, with the last number put after it.
};

}  // namespace exactq
