#include <gtest/gtest.h>

#include "driver/program.hpp"
#include "fuzz/generators/families.hpp"
#include "fuzz/generators/generate.hpp"
#include "oracle/oracle.hpp"
#include "properties/property.hpp"

namespace exactq::fuzz {
namespace {

TEST(Quantize, UndoesDequantize) {
  for_all([](Choices& choose) {
    Draft draft(choose, choose_habits(choose));
    const Shape shape = choose_shape(draft, choose.between(0, 4));
    const QuantizationPointer quantization = choose_quantization(draft, shape, {});
    const Tensor codes = random_codes(choose, quantization->type, shape);
    const Flow x{draft.input("x", codes), shape, {}, quantization, true};
    draft.output(quantize(draft, dequantize(draft, x), quantization));
    const Sample sample = std::move(draft).finish();
    require_equal({codes}, run_oracle(sample), sample);
    require_equal({codes}, run_engine(sample), sample);
  });
}

TEST(Requantization, IsMonotone) {
  for_all([](Choices& choose) {
    Draft draft(choose, choose_habits(choose));
    const Shape shape{256};
    const QuantizationPointer from = choose_quantization(draft, {}, {});
    const QuantizationPointer to = choose_quantization(draft, {}, similar_to(choose, {}));
    // A float8 code that overflows may be NaN, which has no order.
    discard_unless(is_integer(to->type));
    std::vector<double> rising = random_codes(choose, from->type, shape).reals();
    std::ranges::sort(rising);
    const Flow x{
        draft.input("x", Tensor::of_reals(from->type, shape, rising)), shape, {}, from, true};
    draft.output(quantize(draft, dequantize(draft, x), to));
    const Sample sample = std::move(draft).finish();
    for (const auto run : {run_oracle, run_engine}) {
      std::vector<int64_t> codes = run(sample)[0].integers();
      if ((from->scale.real_at(0) < 0) != (to->scale.real_at(0) < 0)) std::ranges::reverse(codes);
      require(std::ranges::is_sorted(codes), "the codes are out of order", sample);
    }
  });
}

TEST(Oracle, GivesTheSameWithAndWithoutItsFilters) {
  for_all([](Choices& choose) {
    const Sample sample = generate(choose);
    const Program program(sample.model, sample.inputs);
    const Tensors filtered = program.run_oracle_keeping_all(sample.inputs);
    for (const Region& region : program.regions()) {
      require_equal({oracle::evaluate_by(oracle::Path::Plain, program.graph(), region, filtered)},
                    {filtered[region.output]}, sample);
    }
  });
}

}  // namespace
}  // namespace exactq::fuzz
