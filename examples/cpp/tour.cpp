// tour MODEL INPUT: each job of the library, once.

#include <exactq/exactq.hpp>
#include <iostream>

namespace {

using exactq::reports::to_text;

// In place of your runtime.
exactq::runtime::Reply run(const exactq::Model& model, const std::vector<exactq::Tensor>& inputs) {
  return {.outputs = exactq::Session(model).run(inputs)};
}

void tour(const exactq::Model& model, const exactq::Tensor& input) {
  exactq::Session session(model);
  const std::vector<exactq::Tensor> outputs = session.run({input});
  std::cout << to_text(exactq::Reference(model, {input}).compare(outputs));

  const exactq::Verification verification = exactq::verify(model);
  std::cout << to_text(verification);
  exactq::write_file("verify.json", exactq::reports::to_json(verification));
  exactq::write_file("verify.html", to_html(exactq::reports::page_of(verification)));

  std::cout << to_text(
      exactq::audit(model, {.arithmetic = exactq::prover::load_arithmetic("mlas")}));

  // In place of your compiler's output.
  const exactq::Model lowered = exactq::rewrite(model, {}).model;
  std::cout << to_text(exactq::check_pair(model, lowered));

  const exactq::RuntimeOptions runtime{.name = "my runtime", .function = run};
  std::cout << to_text(exactq::check_runtime(model, {runtime}));
  std::cout << to_text(exactq::fuzz_runtime(runtime, {.graphs = 100}));
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) {
    std::cerr << "usage: tour MODEL INPUT\n";
    return 2;
  }
  try {
    tour(exactq::load_model(arguments[1]), exactq::load_tensor(arguments[2]));
  } catch (const exactq::Error& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
