#pragma once

#include <filesystem>

#include "driver/audit.hpp"

namespace exactq {

struct Fixed {
  Model model;
  AuditFix report;
};

// Gives each layer with a bias or overflow finding an int32 bias of its own, on its accumulator's
// grid, and widens the weight scale of a channel that has no room for it. The options' arithmetic
// plays no part.
Fixed fix(const Model& model, const AuditOptions& options = {});

// Audits a model and writes the fixed one, whole or not at all.
Audit audit_and_fix(Model model, const std::filesystem::path& output,
                    const AuditOptions& options = {});
Audit audit_and_fix(const std::filesystem::path& input, const std::filesystem::path& output,
                    const AuditOptions& options = {});

}  // namespace exactq
