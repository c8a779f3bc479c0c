#pragma once

#include "graph/error.hpp"

namespace exactq::fuzz {

// Runs a check, and says whether it came to its end: generated inputs can lack a meaning, or lie
// past the oracle's limit of work.
template <class Check>
bool if_defined(Check check) {
  try {
    check();
    return true;
  } catch (const NoMeaning&) {
    return false;
  } catch (const Undecided&) {
    return false;
  }
}

}  // namespace exactq::fuzz
