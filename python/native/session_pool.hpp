#pragma once

#include <list>
#include <mutex>

#include "driver/given_inputs.hpp"
#include "driver/session.hpp"

namespace exactq::python {

// Runs one model for any number of threads at once. Each caller borrows a session, if possible one
// that is lowered for its shapes already.
class SessionPool {
 public:
  // `threads` is for each run; 0 means one for each core.
  SessionPool(Model model, SessionOptions options, int threads);
  ~SessionPool();

  const Model& model() const { return model_; }

  // The outputs are in the model's order, and may share memory with the inputs or the model.
  std::vector<Tensor> run(GivenValues feeds);

 private:
  struct Member;
  using Owned = std::unique_ptr<Member>;

  // Null if no idle one fits.
  Owned take(const std::vector<Tensor>& inputs, const GivenValues& initializers);

  const Model model_;
  const SessionOptions options_;
  const int threads_;
  std::mutex mutex_;
  std::list<Owned> idle_;  // The latest first.
};

}  // namespace exactq::python
