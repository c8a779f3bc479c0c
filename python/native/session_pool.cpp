#include "python/native/session_pool.hpp"

#include <tbb/task_arena.h>

#include <algorithm>

#include "driver/threads.hpp"
#include "graph/error.hpp"

namespace exactq::python {
namespace {

// Lowering takes as long as many runs, so sessions are kept for as many shapes as fit in a budget.
// Each holds its own plans, packed weights and inner tensors.
size_t shapes_kept(const Model& model, const std::vector<Tensor>& inputs) {
  constexpr size_t kBudget = size_t{1} << 30;
  size_t bytes = 1;
  for (const auto& [name, weights] : model.initializers) bytes += 2 * weights.bytes().size();
  for (const Tensor& input : inputs) bytes += 64 * input.bytes().size();
  return std::clamp<size_t>(kBudget / bytes, 2, 64);
}

// Moves the model's inputs out of `given`, which is left with the values for initializers.
std::vector<Tensor> take_inputs(const Model& model, GivenValues& given) {
  std::vector<Tensor> inputs;
  for (const Port& port : model.inputs) {
    auto entry = given.extract(port.name);
    if (!entry) throw BadInput("input {} is missing", port.name);
    inputs.push_back(std::move(entry.mapped()));
  }
  return inputs;
}

GivenValues copies_of(GivenValues values) {
  for (auto& [name, value] : values) value = value.clone();
  return values;
}

Model with_initializers(Model model, const GivenValues& values) {
  for (const auto& [name, value] : values) model.initializers[name] = value;
  return model;
}

}  // namespace

struct SessionPool::Member {
  Member(const SessionPool& pool, const std::vector<Tensor>& inputs, const GivenValues& given)
      : initializers(copies_of(given)),
        session(with_initializers(pool.model_, initializers), pool.options_),
        arena(arena_size(pool.threads_)) {
    for (const Tensor& input : inputs) shapes.push_back(input.shape());
  }

  std::vector<Shape> shapes;
  GivenValues initializers;  // Those that the caller has replaced.
  Session session;
  tbb::task_arena arena;
};

SessionPool::SessionPool(Model model, SessionOptions options, int threads)
    : model_(std::move(model)), options_(options), threads_(threads) {}

SessionPool::~SessionPool() = default;

SessionPool::Owned SessionPool::take(const std::vector<Tensor>& inputs,
                                     const GivenValues& initializers) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(idle_, [&](const Owned& member) {
    return std::ranges::equal(member->shapes, inputs, {}, {}, &Tensor::shape) &&
           member->initializers == initializers;
  });
  if (found == idle_.end()) {
    for (const size_t kept = shapes_kept(model_, inputs); idle_.size() >= kept;) idle_.pop_back();
    return nullptr;
  }
  Owned member = std::move(*found);
  idle_.erase(found);
  return member;
}

std::vector<Tensor> SessionPool::run(GivenValues feeds) {
  GivenValues given = load_given(model_, {.values = std::move(feeds)});
  const std::vector<Tensor> inputs = take_inputs(model_, given);
  Owned member = take(inputs, given);
  if (!member) member = std::make_unique<Member>(*this, inputs, given);
  // One that throws is not used again.
  std::vector<Tensor> outputs = member->arena.execute([&] { return member->session.run(inputs); });
  const std::lock_guard lock(mutex_);
  idle_.push_front(std::move(member));
  return outputs;
}

}  // namespace exactq::python
