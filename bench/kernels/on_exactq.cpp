#include <cmath>
#include <memory>

#include "bench/kernels/workloads.hpp"
#include "driver/session.hpp"
#include "graph/builder.hpp"

namespace exactq::benchmarks {
namespace {

// Scales that are not powers of two, so that ties are as rare as in a real model.
constexpr float kInputScale = 0.0237F;
constexpr float kWeightScale = 0.00311F;
constexpr int64_t kZeroPoint = 128;

Tensor random_tensor(DataType type, const Shape& shape) {
  const Range range = range_of(type);
  return Tensor::of_integers(type, shape,
                             random_integers(element_count(shape), range.low, range.high));
}

class Sketch : public ModelBuilder {
 public:
  std::string codes(const Shape& shape) {
    inputs_.push_back(random_tensor(DataType::UInt8, shape));
    return input("x", DataType::UInt8, shape);
  }

  std::string real(const std::string& codes, float scale = kInputScale) {
    return dequantize(codes, scale, DataType::UInt8, kZeroPoint);
  }

  std::string rounded(const std::string& real, float scale) {
    return quantize(real, scale, DataType::UInt8, kZeroPoint);
  }

  std::string weights(const Shape& shape, int64_t axis) {
    std::vector<double> scales;
    for (const int64_t step : random_integers(shape[axis], 0, 1023))
      scales.push_back(kWeightScale * (1 + static_cast<float>(step) / 1024));
    return node("DequantizeLinear",
                {constant(random_tensor(DataType::Int8, shape)),
                 constant(Tensor::of_reals(DataType::Float32, {shape[axis]}, scales))},
                {{"axis", axis}});
  }

  std::string transposed(const std::string& codes, const std::vector<int64_t>& order) {
    return node("Transpose", {codes}, {{"perm", order}});
  }

  Workload finish(const std::string& codes) {
    output(codes, DataType::UInt8);
    return
        [session = std::make_shared<Session>(model()), inputs = inputs_] { session->run(inputs); };
  }

 private:
  std::vector<Tensor> inputs_;
};

// Spreads a sum of so many random products over the codes.
float scale_of_sum(int64_t terms) {
  return 211 * std::sqrt(static_cast<float>(terms)) * kInputScale * kWeightScale;
}

}  // namespace

Workload on_exactq(const MatrixProduct& product) {
  Sketch sketch;
  const std::string sum =
      sketch.node("MatMul", {sketch.real(sketch.codes({product.rows, product.depth})),
                             sketch.weights({product.depth, product.columns}, 1)});
  return sketch.finish(sketch.rounded(sum, scale_of_sum(product.depth)));
}

// The engine's transposes only make views, so no element moves for them.
Workload on_exactq(const Convolution& convolution) {
  const auto [side, inputs, outputs, window, groups] = convolution;
  Sketch sketch;
  const std::string image = sketch.transposed(sketch.codes({1, side, side, inputs}), {0, 3, 1, 2});
  const std::string sum = sketch.node(
      "Conv", {sketch.real(image), sketch.weights({outputs, inputs / groups, window, window}, 0)},
      {{"group", groups}, {"pads", std::vector<int64_t>(4, window / 2)}});
  return sketch.finish(
      sketch.transposed(sketch.rounded(sum, scale_of_sum(convolution.terms())), {0, 2, 3, 1}));
}

Workload add_on_exactq(int64_t count) {
  Sketch sketch;
  const std::string sum = sketch.node(
      "Add", {sketch.real(sketch.codes({count})), sketch.real(sketch.codes({count}), 0.0312347F)});
  return sketch.finish(sketch.rounded(sum, 0.0498713F));
}

Workload table_on_exactq(int64_t count) {
  Sketch sketch;
  const std::string curve = sketch.node("Tanh", {sketch.real(sketch.codes({count}))});
  return sketch.finish(sketch.rounded(curve, 1.0F / 127));
}

}  // namespace exactq::benchmarks
