#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace exactq {

// A failure that the user can act on. Any other exception is a fault in exactq.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Bad usage, a bad file, or one past a size limit.
class BadInput : public Error {
 public:
  using Error::Error;
};

// The inputs lead to a value with no meaning: 0/0, a zero scale, an index out of range.
class NoMeaning : public BadInput {
 public:
  using BadInput::BadInput;
};

// Valid ONNX that exactq does not handle.
class Unsupported : public Error {
 public:
  using Error::Error;
};

// The oracle reached its limit of work.
class Undecided : public Error {
 public:
  using Error::Error;
};

}  // namespace exactq
