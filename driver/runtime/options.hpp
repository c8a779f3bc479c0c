#pragma once

#include <string>
#include <vector>

namespace exactq {

// Another runtime, and how to start its adapter.
struct RuntimeOptions {
  // "onnxruntime" or "openvino"; or else an adapter: a file, or a command with its arguments.
  std::string name;
  std::string python = "python3";     // Runs the built-in adapters, and any file NAME.py.
  std::vector<std::string> settings;  // KEY=VALUE, for the adapter.
  double timeout_seconds = 60;        // For each model that it loads and runs.
};

}  // namespace exactq
