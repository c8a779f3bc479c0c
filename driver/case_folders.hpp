#pragma once

#include <filesystem>
#include <vector>

#include "graph/files.hpp"

// What a case may take the place of. Files beside those of a case are the user's, and always stay.
namespace exactq {

// As write_folder, and nothing remains of a case that was there. Throws BadInput if there is only a
// part of one, such as a model.onnx.
void write_case_folder(const std::filesystem::path& folder, const FillFolder& fill);

// `wanted`; or wanted~2 and so on, if it holds any of `inputs`, or anything but a case from exactq.
// With `may_replace`, also if that refuses the case.
std::filesystem::path place_for_case(
    const std::filesystem::path& wanted, const std::vector<std::filesystem::path>& inputs = {},
    const std::function<bool(const std::filesystem::path&)>& may_replace = nullptr);

void remove_case(const std::filesystem::path& folder);

enum class WitnessLayout : uint8_t {
  Numbered,  // Each in a folder such as 1-name.
  Nested,    // The first in the folder itself, with lowered/ and finding_N/ below it.
};
// Throws BadInput if witnesses would replace one of `inputs`, or what exactq did not write.
void check_witness_folder(const std::filesystem::path& folder, WitnessLayout layout,
                          const std::vector<std::filesystem::path>& inputs);

}  // namespace exactq
