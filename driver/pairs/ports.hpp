#pragma once

#include <string_view>

#include "driver/input_options.hpp"
#include "driver/size_choice.hpp"
#include "graph/resolve.hpp"

// Which ports of two models stand for each other.
namespace exactq {

// For each of `ports`, the place of its like among `others`: the one of its name, and else the next
// that no name claims. Throws BadInput if those do not come out even.
std::vector<size_t> places_of(const std::vector<Port>& ports, const std::vector<Port>& others,
                              std::string_view what);

// Says which ports are paired by their order alone, if there are several; else empty.
std::string note_on_order(const std::vector<Port>& ports, const std::vector<Port>& others,
                          std::string_view what);

// For each input of the lowered model, its place among the original's.
std::vector<size_t> input_order_of(const Model& original, const Model& lowered);

template <class T>
std::vector<T> picked(const std::vector<T>& all, const std::vector<size_t>& places) {
  std::vector<T> result;
  result.reserve(places.size());
  for (const size_t place : places) result.push_back(all[place]);
  return result;
}

// The original's inputs, at sizes that both models declare. Either's symbols may be given sizes.
std::vector<InputFacts> read_shared_inputs(const Model& original, const Model& lowered,
                                           InputOptions options, SizeChoice choice);

}  // namespace exactq
