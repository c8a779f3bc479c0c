#pragma once

#include <string>
#include <vector>

#include "driver/program.hpp"
#include "fuzz/sample.hpp"

// Puts a finding so that a person can check it by hand.
namespace exactq::fuzz {

// The last node of the region that is neither a Q nor a DQ, if it has one.
const Node& main_node(const Graph& graph, const Region& region);

// The value that a region's last node rounds, at one element; "" if that is no Q of a real value.
std::string describe_rounding(const Graph& graph, const Region& region, const Tensors& tensors,
                              int64_t element);

// A line for each input, initializer and node.
std::vector<std::string> listing_of(const Sample& sample);

}  // namespace exactq::fuzz
