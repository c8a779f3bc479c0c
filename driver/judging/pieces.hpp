#pragma once

#include "driver/cutter.hpp"
#include "driver/judging/trial.hpp"
#include "driver/runtime/adapter.hpp"

namespace exactq::judging {

Finding failure_of(const runtime::Reply& reply);

struct Outcome {
  Judgement judgement;
  std::string unsupported;
  Tensor output;
};

// A model cut into one piece for each region, which a runtime is made to run.
class Pieces {
 public:
  // Both must outlive it.
  Pieces(runtime::Adapter& adapter, const Trial& whole, int64_t max_ulp);

  size_t size() const { return pieces_.size(); }
  const Piece& operator[](size_t index) const { return pieces_[index]; }
  // Of the piece that has this output.
  std::optional<size_t> index_of(ValueId output) const;
  const std::string& name_of(ValueId value) const { return cutter_.name_of(value); }

  // With the piece that gives `through`, if that is one of its inputs.
  Piece cut(ValueId output, ValueId through = kNone) const;
  static std::vector<Tensor> inputs_of(const Piece& piece, const Tensors& tensors);

  // In these, `trial` is of the piece's model.
  Outcome attempt(const Piece& piece, const Trial& trial);
  // Between the Qs and the DQ that the model has around it. Nothing if it has none, or if
  // the runtime is not exact in those Qs.
  std::optional<std::pair<Outcome, Surrounded>> attempt_surrounded(const Piece& piece,
                                                                   const Trial& trial);

  // Puts the runtime's tensors for these values in `own`. Returns its message if it gives none.
  std::string run_exposed(const Trial& trial, std::vector<ValueId> values, Tensors& own);
  // Whether each of these regions is right on the runtime's own inputs to it. Then all that follows
  // is drift, however far it goes.
  bool is_right_step_by_step(const std::vector<ValueId>& values, const Tensors& own) const;

 private:
  Outcome outcome_of(const runtime::Reply& reply, const Piece& piece, const Trial& trial) const;

  runtime::Adapter& adapter_;
  const Trial& whole_;
  const int64_t max_ulp_;
  const Cutter cutter_;
  const std::vector<bool> discrete_;
  std::vector<Piece> pieces_;
  std::map<ValueId, size_t> places_;
};

}  // namespace exactq::judging
