#include "engine/test_plans.hpp"

namespace exactq::engine::testing {
namespace {

using enum DataType;

Tensor bytes(const Integers& values) {
  return Tensor::of_integers(UInt8, {1, std::ssize(values)}, values);
}

class AnsweringHost : public RefusingHost {
 public:
  Tensor evaluate(size_t, const Tensors&) override { return bytes({7, 7}); }
};

TEST(Engine, NotANumberGoesToTheHostAndIsCounted) {
  PlanWriter writer;
  writer.add(plan::Apply{op::Quantize{}},
             {writer.read(Tensor::of_reals(Float32, {1, 2}, {1, NAN})),
              writer.read(Tensor::of_reals(Float32, {}, {1}), true),
              writer.read(Tensor::zeros(UInt8, {}), true)},
             {1, 2}, {});
  writer.plan.steps.back().domain = plan::Domain::Stored;
  const Stage stage = writer.finish(UInt8);
  for (const Isa isa : available_isas()) {
    AnsweringHost host;
    Engine engine(writer.graph, {stage}, host, isa);
    EXPECT_EQ(engine.run(writer.inputs).front(), bytes({7, 7}));
    EXPECT_EQ(engine.run({Tensor::of_reals(Float32, {1, 2}, {1, 2})}).front(), bytes({1, 2}));
    EXPECT_EQ(engine.work().front().elements, 4);
    EXPECT_EQ(engine.work().front().by_host, 2);
  }
}

TEST(Engine, OnlyAMeaninglessPairGoesToTheHost) {
  PlanWriter writer;
  const std::vector<Known> operands{writer.read(bytes({3, 4})), writer.read(bytes({6, 5}))};
  const auto table = [](DataType type, const Integers& entries) {
    return Tensor::of_integers(type, {2, 2}, entries);
  };
  writer.add(plan::Table{table(UInt8, {10, 11, 12, 13}), table(Bool, {1, 0, 0, 0})}, operands,
             {1, 2}, {10, 13});
  const Stage stage = writer.finish(UInt8);
  for (const Isa isa : available_isas()) {
    AnsweringHost host;
    Engine engine(writer.graph, {stage}, host, isa);
    EXPECT_EQ(engine.run({bytes({3, 4}), bytes({6, 6})}).front(), bytes({11, 13}));
    EXPECT_EQ(engine.run({bytes({3, 4}), bytes({6, 5})}).front(), bytes({11, 12}));
    EXPECT_EQ(engine.run({bytes({4, 3}), bytes({6, 5})}).front(), bytes({7, 7}));
  }
}

TEST(Engine, OutputsSurviveTheNextRunAndMayBeInputsOrConstants) {
  for (const int64_t size : {2, 1 << 19}) {
    PlanWriter writer;
    const Known constant = writer.read(bytes({9}), true);
    writer.shift(writer.read(bytes(Integers(size, 1))), Array<int64_t>(1));
    const Stage stage = writer.finish(UInt8);
    writer.graph.outputs.insert(writer.graph.outputs.end(), {0, 1});
    RefusingHost host;
    Engine engine(writer.graph, {stage}, host, best_isa());
    const std::vector<Tensor> first = engine.run(writer.inputs);
    EXPECT_TRUE(engine.run({bytes(Integers(size, 0))}).front() == bytes(Integers(size, 1)));
    EXPECT_TRUE(first[0] == bytes(Integers(size, 2)));
    EXPECT_TRUE(first[1] == bytes(constant.values));
    EXPECT_TRUE(first[2] == writer.inputs[0]);
  }
}

// Its plans multiply x - input_zero_point by the constant [[10], [20]] - weight_zero_point.
class ReplanningHost : public RefusingHost {
 public:
  PlanWriter write(int64_t input_zero_point, int64_t weight_zero_point) {
    PlanWriter writer;
    const Known x = writer.shift(writer.read(bytes({3, 5})), Array(-input_zero_point));
    const Known w = writer.shift(writer.read(Tensor::of_integers(UInt8, {2, 1}, {10, 20}), true),
                                 Array(-weight_zero_point));
    writer.add(plan::Apply{op::MatMul{}}, {x, w}, {1, 1},
               {x.values[0] * w.values[0] + x.values[1] * w.values[1]});
    stage = writer.finish(Int32);
    return writer;
  }
  std::shared_ptr<const plan::Plan> plan_for(size_t, const Tensors&) override { return stage.plan; }

  Stage stage;
};

TEST(Engine, PackedWeightsOutliveAPlanOnlyIfTheyStayTheSame) {
  ReplanningHost host;
  const PlanWriter writer = host.write(0, 0);
  Engine engine(writer.graph, {{host.stage.region, nullptr, {0}}}, host, best_isa());
  const auto result = [&] { return engine.run(writer.inputs).front().integer_at(0); };
  EXPECT_EQ(result(), 3 * 10 + 5 * 20);
  host.write(2, 0);
  EXPECT_EQ(result(), 1 * 10 + 3 * 20);
  host.write(2, 9);
  EXPECT_EQ(result(), 1 * 1 + 3 * 11);
}

}  // namespace
}  // namespace exactq::engine::testing
