#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/model.hpp"

// A case is a folder with a model, and folders test_data_set_N that hold input_N and output_N.
// The model is model.onnx or model.textproto; a tensor is .pb, .npy or .textproto.
namespace exactq {

struct DataSet {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

struct Case {
  Model model;
  std::vector<DataSet> data_sets;
};

// The version of docs/meaning.md. It rises with each release that gives some model other bits.
inline constexpr int kMeaningVersion = 2;

// The version under which a case's outputs were recorded, which is 1 if its model names none.
// Throws Unsupported if it is later than this program's.
int meaning_version_of(const Model& model);

// The cases at or below a folder, in order of their paths.
std::vector<std::filesystem::path> find_cases(const std::filesystem::path& folder);

enum class Outputs : uint8_t { Required, Ignored };
Case load_case(const std::filesystem::path& folder, Outputs outputs = Outputs::Required);

enum class CaseFormat : uint8_t { Binary, Text };
// Whole or not at all. The model is marked with the version of the meaning.
void save_case(const Case& saved, const std::filesystem::path& folder,
               CaseFormat format = CaseFormat::Binary);

// Its files and its data sets as they are, but not the cases below it.
void copy_case(const std::filesystem::path& folder, const std::filesystem::path& copy);

std::filesystem::path data_set_folder(const std::filesystem::path& folder, size_t number);

// The file such as input_0.pb, in whichever format it exists.
std::optional<std::filesystem::path> find_numbered_file(const std::filesystem::path& folder,
                                                        std::string_view stem, size_t number);
// Throws BadInput if there is none.
std::filesystem::path numbered_file(const std::filesystem::path& folder, std::string_view stem,
                                    size_t number);

}  // namespace exactq
