#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/model.hpp"

namespace exactq {
namespace runtime {

// What a runtime made of a model and its inputs.
struct Reply {
  enum Kind : uint8_t {
    Outputs,
    Unsupported,  // The runtime says that it does not implement something in the model.
    Refusal,
    Hang,
    Crash,
  } kind = Outputs;
  std::vector<Tensor> outputs;  // As many as the model has, of any types and shapes.
  std::string message;
};

}  // namespace runtime

// Another runtime, and how to reach it.
struct RuntimeOptions {
  // "onnxruntime" or "openvino"; or else an adapter: a file, or a command with its arguments.
  std::string name;
  // Runs the built-in adapters, and any file NAME.py. If empty: $EXACTQ_PYTHON, or else python3.
  std::string python;
  std::vector<std::string> settings;  // KEY=VALUE, for the adapter.
  double timeout_seconds = 60;        // For each model that it loads and runs.
  // A runtime in this process, in place of an adapter. The name then only labels it, and nothing
  // guards against a crash or a hang.
  std::function<runtime::Reply(const Model&, const std::vector<Tensor>&)> function;
  // For the reports: code that checks the function on a case, with {0} for the folder's literal.
  std::string call;
};

}  // namespace exactq
