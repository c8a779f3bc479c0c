#pragma once

#include <string>

#include "fuzz/sample.hpp"

// Changes to a sample. The result may be invalid, which resolve() tells.
namespace exactq::fuzz {

// Whatever took the tensor `from` takes `to`, the model's outputs included.
void redirect(Model& model, const std::string& from, const std::string& to);

// Whatever took the tensor takes an input with this value.
void feed(Sample& sample, const std::string& name, const Tensor& value);

// Whatever took the tensor takes an initializer with this value.
void fix(Sample& sample, const std::string& name, const Tensor& value);

// Drops the nodes, inputs and initializers that no output needs.
void prune(Sample& sample);

}  // namespace exactq::fuzz
