#include "driver/fix.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "driver/auditing/edits.hpp"
#include "driver/auditing/other_sizes.hpp"
#include "driver/auditing/region.hpp"
#include "driver/auditing/trial.hpp"
#include "driver/describe.hpp"
#include "driver/given_inputs.hpp"
#include "driver/program.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

using prover::known_if;

// The new constants of one product, and what they do to each region that goes on from it.
struct Repair {
  NodeId product;
  size_t region;  // In which it was found.
  bool widens;
  Edits edits;
  std::map<size_t, AuditFix::Change> changes;
  std::vector<Tensors> witnesses;
};

std::string action_of(const prover::Product& product, const prover::Refit& refit) {
  const std::string bias =
      product.bias ? "gave it an int32 bias of its own on x_scale * w_scale" : "";
  if (refit.widened_channels == 0) return bias;
  return fmt::format("widened the weight scale of {} of {} channels{}{}", refit.widened_channels,
                     refit.channels.size(), bias.empty() ? "" : ", and ", bias);
}

class Fixer {
 public:
  Fixer(const Model& model, const AuditOptions& options)
      : model_(model),
        options_(options),
        subject_(model, options.inputs),
        graph_(subject_.graph),
        regions_(regions_of(graph_)),
        sizes_(model, graph_) {
    options_.arithmetic.reset();
    options_.witness_directory.clear();
  }

  Fixed run() && {
    for (size_t i = 0; i < regions_.size(); ++i) {
      for (const NodeId node : regions_[i].nodes) users_[node].push_back(i);
    }
    for (size_t i = 0; i < regions_.size(); ++i) {
      if (!is_quantized(graph_, regions_[i])) continue;
      for (const AuditedLayer& layer :
           audit_region(model_, {graph_, regions_[i], subject_.tensors}, options_)) {
        if (!layer.found.empty()) fix_layer(i, layer);
      }
    }
    Model fixed = with_repairs();
    while (drop_false_repairs(fixed)) fixed = with_repairs();
    for (const Repair& repair : repairs_) {
      for (const auto& [region, change] : repair.changes) report_.changes.push_back(change);
    }
    note_what_remains(fixed);
    return {std::move(fixed), std::move(report_)};
  }

 private:
  // The new file takes any values at run time, so those that were given play no part in it.
  prover::Site site_of(size_t region) const { return {graph_, regions_[region], none_}; }

  bool keeps_slopes(size_t region) const {
    return subject_.pinned_inputs.empty() && keeps_its_slopes(site_of(region), sizes_);
  }

  void refuse(const std::string& node, const std::string& reason) {
    if (std::ranges::count(report_.not_fixed, node, &AuditFix::Refusal::node) == 0)
      report_.not_fixed.push_back({node, reason});
  }

  void fix_layer(size_t region, const AuditedLayer& layer) try {
    prover::ProductSurvey survey(
        site_of(region), layer.product,
        subject_.takes_other_sizes ? prover::Taps::All : prover::Taps::AtTheseSizes);
    const prover::Product& product = survey.product;
    if (!handled_.insert(product.sum).second) return;
    require_same_constants(site_of(region), product, sizes_);
    // Where several regions go on from the product, no one of their clamps may be relied on.
    const bool is_alone = users_[layer.product].size() == 1;
    if (!is_alone || !keeps_slopes(region)) survey.product.tail.reset();
    if (!keeps_slopes(region)) survey.gain.reset();
    const prover::Refit refit = prover::refit(survey, bias_limit_of(options_));
    Repair repair{layer.product, region, refit.widened_channels > 0,
                  edits_for(model_, graph_, product, refit)};
    known_if(!repair.edits.empty(), "its parameters arrive at run time");
    for (const Repair& other : repairs_) {
      known_if(other.product != repair.product || (!other.widens && !repair.widens),
               "it has several biases, and one needs other weights");
    }
    for (const size_t user :
         users_[repair.widens ? layer.product : graph_.values[product.sum].producer]) {
      AuditFix::Change& change = repair.changes[user] = {
          layer.row.product->node, name_of(graph_, regions_[user].output),
          action_of(product, refit), is_alone ? refit.moves_ulp : std::nullopt, refit.moves_sum};
      if (!is_alone && keeps_slopes(user))
        change.moves_ulp = prover::ulp_of_move(site_of(user), survey, refit.moves_sum);
      known_if(user == region || !repair.widens || change.moves_ulp <= bias_limit_of(options_),
               "narrowing its weights would change another of its outputs too much");
    }
    for (const AuditedLayer::Found& found : layer.found)
      repair.witnesses.push_back(found.tensors_of(regions_[region]));
    repairs_.push_back(std::move(repair));
  } catch (const prover::NotKnown& gap) {
    refuse(layer.row.product->node, gap.reason);
  }

  Model with_repairs() const {
    Edits edits;
    for (const Repair& repair : repairs_) edits.insert(repair.edits.begin(), repair.edits.end());
    return edited(model_, edits);
  }

  // The moves of several products in one region add up.
  std::map<size_t, StatedMove> stated_moves() const {
    std::map<size_t, StatedMove> moves;
    for (const Repair& repair : repairs_) {
      for (const auto& [region, change] : repair.changes) {
        std::optional<int64_t>& ulp = moves[region].ulp;
        ulp = ulp && change.moves_ulp ? std::optional(*ulp + *change.moves_ulp) : std::nullopt;
      }
      StatedMove& own = moves[repair.region];
      own.sums[repair.product] = repair.changes.at(repair.region).moves_sum;
      own.witnesses.insert(own.witnesses.end(), repair.witnesses.begin(), repair.witnesses.end());
    }
    return moves;
  }

  // Runs each changed region of both models. Says whether one moved more than is stated.
  bool drop_false_repairs(const Model& fixed) {
    if (repairs_.empty()) return false;
    const AuditSubject after(fixed, options_.inputs);
    const std::vector<Region> regions = regions_of(after.graph);
    const size_t count = repairs_.size();
    for (const auto& [region, move] : stated_moves()) {
      if (regions.size() == regions_.size() &&
          holds_when_run(site_of(region), {after.graph, regions[region], none_}, move))
        continue;
      std::erase_if(repairs_, [&, index = region](const Repair& repair) {
        if (!repair.changes.contains(index)) return false;
        refuse(repair.changes.at(index).node,
               "when both were run, the new layer moved farther than was worked out");
        return true;
      });
    }
    return repairs_.size() != count;
  }

  void note_what_remains(const Model& fixed) {
    for (const AuditFinding& finding : audit(fixed, options_).findings)
      refuse(finding.node, finding.problem);
  }

  const Model& model_;
  AuditOptions options_;
  const AuditSubject subject_;
  const Graph& graph_;
  const std::vector<Region> regions_;
  const SizeDependence sizes_;
  const Tensors none_;
  std::map<NodeId, std::vector<size_t>> users_;  // The regions that hold each node.
  std::set<ValueId> handled_;                    // Sums.
  std::vector<Repair> repairs_;
  AuditFix report_;
};

}  // namespace

Fixed fix(const Model& model, const AuditOptions& options) {
  const DefaultArithmetic arithmetic;
  return Fixer(model, options).run();
}

Audit audit_and_fix(const std::filesystem::path& input, const std::filesystem::path& output,
                    const AuditOptions& options) {
  refuse_overwriting(input, output);
  refuse_overwriting(input, output.string() + ".data");
  return audit_and_fix(load_model(input), output, options);
}

Audit audit_and_fix(Model model, const std::filesystem::path& output, const AuditOptions& options) {
  AuditOptions fed = options;
  feed_initializers(model, fed.inputs);
  Audit result = audit(model, fed);
  Fixed fixed = fix(model, fed);
  save_model(fixed.model, output);
  result.fix = std::move(fixed.report);
  result.fix->path = output.string();
  fed.witness_directory.clear();
  result.fix->verdict = audit(fixed.model, fed).verdict;
  for (const AuditFinding& finding : result.findings) {
    if (finding.kind == AuditFinding::Arithmetic || finding.kind == AuditFinding::PairSaturation)
      result.fix->not_fixed.push_back(
          {finding.node, "the error of " + result.arithmetic +
                             " lies in the target; audit the new model to see what is left of it"});
  }
  return result;
}

}  // namespace exactq
