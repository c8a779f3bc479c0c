#include "driver/vectors.hpp"

#include <atomic>

#include "driver/cutter.hpp"
#include "driver/describe.hpp"
#include "driver/file_names.hpp"
#include "driver/samples.hpp"
#include "driver/threads.hpp"
#include "driver/vectors_inputs.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "graph/ulp.hpp"
#include "oracle/oracle.hpp"
#include "prover/arithmetic/compute.hpp"
#include "prover/arithmetic/elementwise.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

struct Run {
  Tensors tensors;
  std::string gap;  // Why the arithmetic is not known for the last region.
};

// A region for which the arithmetic is not known is computed exactly.
Run run_in(const prover::Arithmetic& arithmetic, const Program& program,
           const std::vector<Tensor>& inputs) {
  const Graph& graph = program.graph();
  Run run{initial_tensors(graph, inputs)};
  for (const Region& region : program.regions()) {
    prover::Computed computed;
    if (is_quantized(graph, region))
      computed = prover::compute(graph, region, run.tensors, arithmetic);
    run.tensors[region.output] =
        computed.output ? computed.output : oracle::evaluate(graph, region, run.tensors);
    run.gap = std::move(computed.reason);
  }
  return run;
}

std::vector<Tensor> pick(const Tensors& tensors, const std::vector<ValueId>& ids) {
  std::vector<Tensor> picked;
  for (const ValueId id : ids) picked.push_back(tensors[id]);
  return picked;
}

int64_t saturated_codes(const Tensor& output) {
  if (!is_integer(output.type()) || output.type() == DataType::Bool) return 0;
  const Range range = range_of(output.type());
  return std::ranges::count_if(
      output.integers(), [&](int64_t code) { return code == range.low || code == range.high; });
}

class Writer {
 public:
  Writer(const Model& model, const fs::path& folder, const fs::path& draft,
         const VectorsOptions& options)
      : model_(model),
        options_(options),
        folder_(folder),
        draft_(draft),
        given_(read_inputs(model, options.inputs)),
        program_(model, given_) {}

  Vectors run() && {
    options_.progress("running the model", 0, 1);
    with_valid_inputs(graph(), given_, options_.inputs.seed,
                      [&](const std::vector<Tensor>& inputs) {
                        tensors_ = run_in(options_.arithmetic, program_, inputs).tensors;
                      });
    cut_layers();
    Vectors result{model_.source, options_.arithmetic.name, folder_.string()};
    result.sizes = sizes_in(model_, graph());
    result.layers.resize(layers_.size());
    std::atomic<size_t> done = 0;
    for_each_index(layers_.size(), [&](size_t i) {
      result.layers[i] = write_layer(i);
      options_.progress("writing layers", ++done, layers_.size());
    });
    result.data_sets = write_model();
    return result;
  }

 private:
  struct Layer {
    const Region* region;
    Piece cut;
  };

  const Graph& graph() const { return program_.graph(); }

  void cut_layers() {
    const Cutter cutter(model_, graph());
    for (const Region& region : program_.regions()) {
      if (!is_quantized(graph(), region)) continue;
      if (std::optional<Piece> cut = cutter.cut(region))
        layers_.push_back({&region, std::move(*cut)});
    }
    // The Q of a float input leads only if nothing else can.
    for (size_t i = 0; i < layers_.size(); ++i) {
      const std::vector<ValueId>& inputs = layers_[i].cut.inputs;
      if (!std::ranges::all_of(inputs,
                               [&](ValueId id) { return is_model_input(id) || quantizer_of(id); }))
        continue;
      first_layer_ = i;
      if (!quantizer_of(layers_[i].region->output)) break;
    }
  }

  bool is_model_input(ValueId id) const { return std::ranges::count(graph().inputs, id) != 0; }

  // The Q that makes these codes straight from one of the model's inputs.
  std::optional<prover::Tail> quantizer_of(ValueId codes) const {
    if (graph().values[codes].producer == kNone) return std::nullopt;
    const Node& node = graph().producer(codes);
    if (!std::holds_alternative<op::Quantize>(node.op) || !is_model_input(node.inputs[0]) ||
        !graph().values[node.inputs[1]].constant || !graph().values[node.inputs[2]].constant)
      return std::nullopt;
    return prover::float_quantization_of({graph(), region_of(graph(), codes), tensors_});
  }

  LayerVectors write_layer(size_t index) {
    const auto& [region, cut] = layers_[index];
    LayerVectors result{describe_region(model_, graph(), *region, {})};
    std::vector<SolvedInputs> sets{{pick(tensors_, cut.inputs)}};
    const Program layer(cut.model, sets[0].inputs);
    std::ranges::move(
        solve_inputs(layer, sets[0].inputs, options_.arithmetic, options_.inputs.seed + 1 + index),
        std::back_inserter(sets));
    Case golden{cut.model};
    for (const SolvedInputs& set : sets) {
      const std::optional<Run> run = try_run(layer, set.inputs);
      if (!run) continue;
      const Tensor& output = run->tensors[layer.graph().outputs[0]];
      golden.data_sets.push_back({set.inputs, {output}});
      result.ties += set.ties;
      result.saturated += saturated_codes(output);
      result.region.reason = run->gap;
      if (run->gap.empty() && !options_.arithmetic.is_exact())
        result.not_as_exact += difference_between(layer.run_oracle(set.inputs)[0], output).count;
    }
    result.region.lowered = result.region.reason.empty();
    result.data_sets = std::ssize(golden.data_sets);

    const fs::path place =
        fs::path("layers") / fmt::format("{:03}-{}", index, file_stem_for(result.region.output));
    result.path = (folder_ / place).string();
    save_vectors(golden, draft_ / place, options_.formats, fmt::format("layer{:03}", index));
    if (index == first_layer_) first_sets_.assign(sets.begin() + 1, sets.end());
    return result;
  }

  std::optional<Run> try_run(const Program& program, const std::vector<Tensor>& inputs) const {
    try {
      return program.accepts(inputs) ? std::optional(run_in(options_.arithmetic, program, inputs))
                                     : std::nullopt;
    } catch (const NoMeaning&) {
      return std::nullopt;
    }
  }

  // The model's inputs that give the first layer these.
  std::vector<Tensor> inputs_leading_to(const std::vector<Tensor>& layer_inputs) const {
    Tensors tensors = tensors_;
    for (size_t i = 0; i < layer_inputs.size(); ++i) {
      const ValueId id = layers_[*first_layer_].cut.inputs[i];
      const std::optional<prover::Tail> quantizer = quantizer_of(id);
      if (!quantizer) {
        tensors[id] = layer_inputs[i];
        continue;
      }
      std::vector<double> values = layer_inputs[i].reals();
      for (double& value : values)
        value =
            representable((value - static_cast<double>(quantizer->zero_point)) * quantizer->scale,
                          DataType::Float32);
      tensors[quantizer->start] =
          Tensor::of_reals(DataType::Float32, layer_inputs[i].shape(), values);
    }
    return pick(tensors, graph().inputs);
  }

  int64_t write_model() const {
    Case golden{model_, {{pick(tensors_, graph().inputs), pick(tensors_, graph().outputs)}}};
    for (const SolvedInputs& set : first_sets_) {
      options_.progress("running the model", golden.data_sets.size(), first_sets_.size() + 1);
      const std::vector<Tensor> inputs = inputs_leading_to(set.inputs);
      if (const std::optional<Run> run = try_run(program_, inputs))
        golden.data_sets.push_back({inputs, pick(run->tensors, graph().outputs)});
    }
    save_vectors(golden, draft_, options_.formats, "model");
    return std::ssize(golden.data_sets);
  }

  const Model& model_;
  const VectorsOptions& options_;
  const fs::path& folder_;
  const fs::path& draft_;  // Where the files are, until all are written.
  const std::vector<InputFacts> given_;
  const Program program_;
  Tensors tensors_;  // From the first data set.
  std::vector<Layer> layers_;
  // The layer whose solved inputs the whole model gets too.
  std::optional<size_t> first_layer_;
  std::vector<SolvedInputs> first_sets_;
};

}  // namespace

Vectors write_vectors(const Model& model, const fs::path& folder, const VectorsOptions& options) {
  Vectors result;
  write_new_folder(
      folder, [&](const fs::path& draft) { result = Writer(model, folder, draft, options).run(); });
  return result;
}

}  // namespace exactq
