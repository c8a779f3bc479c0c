#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "driver/input_options.hpp"

// The values that a user gives for a model's inputs. All here throws BadInput, naming the input.
namespace exactq {

// By the name of an input or an initializer. Each has the type and the shape that the model takes.
using GivenValues = std::map<std::string, Tensor>;

GivenValues load_given(const Model& model, const InputOptions& options);

// From input_0.pb, input_1.pb and so on. A tensor goes by its name if the model has such an input
// or initializer, and else by its place.
GivenValues load_input_folder(const Model& model, const std::filesystem::path& folder);

void require_all_inputs(const Model& model, const GivenValues& given,
                        const std::filesystem::path& folder);

// ONNX lets an initializer be the default of an input. This puts the values that are given for
// initializers into the model, and leaves `options` with those of the other inputs, in memory.
void feed_initializers(Model& model, InputOptions& options);

void check_input(const Port& port, const Tensor& tensor);
void check_input_shape(const Port& port, const Shape& shape);
// For all of the model's inputs, in order.
void check_inputs(const Model& model, const std::vector<Tensor>& inputs);

// NAME=VALUE; or VALUE alone, for a model with one input.
struct Assignment {
  std::string name;
  std::string value;
};
Assignment split_assignment(const Model& model, const std::string& text);

// Its index among the model's inputs.
size_t input_named(const Model& model, const std::string& name);

}  // namespace exactq
