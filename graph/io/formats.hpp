#pragma once

#include <cstddef>
#include <string_view>

// Tells files apart by their first bytes.
namespace exactq::io {

inline constexpr size_t kTellingBytes = 256;
inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

bool is_zip(std::string_view start);

void refuse_lfs_pointer(std::string_view start);

// Throws BadInput, saying what the file is, if it is of a kind that people bring by mistake.
void refuse_other_formats(std::string_view start);

}  // namespace exactq::io
