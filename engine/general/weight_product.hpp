#pragma once

#include <functional>
#include <map>
#include <memory>

#include "engine/general/enclosure.hpp"
#include "engine/general/shortcut.hpp"

namespace exactq::engine::general {

// The product of stored floats, or of integers on one scale, and a constant matrix of dequantized
// codes of at most 8 bits. It takes in a bias that follows. Its results are Wide numbers.
// As a shortcut, it rounds them to float32.
class WeightProduct : public Shortcut {
 public:
  // Null unless the step is such a product, or its sum with a bias. `constants` is as for
  // Estimator.
  static std::unique_ptr<WeightProduct> match(const plan::Plan& plan, plan::Slot slot,
                                              const std::vector<Operand>& constants,
                                              const Resources& resources);

  // The leaf that is the left factor.
  plan::Slot left() const { return left_; }

  // These fail if some value is not finite.
  std::optional<WideTensor> multiply(const Operand& left) const;
  std::optional<Enclosure> enclose(const Operand& left) const;
  bool fill(const std::vector<Operand>& slots, Tensor& output,
            CloseCalls& close_calls) const override;
  bool is_final() const override { return true; }

 private:
  struct Source;
  // Takes `count` results from element `first` on, and may be called from several threads at once.
  using Sink = std::function<bool(int64_t first, int64_t count, const real::WideValues&)>;

  WeightProduct(const Resources& resources, Shape shape);
  void pack(const Source& source);
  bool stream(const Operand& left, const Sink& sink) const;

  const Resources& resources_;
  Shape shape_;
  plan::Slot left_ = 0;
  double left_scale_ = 1;
  real::BlockedWeights weights_{};  // Points into the tensors below.
  Tensor codes_;
  Tensor starts_;
  Tensor scales_;
  Tensor offsets_;
  Tensor largest_;
  Tensor biases_;
};

// A plan's weight products, each packed once, when it is first asked for.
class WeightProducts {
 public:
  WeightProducts(const plan::Plan& plan, const std::vector<Operand>& constants,
                 const Resources& resources)
      : plan_(plan), constants_(constants), resources_(resources) {}

  // Null if the step is none.
  const WeightProduct* at(plan::Slot slot);

 private:
  const plan::Plan& plan_;
  const std::vector<Operand>& constants_;
  const Resources& resources_;
  std::optional<bool> has_weights_;
  std::map<plan::Slot, std::unique_ptr<WeightProduct>> products_;
};

}  // namespace exactq::engine::general
