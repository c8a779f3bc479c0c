#include <nanobind/stl/map.h>

#include "driver/check_dump.hpp"
#include "driver/check_pair.hpp"
#include "driver/check_runtime.hpp"
#include "driver/fix.hpp"
#include "driver/given_inputs.hpp"
#include "driver/names.hpp"
#include "driver/rewrite.hpp"
#include "driver/threads.hpp"
#include "driver/verify.hpp"
#include "fuzz/model_samples.hpp"
#include "fuzz/spread.hpp"
#include "graph/files.hpp"
#include "graph/interruption.hpp"
#include "prover/arithmetic/arithmetic.hpp"
#include "python/native/bindings.hpp"
#include "reports/json.hpp"
#include "reports/pages/page.hpp"
#include "reports/text.hpp"

namespace exactq::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;
using Strings = std::vector<std::string>;
using MaybePath = std::optional<fs::path>;

// A result, in each form that the command can write.
struct Report {
  std::string text;
  std::string json;
  std::string html;
  std::string junit;
};

template <class Result>
Report report_of(const Result& result) {
  const reports::Page page = reports::page_of(result);
  return {reports::to_text(result), reports::to_json(result), reports::to_html(page),
          reports::to_junit(page)};
}

template <class Work>
Report run(int64_t threads, Work work) {
  Report report;
  without_gil([&] { with_threads(checked_threads(threads), [&] { report = report_of(work()); }); });
  return report;
}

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
  return run(threads, [&] {
    const auto [loaded, rest] = load_fed(model, inputs);
    return verify(loaded, {rest, isas_named(isa), strict, progress});
  });
}

Report run_audit(const ModelSource& model, const InputOptions& inputs, const MaybePath& arithmetic,
                 int64_t max_ulp, const MaybePath& fix, const MaybePath& witness, bool strict,
                 int64_t threads) {
  return run(threads, [&] {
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
  return run(threads, [&] {
    const Model original = model_of(model);
    return check_pair(original, model_of(lowered),
                      {inputs, checked_count("max_ulp", max_ulp), witness.value_or(""), progress});
  });
}

Report run_check_runtime(const ModelSource& model, const RuntimeOptions& runtime,
                         const InputOptions& inputs, int64_t max_ulp, const MaybePath& witness,
                         int64_t threads) {
  return run(threads, [&] {
    const auto [loaded, rest] = load_fed(model, inputs);
    return check_runtime(
        loaded, {runtime, rest, checked_count("max_ulp", max_ulp), witness.value_or(""), progress});
  });
}

Report run_check_dump(const ModelSource& model, const fs::path& dump, const InputOptions& inputs,
                      int64_t max_ulp, const MaybePath& witness, int64_t threads) {
  return run(threads, [&] {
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
  Report report = run(threads, [&] {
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

void construct_judge(fuzz::JudgeOptions* self, const std::string& isa, int64_t prove_one_in,
                     const std::string& export_target, const RuntimeOptions& runtime,
                     int64_t max_ulp) {
  new (self) fuzz::JudgeOptions{isa, checked_count("prove_one_in", prove_one_in), export_target,
                                runtime, checked_count("max_ulp", max_ulp)};
}

void construct_graphs(fuzz::CampaignOptions* self, int64_t seed, int64_t first,
                      std::optional<int64_t> graphs, std::optional<double> seconds,
                      const fs::path& out, bool save_all, const MaybePath& known) {
  fuzz::CampaignOptions options{.seed = static_cast<uint64_t>(checked_count("seed", seed)),
                                .first = static_cast<uint64_t>(checked_count("first", first)),
                                .folder = out,
                                .saves_all = save_all};
  if (graphs) options.graphs = checked_count("graphs", *graphs);
  if (seconds) options.seconds = checked_seconds("seconds", *seconds);
  if (known) options.known = fuzz::KnownFindings(*known);
  new (self) fuzz::CampaignOptions(std::move(options));
}

Report run_fuzz(const std::optional<ModelSource>& source, const InputOptions& inputs,
                fuzz::CampaignOptions graphs, const fuzz::JudgeOptions& judge, int64_t threads) {
  return run(threads, [&] {
    const Model model = source ? model_of(*source) : Model();
    graphs.arguments = fuzz::arguments_of(model.source, inputs);
    if (source) graphs.make_sample = fuzz::samples_of(model, inputs);
    return fuzz::run_campaign(graphs, judge);
  });
}

void bind_fuzzing(nb::module_& module) {
  using fuzz::SpreadCampaign;
  nb::class_<fuzz::JudgeOptions>(module, "Judge")
      .def("__init__", construct_judge, "isa"_a, "prove_one_in"_a, "export"_a, "runtime"_a,
           "max_ulp"_a, nb::keep_alive<1, 5>());
  nb::class_<fuzz::CampaignOptions>(module, "Graphs")
      .def("__init__", construct_graphs, "seed"_a, "first"_a, "graphs"_a.none(), "seconds"_a.none(),
           "out"_a, "save_all"_a, "known"_a.none());
  module.def("fuzz", run_fuzz, "model"_a.none(), "inputs"_a, "graphs"_a, "judge"_a, "threads"_a);

  nb::class_<SpreadCampaign>(module, "Campaign")
      .def(
          "__init__",
          [](SpreadCampaign* self, const fuzz::CampaignOptions& graphs,
             const fuzz::JudgeOptions& judge, int64_t range_size) {
            without_gil([&] { new (self) SpreadCampaign(graphs, judge, range_size); });
          },
          "graphs"_a, "judge"_a, "range_size"_a, nb::keep_alive<1, 3>())
      .def("next_task", &SpreadCampaign::next_task)
      .def(
          "command_for",
          [](const SpreadCampaign& self, const std::string& task) {
            return text_of(self.command_for(task));
          },
          "task"_a)
      .def(
          "add",
          [](SpreadCampaign& self, const std::string& result) {
            without_gil([&] { self.add(result); });
          },
          "result"_a)
      .def(
          "report",
          [](const SpreadCampaign& self, int threads) { return report_of(self.result(threads)); },
          "threads"_a);
  module.def(
      "run_task",
      [](const std::string& task, const fuzz::JudgeOptions& judge) {
        std::string result;
        without_gil([&] { result = fuzz::run_task(task, judge); });
        return result;
      },
      "task"_a, "judge"_a);
}

void bind_report(nb::module_& module) {
  nb::class_<Report> report(module, "Report");
  for (const auto& [name, member] : {std::pair{"text", &Report::text},
                                     {"json", &Report::json},
                                     {"html", &Report::html},
                                     {"junit", &Report::junit}}) {
    report.def_prop_ro(name, [form = member](const Report& self) { return text_of(self.*form); });
  }
  module.def(
      "write_file", [](const fs::path& path, const std::string& text) { write_file(path, text); },
      "path"_a, "text"_a);
  module.def("check_output_files", check_output_files, "outputs"_a, "models"_a);
}

}  // namespace

void bind_commands(nb::module_& module) {
  bind_report(module);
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
  bind_fuzzing(module);
}

}  // namespace exactq::python
