#include "driver/vectors_inputs.hpp"

#include <numeric>

#include "driver/samples.hpp"
#include "prover/audit/stimulus.hpp"
#include "prover/ties.hpp"

namespace exactq {
namespace {

// A small layer has room for few solved elements in one data set, and so gets several.
constexpr int kMostSetsOfAKind = 4;
constexpr int kTiesWanted = 8;
constexpr int kSaturationsWanted = 2;
constexpr int kTiesPerRounding = 32;

class Solver {
 public:
  Solver(const Program& layer, const std::vector<Tensor>& inputs, uint64_t seed)
      : graph_(layer.graph()),
        region_(layer.regions().back()),
        tensors_(initial_tensors(graph_, inputs)),
        site_{graph_, region_, tensors_},
        sampler_(graph_, seed),
        parameters_(rewriter::parameters_of(graph_, region_)) {}

  std::vector<SolvedInputs> run(const prover::Arithmetic& arithmetic) && {
    const bool reads_the_inputs =
        std::ranges::all_of(region_.inputs, [&](ValueId id) { return bool{tensors_[id]}; });
    if (!reads_the_inputs || !solve_product(arithmetic)) {
      if (reads_the_inputs) solve_by_plan();
      add_set(Spread::Edges, [] { return 0; });
    }
    return std::move(sets_);
  }

 private:
  bool is_free(ValueId id) const {
    return sampler_.is_data(id) && std::ranges::count(parameters_, id) == 0;
  }

  // `solve` returns the ties that it reached.
  int add_set(Spread spread, const std::function<int()>& solve) {
    for (const ValueId id : graph_.inputs)
      tensors_[id] = is_free(id) ? sampler_.sample(id, spread) : tensors_[id].clone();
    SolvedInputs set{.ties = solve()};
    for (const ValueId id : graph_.inputs) set.inputs.push_back(tensors_[id]);
    return sets_.emplace_back(std::move(set)).ties;
  }

  void add_tie_sets(const std::function<int()>& solve) {
    for (int set = 0, ties = 0; set < kMostSetsOfAKind && ties < kTiesWanted; ++set) {
      const int reached = add_set(Spread::Typical, solve);
      if (reached == 0) break;
      ties += reached;
    }
  }

  std::optional<prover::TargetProduct> target_of(const prover::Product& product,
                                                 const prover::Arithmetic& arithmetic) const {
    try {
      return prover::TargetProduct(site_, product, arithmetic);
    } catch (const prover::NotKnown&) {
      return std::nullopt;
    }
  }

  std::optional<prover::ProductSurvey> only_product() const {
    const std::vector<NodeId> nodes = product_nodes(site_);
    try {
      return nodes.size() == 1 ? std::optional(prover::ProductSurvey(site_, nodes[0]))
                               : std::nullopt;
    } catch (const prover::NotKnown&) {
      return std::nullopt;
    }
  }

  bool solve_product(const prover::Arithmetic& arithmetic) {
    const std::optional<prover::ProductSurvey> survey = only_product();
    if (!survey) return false;
    // A bias that arrives at run time is in the survey, so it must stay.
    if (survey->product.bias) parameters_.push_back(survey->product.bias->stored);
    const std::optional<prover::TargetProduct> target = target_of(survey->product, arithmetic);
    if (survey->product.tail) {
      add_tie_sets([&] {
        return aim_at_ties(site_, *survey, target ? &*target : nullptr, sampler_.random(),
                           tensors_);
      });
    } else {
      solve_by_plan();
    }
    for (int done = 0; done < kSaturationsWanted;) {
      add_set(Spread::Edges, [&] {
        done += aim_at_saturation(site_, *survey, done, sampler_.random(), tensors_);
        return 0;
      });
    }
    return true;
  }

  void solve_by_plan() {
    const std::shared_ptr<const plan::Plan> plan = lower_region(graph_, region_, tensors_).plan;
    add_tie_sets([&] {
      std::vector<ValueId> free;
      std::ranges::copy_if(graph_.inputs, std::back_inserter(free),
                           [&](ValueId id) { return is_free(id); });
      if (free.size() == 1) include_every_code(tensors_[free[0]]);
      return plan ? prover::steer_to_ties(graph_, *plan, kTiesPerRounding, sampler_.random(),
                                          tensors_)
                  : 0;
    });
  }

  // As far as there is room; this is what reaches the ties of a table.
  void include_every_code(Tensor& codes) {
    if (!is_integer(codes.type()) || bit_width(codes.type()) > 16) return;
    const Range range = range_of(codes.type());
    std::vector<int64_t> all(range.high - range.low + 1);
    std::iota(all.begin(), all.end(), range.low);
    std::ranges::shuffle(all, sampler_.random());
    for (int64_t i = 0; i < std::min(codes.size(), std::ssize(all)); ++i)
      codes.set_integer(i, all[i]);
  }

  const Graph& graph_;
  const Region& region_;
  Tensors tensors_;
  const prover::Site site_;
  Sampler sampler_;
  std::vector<ValueId> parameters_;
  std::vector<SolvedInputs> sets_;
};

}  // namespace

std::vector<SolvedInputs> solve_inputs(const Program& layer, const std::vector<Tensor>& inputs,
                                       const prover::Arithmetic& arithmetic, uint64_t seed) {
  return Solver(layer, inputs, seed).run(arithmetic);
}

}  // namespace exactq
