#include "fuzz/findings.hpp"

#include <fmt/core.h>

#include "driver/cases.hpp"
#include "driver/inputs.hpp"
#include "driver/program.hpp"
#include "fuzz/explain.hpp"
#include "fuzz/shrink.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq::fuzz {

void save_sample(const Sample& sample, const std::filesystem::path& folder) {
  Case saved{sample.model, {{sample.inputs}}};
  try {
    const Program program(sample.model, sample.inputs);
    for (size_t i = 0; i < saved.model.outputs.size(); ++i) {
      const Shape& shape = program.graph().values[program.graph().outputs[i]].shape;
      saved.model.outputs[i].shape.emplace(shape.begin(), shape.end());
    }
    saved.data_sets[0].outputs = program.run_oracle(sample.inputs);
  } catch (const std::exception& error) {
    saved.model.doc_string += fmt::format(" The oracle has no outputs for it: {}", error.what());
  }
  // An earlier run may have left more tensors under the same name.
  std::filesystem::remove_all(folder / "test_data_set_0");
  save_case(saved, folder);
}

SavedFinding save_finding(const Finding& finding, const std::filesystem::path& folder) {
  Sample sample = finding.sample;
  sample.model.doc_string = finding.cause + '.';
  save_sample(sample, folder);
  for (const auto& [name, contents] : finding.files) write_file(folder / name, contents);
  return {
      finding.cause,      finding.detail,
      listing_of(sample), std::ssize(sample.model.nodes),
      folder.string(),    "exactq " + fmt::format(fmt::runtime(finding.replay), folder.string())};
}

Shrinking shrink_case(const std::filesystem::path& source, const std::filesystem::path& folder,
                      const Judge& judge) {
  if (std::filesystem::exists(folder) && !std::filesystem::is_empty(folder))
    throw BadInput("{} exists, and is not empty", folder.string());
  const Case loaded = load_case(source, Outputs::Ignored);
  Shrinking result{source.string(), std::ssize(loaded.model.nodes)};
  Reach ignored;
  for (const DataSet& data : loaded.data_sets) {
    // To a judge every model is valid, so a bad one is refused here.
    check_inputs(loaded.model, data.inputs);
    const Program valid(loaded.model, data.inputs);
    if (std::optional<Finding> finding = judge({loaded.model, data.inputs}, ignored)) {
      result.finding = save_finding(shrink(std::move(*finding), judge), folder);
      break;
    }
  }
  return result;
}

}  // namespace exactq::fuzz
