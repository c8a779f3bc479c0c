#include "prover/bounds/bounds.hpp"
#include "prover/parameters.hpp"

namespace exactq::prover {

Sum derive(const op::Dequantize& dequantize, const Site& site) {
  const auto [scale, zero_point] =
      parameters_of(site.derivation, site.node, dequantize.granularity);
  return {{{centered(site.derivation, site.node, zero_point),
            map_arrays<Rational>([](double x) { return x; }, scale)}}};
}

}  // namespace exactq::prover
