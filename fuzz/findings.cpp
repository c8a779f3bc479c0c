#include "fuzz/findings.hpp"

#include <fmt/format.h>

#include "driver/case_folders.hpp"
#include "driver/cases.hpp"
#include "driver/inputs.hpp"
#include "driver/program.hpp"
#include "driver/runtime/command.hpp"
#include "fuzz/explain.hpp"
#include "fuzz/shrink.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "graph/interruption.hpp"

namespace exactq::fuzz {
namespace {

namespace fs = std::filesystem;

// Before opset 22, ONNX's shape inference counts a window that ceil_mode drops.
bool may_infer_other_sizes(const Model& model) {
  return std::ranges::any_of(model.nodes, [&](const ModelNode& node) {
    return node.domain.empty() && node.attributes.contains("ceil_mode") && model.opsets.at("") < 22;
  });
}

Case case_of(const Sample& sample) {
  Case made{sample.model, {{sample.inputs}}};
  try {
    const Program program(sample.model, sample.inputs);
    for (size_t i = 0; i < made.model.outputs.size(); ++i) {
      const Shape& shape = program.graph().values[program.graph().outputs[i]].shape;
      auto& declared = made.model.outputs[i].shape.emplace(shape.begin(), shape.end());
      if (may_infer_other_sizes(sample.model)) std::ranges::fill(declared, "");
    }
    made.data_sets[0].outputs = program.run_oracle(sample.inputs);
  } catch (const std::exception& error) {
    made.model.doc_string += fmt::format(" The oracle has no outputs for it: {}", error.what());
  }
  return made;
}

void save_whole(const Case& saved, const std::map<std::string, std::string>& files,
                const fs::path& folder) {
  write_case_folder(folder, [&](const fs::path& draft) {
    save_case(saved, draft);
    for (const auto& [name, contents] : files) write_file(draft / name, contents);
  });
}

std::string replay_of(const Finding& finding, const std::string& folder) {
  if (!finding.call.empty())
    return fmt::format(fmt::runtime(finding.call), fmt::format("{:?}", folder));
  return "exactq " + fmt::format(fmt::runtime(finding.replay), runtime::for_a_shell(folder));
}

}  // namespace

void save_sample(const Sample& sample, const fs::path& folder) {
  save_whole(case_of(sample), {}, folder);
}

SavedFinding save_finding(const Finding& finding, const fs::path& folder) {
  const InterruptionScope shield(nullptr);
  Sample sample = finding.sample;
  sample.model.doc_string = finding.cause + '.';
  save_whole(case_of(sample), finding.files, folder);
  return {finding.cause,      finding.detail,
          listing_of(sample), std::ssize(sample.model.nodes),
          folder.string(),    replay_of(finding, folder.string())};
}

bool holds_finding_of(const std::string& cause, const fs::path& folder) {
  try {
    return load_model(folder / "model.onnx").doc_string.starts_with(cause + '.');
  } catch (const Error&) {
    return false;
  }
}

Shrinking shrink_case(const std::filesystem::path& source, const std::filesystem::path& folder,
                      const Judge& judge) {
  if (std::filesystem::exists(folder) && !std::filesystem::is_empty(folder))
    throw BadInput("{} exists, and is not empty", folder.string());
  const Case loaded = load_case(source, Outputs::Ignored);
  Shrinking result{source.string(), std::ssize(loaded.model.nodes)};
  Reach reach;
  for (const DataSet& data : loaded.data_sets) {
    // To a judge every model is valid, so a bad one is refused here.
    check_inputs(loaded.model, data.inputs);
    const Program valid(loaded.model, data.inputs);
    if (std::optional<Finding> finding = judge({loaded.model, data.inputs}, reach)) {
      result.finding = save_finding(shrink(std::move(*finding), judge), folder);
      break;
    }
  }
  result.has_judged = reach.unjudged_graphs() == 0;
  return result;
}

}  // namespace exactq::fuzz
