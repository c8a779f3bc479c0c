#include "oracle/oracle.hpp"

#include "oracle/dense_pass.hpp"
#include "oracle/filters/copy.hpp"
#include "oracle/filters/integers.hpp"
#include "oracle/ops/movement.hpp"
#include "oracle/ops/quantize.hpp"
#include "oracle/settler.hpp"

namespace exactq::oracle {
namespace {

// A bad scale or index is an error even if no element of the output depends on it.
void check_parameters(const Site& site) {
  if (site.as<op::Quantize>() || site.as<op::Dequantize>()) {
    const Stored scales(site.tensor(1));
    for (int64_t k = 0; k < site.tensor(1).size(); ++k) checked_scale(site, scales[k]);
  } else if (const auto* gather = site.as<op::Gather>()) {
    const int64_t length = site.shape(0)[gather->axis];
    for (int64_t k = 0; k < site.tensor(1).size(); ++k) gathered_position(site, k, length);
  }
}

void run_plain_pass(const Schedule& schedule, Destination& destination) {
  Settler settler(schedule);
  // A kept value may have elements that the output does not read, and they too need a meaning.
  for (int step = 0; step < schedule.size(); ++step) {
    const Value& value = schedule.site(step).output();
    const int64_t count = schedule[step].is_kept ? element_count(value.shape) : 0;
    for (int64_t index = 0; index < count; ++index) settler.enclose(value, index);
  }
  for (int64_t index = 0; index < destination.tensor().size(); ++index) {
    settler.store(index, destination, index);
  }
}

// Evaluates output elements one by one, touching only what each depends on.
class SparsePass {
 public:
  SparsePass(const Graph& graph, const Region& region, const Tensors& tensors, Shape shape)
      : schedule_(Path::Filtered, graph, region, tensors),
        destination_(schedule_.site(schedule_.output_step()), std::move(shape)),
        settler_(schedule_),
        intervals_(schedule_, settler_) {}

  void store(int64_t index, int64_t position) {
    if (!destination_.store(position, intervals_.at(schedule_.output_step(), index))) {
      settler_.store(index, destination_, position);
    }
  }

  Tensor& result() { return destination_.tensor(); }

 private:
  Schedule schedule_;
  Destination destination_;
  Settler settler_;
  Evaluation<Interval> intervals_;
};

PartialResult evaluate_each(const Graph& graph, const Region& region, const Tensors& tensors) {
  SparsePass pass(graph, region, tensors, graph.values[region.output].shape);
  std::ranges::fill(pass.result().bytes(), std::byte{0});
  std::vector<int64_t> meaningless;
  for (int64_t index = 0; index < pass.result().size(); ++index) {
    try {
      pass.store(index, index);
    } catch (const NoMeaning&) {
      meaningless.push_back(index);
    }
  }
  return {std::move(pass.result()), std::move(meaningless)};
}

}  // namespace

Tensor evaluate(const Graph& graph, const Region& region, const Tensors& tensors) {
  return evaluate_by(Path::Filtered, graph, region, tensors);
}

Tensor evaluate_by(Path path, const Graph& graph, const Region& region, const Tensors& tensors) {
  for (const NodeId node : region.nodes) check_parameters({graph, tensors, graph.nodes[node]});
  const Site last{graph, tensors, graph.producer(region.output)};
  if (path != Path::Plain) {
    if (Tensor copy = copied(last)) return copy;
    if (Tensor words = computed_in_words(last)) return words;
  }
  const Schedule schedule(path, graph, region, tensors);
  Destination destination(last, last.output().shape);
  if (path == Path::Plain) {
    run_plain_pass(schedule, destination);
  } else {
    run_dense_pass(schedule, destination);
  }
  return std::move(destination.tensor());
}

Tensor evaluate_elements(const Graph& graph, const Region& region, const Tensors& tensors,
                         std::span<const int64_t> indices) {
  SparsePass pass(graph, region, tensors, {std::ssize(indices)});
  for (int64_t k = 0; k < std::ssize(indices); ++k) pass.store(indices[k], k);
  return std::move(pass.result());
}

PartialResult evaluate_where_defined(const Graph& graph, const Region& region,
                                     const Tensors& tensors) {
  try {
    return {evaluate(graph, region, tensors)};
  } catch (const NoMeaning&) {
    return evaluate_each(graph, region, tensors);
  }
}

}  // namespace exactq::oracle
