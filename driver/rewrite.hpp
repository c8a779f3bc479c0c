#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/input_options.hpp"
#include "driver/progress.hpp"
#include "driver/rewrite_results.hpp"
#include "graph/model.hpp"
#include "rewriter/export/target.hpp"

namespace exactq {

struct RewriteOptions {
  exporter::Target target = exporter::Target::QLinear;
  // Rules, by ONNX operator type in any case. A region needs the rule of each of its operators.
  std::vector<std::string> only;
  std::vector<std::string> skip;
  // The export's inputs are declared at these shapes. One whose value decides a shape is made
  // constant.
  InputOptions inputs;
  bool strict = false;  // Float arithmetic that stays makes the verdict undecided.
  Progress progress = no_progress;
};

struct Rewritten {
  Model model;
  Rewriting report;
};

// The model on integer operators, with the same inputs and outputs. A region whose bound is not
// proved stays as it was.
Rewritten rewrite(const Model& model, const RewriteOptions& options);

// The output is written only if the verdict is proved.
Rewriting rewrite_to_file(const Model& model, const std::filesystem::path& output,
                          const RewriteOptions& options);
Rewriting rewrite_file(const std::filesystem::path& input, const std::filesystem::path& output,
                       const RewriteOptions& options);

}  // namespace exactq
