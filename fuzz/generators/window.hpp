#pragma once

#include "fuzz/generators/draft.hpp"

namespace exactq::fuzz {

// A window over [batch, channels, spatial...].
struct Window {
  Attributes attributes;
  Integers kernel;
  Shape output;             // With the input's channels.
  bool drops_last = false;  // A window that ceil_mode would start in the padding.
};

struct WindowOptions {
  bool dilations = true;
  bool ceil_mode = false;
};

Window choose_window(Choices& choose, const Shape& input, WindowOptions options = {});
Window choose_transposed_window(Draft& draft, const Shape& input);

}  // namespace exactq::fuzz
