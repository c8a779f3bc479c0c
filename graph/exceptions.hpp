#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace exactq {

// Defined in graph/error.hpp, so that code which only catches errors needs no fmt.
template <class... Args>
struct Wording;

// A failure that the user can act on. Any other exception is a fault in exactq.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}

  template <class First, class... Rest>
  Error(typename Wording<First, Rest...>::Format format, First&& first, Rest&&... rest)
      : Error(Wording<First, Rest...>::text(format, std::forward<First>(first),
                                            std::forward<Rest>(rest)...)) {}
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
