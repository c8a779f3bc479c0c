#pragma once

#include <fmt/core.h>

#include "graph/exceptions.hpp"

// Lets an exception be made as fmt::format makes a string: BadInput("no input {}", name).
template <class... Args>
struct exactq::Wording {
  using Format = fmt::format_string<Args...>;

  static std::string text(Format format, Args&&... args) {
    return fmt::format(format, std::forward<Args>(args)...);
  }
};
