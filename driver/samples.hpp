#pragma once

#include <random>
#include <vector>

#include "graph/graph.hpp"

namespace exactq {

enum class Spread : uint8_t {
  Typical,   // Over the whole range that the model quantizes.
  Edges,     // Mostly extremes and, for a float that is quantized, ties and their neighbours.
  Positive,  // Values above zero, for a logarithm or a divisor.
  Uniform,   // One random value throughout.
  Huge,      // Many floats far beyond the range that is quantized, by up to 2^30 steps.
  Infinite,  // Many floats beyond that too: up to the largest of their type, and infinite.
};

// Cuts a value toward zero to one that the float type has.
double representable(double value, DataType type);

// Makes seeded tensors that suit what a graph does with them: an index is in range, a scale is
// positive, and a float spans the grid of its Q.
class Sampler {
 public:
  Sampler(const Graph& graph, uint64_t seed);

  Tensor sample(ValueId value, Spread spread);

  // Whether the value is quantized or dequantized as data, so that any sample is fair to try.
  bool is_data(ValueId value) const { return uses_[value].role == Use::Data; }

  // Whether the value is a float that a Q with a known scale saturates.
  bool saturates(ValueId value) const;

  std::mt19937_64& random() { return random_; }

 private:
  struct Use {
    enum Role : uint8_t { Other, Data, Scale, Index } role = Other;  // In rising priority.
    double scale = 0;                                                // Of Data; 0 if not known.
    int64_t zero_point = 0;
    Range range;  // Of Data's codes, or of an Index.
  };

  void note_uses(const Node& node);
  int64_t integer_in(Range range);
  static Range range_for(const Use& use, DataType type, Spread spread);
  void fill_with_integers(Tensor& tensor, Range range, bool favours_ends);
  double real_for(const Use& use, Spread spread);
  double huge_for(const Use& use, DataType type, Spread spread);

  const Graph& graph_;
  std::vector<Use> uses_;
  std::mt19937_64 random_;
};

}  // namespace exactq
