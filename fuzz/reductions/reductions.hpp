#pragma once

#include <functional>

#include "fuzz/sample.hpp"

// The shrinker's moves. Each proposes smaller samples, valid or not, until it runs out.
namespace exactq::fuzz {

// Says whether the sample is accepted. If so, `best` has changed under the caller.
using Attempt = std::function<bool(Sample)>;

void reduce_nodes(const Sample& best, const Attempt& attempt);
void reduce_shapes(const Sample& best, const Attempt& attempt);
void reduce_values(const Sample& best, const Attempt& attempt);

// The inputs, and then the initializers.
std::vector<std::string> leaves_of(const Sample& sample);
// Empty if there is no such leaf.
Tensor leaf(const Sample& sample, const std::string& name);
void set_leaf(Sample& sample, const std::string& name, const Tensor& value);

}  // namespace exactq::fuzz
