#include "driver/command_paths.hpp"
#include "fuzz/model_samples.hpp"
#include "fuzz/spread.hpp"
#include "python/native/report.hpp"

namespace exactq::python {
namespace {

using namespace nb::literals;

void construct_judge(fuzz::JudgeOptions* self, const std::string& isa, int64_t prove_one_in,
                     const std::string& export_target, const RuntimeOptions& runtime,
                     int64_t max_ulp) {
  new (self) fuzz::JudgeOptions{isa, checked_count("prove_one_in", prove_one_in), export_target,
                                runtime, checked_count("max_ulp", max_ulp)};
}

void construct_graphs(fuzz::CampaignOptions* self, int64_t seed, int64_t first,
                      std::optional<int64_t> graphs, std::optional<double> seconds,
                      const std::filesystem::path& out, bool save_all, const MaybePath& known) {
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
  return report_on(threads, [&] {
    const Model model = source ? model_of(*source) : Model();
    graphs.arguments = fuzz::arguments_of(model.source, inputs);
    graphs.inputs = paths_in(inputs, {}, {model.source});
    if (source) graphs.make_sample = fuzz::samples_of(model, inputs);
    return fuzz::run_campaign(graphs, judge);
  });
}

}  // namespace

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

}  // namespace exactq::python
