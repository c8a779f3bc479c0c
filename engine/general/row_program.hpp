#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "engine/general/weight_product.hpp"

namespace exactq::engine::general {

// Operations on Wide numbers that give one row after another of a plan's enclosure.
struct RowProgram {
  using Id = int;
  static constexpr Id kAbsent = -1;

  struct Input {
    size_t index;
  };
  struct Product {
    const WeightProduct* product;
    Input left;
  };
  struct Computed {
    real::WideOperation operation;
    Id left;
    Id right;
    int64_t count;
  };
  // The operands of a real::WideNormalization. An absent gain is 1, and any other that is absent 0.
  struct Normalization {
    Id first;
    Id second;
    Id mean_factor;
    Id variance_factor;
    Id epsilon;
    Id gain = kAbsent;
    Id bias = kAbsent;
  };
  // `width` values for each row. The ValueId is that of a carried value.
  struct Node {
    std::variant<Input, Product, ValueId, WideTensor, Computed, Normalization> source;
    int64_t width;
    bool is_float32 = false;
    bool is_used = false;
  };
  // A value that other plans may want.
  struct Kept {
    ValueId value;
    Id node;
  };

  std::vector<Node> nodes;  // Operands come first.
  std::vector<plan::Slot> inputs;
  std::vector<Kept> kept;
  Id result = 0;

  template <class Source>
  bool uses() const {
    return std::ranges::any_of(nodes, [](const Node& node) {
      return node.is_used && std::holds_alternative<Source>(node.source);
    });
  }
};

// Whether the step is of the kind that a RowProgram computes. `constants` is as for Estimator.
bool works_on_rows(const plan::Step& step, const std::vector<Operand>& constants);

// Writes the steps behind `result`, as far back as they work on rows or are carried.
RowProgram write_row_program(const plan::Plan& plan, plan::Slot result,
                             const std::vector<Operand>& constants, WeightProducts& products,
                             const Carried& carried);

inline int64_t width_of(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

}  // namespace exactq::engine::general
