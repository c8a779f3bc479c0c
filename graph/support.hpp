#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace exactq {

struct SupportedOperator {
  std::string_view domain;
  std::string_view op_type;
  int64_t first_opset;
  int64_t last_opset;
};

// The operators that resolve() reads, by domain and then by name.
std::vector<SupportedOperator> supported_operators();

}  // namespace exactq
