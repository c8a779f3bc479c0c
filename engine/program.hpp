#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "engine/batch_normalization.hpp"
#include "engine/general/general.hpp"
#include "engine/guard.hpp"
#include "engine/max_pool.hpp"
#include "engine/product.hpp"
#include "engine/tap_sums.hpp"

namespace exactq::engine {

// A plan, with all that its steps work out once: folded constants, packed weights and tables.
// A step runs when its result is asked for, so a consumer can fuse it or do without it.
class Program {
 public:
  static bool can_run(const plan::Plan& plan);

  Program(const Graph& graph, Workspace& workspace, general::Carried& carried,
          std::shared_ptr<const plan::Plan> plan);

  const plan::Plan& plan() const { return *plan_; }

  // Takes over the packed weights that another plan of the same region has in common with this.
  void adopt_weights(Program& earlier);

  struct Result {
    View output;
    std::vector<int64_t> close_calls;  // If there are any, the output is row-major and as typed.
  };

  // `values` has the region's run-time inputs. Nothing if some value may have no meaning.
  std::optional<Result> run(const std::vector<View>& values);

 private:
  struct Slot {
    int uses = 0;
    bool is_constant = false;
    bool is_empty = false;
    bool is_kept = false;
    bool is_prepared = false;
    int uses_left = 0;
    std::optional<View> result;
    std::unique_ptr<Requantizer> requantizer;
    std::unique_ptr<Product> product;
    std::unique_ptr<MaxPool> max_pool;
    std::unique_ptr<TapSums> tap_sums;
    std::unique_ptr<Lookup> lookup;
    std::unique_ptr<Guard> guard;
  };
  struct MeaningUnknown {};

  // The commonest plans: a Requantize of one or two inputs less their zero points, or of one's
  // product with packed weights. In a large model the steps have left the cache by the next run,
  // and walking them shows.
  struct Layer {
    struct Input {
      ValueId value;
      int64_t shift;
    };
    std::array<Input, 2> inputs;
    size_t input_count;
    Product* product;
    const Requantizer* requantizer;
  };
  std::optional<Layer::Input> as_input(plan::Slot slot) const;
  View run_layer(const std::vector<View>& values);
  std::optional<Layer> as_layer() const;

  const plan::Step& step(plan::Slot slot) const { return plan_->steps[slot]; }
  std::vector<Range> operand_ranges(plan::Slot slot) const;
  Slot& prepared(plan::Slot slot);

  // A constant is kept for later runs, unless `keep` says that only this one needs it.
  View result_of(plan::Slot slot, bool keep = true);
  View operand_of(plan::Slot slot, size_t index);
  std::vector<View> operands_of(plan::Slot slot);

  View compute(plan::Slot slot, const plan::Read& read);
  View compute(plan::Slot slot, const plan::Constant& constant);
  View compute(plan::Slot slot, const plan::Shift& shift);
  View compute(plan::Slot slot, const plan::Apply& apply);
  View compute(plan::Slot slot, const plan::Requantize& requantize);
  View compute(plan::Slot slot, const plan::Table& table);
  View compute(plan::Slot slot, const plan::Dequantize& dequantize);
  View compute(plan::Slot slot, const plan::Decide& decide);
  [[noreturn]] static View compute(plan::Slot slot, const plan::Staircase& staircase);
  [[noreturn]] static View compute(plan::Slot slot, const plan::Ratio& ratio);

  View run_product(plan::Slot slot, const Requantizer* requantizer);
  std::optional<View> apply_on_kernels(plan::Slot slot, const Operator& op,
                                       const std::vector<View>& operands);
  View apply_generally(plan::Slot slot, const std::vector<View>& operands);
  general::Operand general_operand(plan::Slot slot, const View& view, bool as_typed);
  std::vector<plan::Slot> carried_slots() const;
  Result estimate();

  std::optional<Layer> layer_;
  const Graph& graph_;
  Workspace& workspace_;
  general::Carried& carried_;
  std::shared_ptr<const plan::Plan> plan_;
  std::vector<Slot> slots_;
  bool is_estimated_;
  std::optional<NormalizingLines> lines_;  // In place of an estimator.
  std::unique_ptr<general::Estimator> estimator_;
  std::vector<plan::Slot> carried_slots_;  // When the estimator was made.
  std::vector<plan::Slot> leaves_;         // The estimator's.
  std::vector<general::Operand> constant_leaves_;
  const std::vector<View>* values_ = nullptr;
};

}  // namespace exactq::engine
