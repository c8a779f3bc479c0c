#include "driver/judging/witnesses.hpp"

#include <fmt/core.h>

#include "driver/case_folders.hpp"
#include "driver/file_names.hpp"

namespace exactq::judging {

void Witnesses::save(Finding& finding, const Trial& trial) {
  if (folder_.empty()) return;
  const std::string stem = finding.tensor.empty() ? "model" : file_stem_for(finding.tensor);
  finding.witness =
      place_for_case(folder_ / fmt::format("{}-{}", ++count_, stem), {trial.model().source});
  Case witness = trial.as_case();
  witness.model.doc_string = finding.detail;
  save_case(witness, finding.witness);
}

}  // namespace exactq::judging
