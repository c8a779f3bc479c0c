#include "cli/arguments/model.hpp"

#include "driver/given_inputs.hpp"
#include "graph/files.hpp"

namespace exactq::cli {

void ModelArguments::declare_given(Options& options) {
  options.text("MODEL", path, "", "An ONNX model");
  declare_inputs(options);
}

void ModelArguments::declare_inputs(Options& options) {
  options.list("--input", files, "NAME=FILE", "An input, as .npy or .pb; or several, as one .npz");
  options.text("--input-dir", directory, "DIR", "A folder that holds input_N.pb");
  options.list("--shape", shapes, "NAME=1,3,224,224",
               "An input's shape; or one symbolic size, as in height=224");
}

void ModelArguments::declare(Options& options) {
  declare_given(options);
  options.number("--seed", seed, "The seed of the random inputs that stand in for those not given");
}

ModelArguments::Loaded ModelArguments::load() const {
  Loaded loaded{load_model(path), inputs()};
  feed_initializers(loaded.model, loaded.inputs);
  return loaded;
}

}  // namespace exactq::cli
