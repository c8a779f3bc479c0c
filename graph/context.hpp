#pragma once

#include <string>
#include <string_view>

#include "graph/error.hpp"
#include "graph/model.hpp"

// Says where an error happened, so that the code that finds it need only say what it is.
namespace exactq {

// A node as messages name it: conv1 (Conv). One without a name goes by its first output.
std::string label_of(const ModelNode& node);

// Throws the Error being handled again, as the same class, with `place` before its message.
[[noreturn]] void rethrow_at(std::string_view place);

template <class Function>
decltype(auto) with_context(std::string_view place, Function&& function) {
  try {
    return function();
  } catch (const Error&) {
    rethrow_at(place);
  }
}

}  // namespace exactq
