#pragma once

#include <optional>
#include <random>
#include <set>
#include <vector>

#include "oracle/float_error/bounds.hpp"
#include "oracle/float_error/step.hpp"

namespace exactq::oracle {

// Carries ranges forward from the graph's inputs. Folded constants are computed again, since a
// runtime folds them in floats.
//
// Ranges grow many times over in each layer, as real errors do not. So in the typical case only the
// last layer has ranges, and each run takes a random value from those of the earlier ones.
class Propagation {
 public:
  // The arguments must outlive it.
  Propagation(const Graph& graph, const std::vector<ValueId>& outputs, const Tensors& exact,
              const Leeway& leeway, Case errors);

  // The ranges of each output.
  std::vector<Ranges> run();

  // Whether another run can give other ranges.
  bool is_random() const { return has_drawn_; }

 private:
  void evaluate(const Node& node);
  void provide(ValueId value);
  FloatResult result_of(const Node& node);
  void store(const Site& site, Ranges& ranges);
  bool is_drawn(ValueId value) const;
  double draw();
  void draw_from(Ranges& ranges, DataType type, double part);

  const Graph& graph_;
  const std::vector<ValueId>& outputs_;
  const Tensors& exact_;
  const Leeway& leeway_;
  Case case_;
  std::vector<bool> discrete_;
  std::vector<int> uses_;
  std::vector<int> mixing_;        // How much the nodes after a value make its range grow.
  std::vector<bool> is_read_;      // By a node that an output needs.
  std::set<int> integer_origins_;  // ConvInteger and MatMulInteger, which no float takes part in.
  std::mt19937_64 random_;
  bool has_drawn_ = false;

  // Of one run.
  std::vector<int> uses_left_;
  std::vector<std::optional<FloatResult>> results_;
  bool is_fusion_ = false;
};

}  // namespace exactq::oracle
