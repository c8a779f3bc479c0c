#include "driver/judging/pieces.hpp"

#include <algorithm>

#include "graph/discrete.hpp"

namespace exactq::judging {

using runtime::Reply;

Finding failure_of(const Reply& reply) {
  if (reply.kind == Reply::Refusal)
    return {.kind = Finding::Refusal, .detail = "the runtime refuses it: " + reply.message};
  return {.kind = reply.kind == Reply::Hang ? Finding::Hang : Finding::Crash,
          .detail = "the runtime " + reply.message};
}

Pieces::Pieces(runtime::Adapter& adapter, const Trial& whole, int64_t max_ulp)
    : adapter_(adapter),
      whole_(whole),
      max_ulp_(max_ulp),
      cutter_(whole.model(), whole.graph()),
      discrete_(exact_discrete_values(whole.graph())) {
  for (const Region& region : whole.regions()) {
    if (name_of(region.output).empty()) continue;
    places_[region.output] = pieces_.size();
    pieces_.push_back(cut(region.output));
  }
}

std::optional<size_t> Pieces::index_of(ValueId output) const {
  const auto place = places_.find(output);
  return place == places_.end() ? std::nullopt : std::optional(place->second);
}

Piece Pieces::cut(ValueId output, ValueId through) const {
  return cutter_.cut(output, [&](ValueId id) { return id != through && whole_.tensors()[id]; });
}

std::vector<Tensor> Pieces::inputs_of(const Piece& piece, const Tensors& tensors) {
  std::vector<Tensor> inputs;
  for (const ValueId id : piece.inputs) inputs.push_back(tensors[id]);
  return inputs;
}

Outcome Pieces::outcome_of(const Reply& reply, const Piece& piece, const Trial& trial) const {
  if (reply.kind == Reply::Unsupported) return {.unsupported = "unsupported: " + reply.message};
  if (reply.kind != Reply::Outputs) return {{.finding = failure_of(reply)}};
  return {trial.judge(0, reply.outputs[0], max_ulp_, {discrete_[piece.output]}), "",
          reply.outputs[0]};
}

Outcome Pieces::attempt(const Piece& piece, const Trial& trial) {
  Outcome outcome = outcome_of(adapter_.run(trial.model(), trial.inputs()), piece, trial);
  // A kernel that the runtime chose only because of our cut would be our fault.
  if (outcome.output && !outcome.judgement.is_right()) {
    if (auto second = attempt_surrounded(piece, trial);
        second && second->first.output && !second->first.judgement.finding)
      outcome = std::move(second->first);
  }
  if (!outcome.judgement.doubt.empty() && piece.inside.size() > 1) {
    Tensors own(whole_.tensors().size());
    for (size_t i = 0; i < piece.inputs.size(); ++i) own[piece.inputs[i]] = trial.inputs()[i];
    run_exposed(trial, piece.inside, own);
    if (own[piece.output] == outcome.output && is_right_step_by_step(piece.inside, own))
      outcome.judgement = {outcome.judgement.error};
  }
  return outcome;
}

std::optional<std::pair<Outcome, Surrounded>> Pieces::attempt_surrounded(const Piece& piece,
                                                                         const Trial& trial) {
  std::optional<Surrounded> surrounded = cutter_.surround(piece, trial.inputs());
  if (!surrounded) return std::nullopt;
  Outcome outcome = outcome_of(adapter_.run(surrounded->model, surrounded->inputs), piece, trial);
  // A step of error in those Qs is allowed, and so is all that comes of it.
  if (outcome.output && outcome.judgement.finding &&
      adapter_.run(surrounded->quantizers, surrounded->inputs).outputs != trial.inputs())
    return std::nullopt;
  return std::pair(std::move(outcome), *std::move(surrounded));
}

std::string Pieces::run_exposed(const Trial& trial, std::vector<ValueId> values, Tensors& own) {
  std::erase_if(values, [&](ValueId id) { return !places_.contains(id); });
  Model exposed = trial.model();
  exposed.outputs.clear();
  for (const ValueId id : values)
    exposed.outputs.push_back(pieces_[places_.at(id)].model.outputs[0]);
  const Reply reply = adapter_.run(exposed, trial.inputs());
  for (size_t i = 0; i < reply.outputs.size(); ++i) {
    if (error_between(whole_.tensors()[values[i]], reply.outputs[i]))
      own[values[i]] = reply.outputs[i];
  }
  return reply.message;
}

bool Pieces::is_right_step_by_step(const std::vector<ValueId>& values, const Tensors& own) const {
  return std::ranges::all_of(values, [&](ValueId id) {
    if (!places_.contains(id)) return true;
    const Piece& piece = pieces_[places_.at(id)];
    std::vector<Tensor> inputs = inputs_of(piece, own);
    if (!own[id] || !std::ranges::all_of(inputs, &Tensor::operator bool)) return false;
    const std::optional<Trial> trial = Trial::if_meaningful(piece.model, std::move(inputs));
    return trial && trial->judge(0, own[id], max_ulp_, {discrete_[id], true}).is_right();
  });
}

}  // namespace exactq::judging
