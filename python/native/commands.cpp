#include <nanobind/stl/map.h>

#include "driver/check_dump.hpp"
#include "driver/check_pair.hpp"
#include "driver/check_runtime.hpp"
#include "driver/fix.hpp"
#include "driver/given_inputs.hpp"
#include "driver/names.hpp"
#include "driver/rewrite.hpp"
#include "driver/verify.hpp"
#include "graph/files.hpp"
#include "graph/interruption.hpp"
#include "prover/arithmetic/arithmetic.hpp"
#include "python/native/report.hpp"

namespace exactq::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;
using Strings = std::vector<std::string>;

void progress(std::string_view /*activity*/, size_t /*done*/, size_t /*total*/) {
  allow_interruption();
}

void construct_inputs(InputOptions* self, const std::map<std::string, ArrayIn>& arrays,
                      const Strings& files, const MaybePath& directory, const Strings& shapes,
                      int64_t seed) {
  InputOptions options{files, directory.value_or(""), shapes,
                       static_cast<uint64_t>(checked_count("seed", seed))};
  for (const auto& [name, array] : arrays) options.values[name] = copy_of(array);
  new (self) InputOptions(std::move(options));
}

// The model with the values that are given for its initializers, and the other inputs.
std::pair<Model, InputOptions> load_fed(const ModelSource& source, InputOptions inputs) {
  Model model = model_of(source);
  feed_initializers(model, inputs);
  return {std::move(model), std::move(inputs)};
}

Report run_verify(const ModelSource& model, const InputOptions& inputs, const std::string& isa,
                  bool strict, int64_t threads) {
  return report_on(threads, [&] {
    const auto [loaded, rest] = load_fed(model, inputs);
    return verify(loaded, {rest, isas_named(isa), strict, progress});
  });
}

Report run_audit(const ModelSource& model, const InputOptions& inputs, const MaybePath& arithmetic,
                 int64_t max_ulp, const MaybePath& fix, const MaybePath& witness, bool strict,
                 int64_t threads) {
  return report_on(threads, [&] {
    AuditOptions options{
        inputs, {}, checked_count("max_ulp", max_ulp), strict, witness.value_or(""), progress};
    if (arithmetic) options.arithmetic = prover::load_arithmetic(*arithmetic);
    if (!fix) {
      Model loaded = model_of(model);
      feed_initializers(loaded, options.inputs);
      return audit(loaded, options);
    }
    const auto* file = std::get_if<fs::path>(&model);
    return file != nullptr ? audit_and_fix(*file, *fix, options)
                           : audit_and_fix(model_of(model), *fix, options);
  });
}

Report run_check_pair(const ModelSource& model, const ModelSource& lowered,
                      const InputOptions& inputs, int64_t max_ulp, const MaybePath& witness,
                      int64_t threads) {
  return report_on(threads, [&] {
    const Model original = model_of(model);
    return check_pair(original, model_of(lowered),
                      {inputs, checked_count("max_ulp", max_ulp), witness.value_or(""), progress});
  });
}

Report run_check_runtime(const ModelSource& model, const RuntimeOptions& runtime,
                         const InputOptions& inputs, int64_t max_ulp, const MaybePath& witness,
                         int64_t threads) {
  return report_on(threads, [&] {
    const auto [loaded, rest] = load_fed(model, inputs);
    return check_runtime(
        loaded, {runtime, rest, checked_count("max_ulp", max_ulp), witness.value_or(""), progress});
  });
}

Report run_check_dump(const ModelSource& model, const fs::path& dump, const InputOptions& inputs,
                      int64_t max_ulp, const MaybePath& witness, int64_t threads) {
  return report_on(threads, [&] {
    const auto [loaded, rest] = load_fed(model, inputs);
    return check_dump(
        loaded, {dump, rest, checked_count("max_ulp", max_ulp), witness.value_or(""), progress});
  });
}

// With no output file, the new model comes back serialized.
std::pair<Report, nb::bytes> run_rewrite(const ModelSource& model, const MaybePath& output,
                                         const std::string& target, const Strings& only,
                                         const Strings& skip, const InputOptions& inputs,
                                         bool strict, int64_t threads) {
  std::string serialized;
  Report report = report_on(threads, [&] {
    const RewriteOptions options{target_named(target), only, skip, inputs, strict, progress};
    const auto* file = std::get_if<fs::path>(&model);
    if (output) {
      return file != nullptr ? rewrite_file(*file, *output, options)
                             : rewrite_to_file(model_of(model), *output, options);
    }
    Rewritten result = rewrite(model_of(model), options);
    if (result.report.verdict == Verdict::Proved) serialized = serialize_model(result.model);
    return std::move(result.report);
  });
  return {std::move(report), nb::bytes(serialized.data(), serialized.size())};
}

}  // namespace

void bind_commands(nb::module_& module) {
  nb::class_<InputOptions>(module, "Inputs")
      .def("__init__", construct_inputs, "arrays"_a, "files"_a, "directory"_a.none(), "shapes"_a,
           "seed"_a);
  module.def("verify", run_verify, "model"_a, "inputs"_a, "isa"_a, "strict"_a, "threads"_a);
  module.def("audit", run_audit, "model"_a, "inputs"_a, "arithmetic"_a.none(), "max_ulp"_a,
             "fix"_a.none(), "witness"_a.none(), "strict"_a, "threads"_a);
  module.def("check_pair", run_check_pair, "model"_a, "lowered"_a, "inputs"_a, "max_ulp"_a,
             "witness"_a.none(), "threads"_a);
  module.def("check_runtime", run_check_runtime, "model"_a, "runtime"_a, "inputs"_a, "max_ulp"_a,
             "witness"_a.none(), "threads"_a);
  module.def("check_dump", run_check_dump, "model"_a, "dump"_a, "inputs"_a, "max_ulp"_a,
             "witness"_a.none(), "threads"_a);
  module.def("rewrite", run_rewrite, "model"_a, "output"_a.none(), "target"_a, "only"_a, "skip"_a,
             "inputs"_a, "strict"_a, "threads"_a);
}

}  // namespace exactq::python
