#pragma once

#include <memory>

#include "driver/program.hpp"
#include "fuzz/judge.hpp"

namespace exactq::fuzz {

// Something that claims to give the oracle's bits for a program. Where the inputs have no meaning,
// it must throw NoMeaning.
class Candidate {
 public:
  virtual ~Candidate() = default;

  virtual std::string_view name() const = 0;
  virtual Tensor run_region(size_t region, const Tensors& tensors) = 0;
  virtual std::vector<Tensor> run(const std::vector<Tensor>& inputs) = 0;
};
using Candidates = std::vector<std::unique_ptr<Candidate>>;
using CandidateMaker = std::function<Candidates(Program&)>;

// exactq's own engine, on each of the ISAs.
CandidateMaker engines_on(std::vector<Isa> isas);

// Compares the candidates with the oracle bit for bit: each region on the sample's values and on
// values solved for its ties, and then the whole model. It also proves the plans of one sample in
// `prove_one_in`, chosen by the sample's seed; 0 means of none.
Judge differential_judge(CandidateMaker make_candidates, uint64_t prove_one_in);

}  // namespace exactq::fuzz
