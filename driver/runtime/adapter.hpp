#pragma once

#include <memory>
#include <string>
#include <vector>

#include "driver/runtime/options.hpp"

namespace exactq::runtime {

class Process;

// Another runtime in a process of its own, which speaks the protocol of docs/runtimes.md. The
// process is started again after a crash or a hang. For one thread. If the options have a function,
// that stands in for the process.
//
// Throws BadInput if the adapter does not start, or breaks the protocol.
class Adapter {
 public:
  explicit Adapter(RuntimeOptions options);
  ~Adapter();

  const RuntimeOptions& options() const { return options_; }
  // What the runtime calls itself, with its version.
  const std::string& name() const { return name_; }

  Reply run(const Model& model, const std::vector<Tensor>& inputs);

 private:
  void start();
  Reply converse(const Model& model, const std::vector<Tensor>& inputs);
  std::string bury(bool timed_out);

  RuntimeOptions options_;
  std::string name_;
  std::unique_ptr<Process> process_;
  std::string loaded_;        // The model that the process holds, serialized.
  bool was_stopped_ = false;  // The latest process, from outside.
};

}  // namespace exactq::runtime
