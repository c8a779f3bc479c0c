#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace exactq::io {

// As write_file, for contents that lie in several places.
void write_pieces(const std::filesystem::path& path, std::span<const std::string_view> pieces);

}  // namespace exactq::io
