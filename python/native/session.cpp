#include "driver/names.hpp"
#include "graph/error.hpp"
#include "python/native/bindings.hpp"
#include "python/native/session_pool.hpp"

namespace exactq::python {
namespace {

using namespace nb::literals;
using PortFacts = std::tuple<nb::str, int, std::optional<std::vector<Dimension>>>;

void construct(SessionPool* self, const ModelSource& model, const std::string& engine,
               const std::string& isa, int64_t threads) {
  if (isa == "all") throw BadInput("a session runs on one ISA, not on all");
  const SessionOptions options{engine_named(engine), isas_named(isa).front()};
  without_gil([&] { new (self) SessionPool(model_of(model), options, checked_threads(threads)); });
}

std::vector<PortFacts> facts_of(const std::vector<Port>& ports) {
  std::vector<PortFacts> facts;
  for (const Port& port : ports)
    facts.emplace_back(text_of(port.name), static_cast<int>(port.type), port.shape);
  return facts;
}

std::vector<ArrayOut> run(SessionPool& self, const std::vector<size_t>& wanted,
                          const std::vector<std::pair<std::string, ArrayIn>>& feeds) {
  std::vector<BorrowedTensor> borrowed;
  GivenValues inputs;
  for (const auto& [name, array] : feeds) inputs[name] = borrowed.emplace_back(array).tensor();
  std::vector<Tensor> outputs;
  without_gil([&] { outputs = self.run(std::move(inputs)); });
  std::vector<ArrayOut> arrays;
  for (const size_t index : wanted) arrays.push_back(array_of(outputs.at(index)));
  return arrays;
}

}  // namespace

void bind_session(nb::module_& module) {
  nb::class_<SessionPool>(module, "Session")
      .def("__init__", construct, "model"_a, "engine"_a, "isa"_a, "threads"_a)
      .def("inputs", [](const SessionPool& self) { return facts_of(self.model().inputs); })
      .def("outputs", [](const SessionPool& self) { return facts_of(self.model().outputs); })
      .def("run", run, "wanted"_a, "feeds"_a);
}

}  // namespace exactq::python
