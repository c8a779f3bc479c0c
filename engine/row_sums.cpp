#include "engine/row_sums.hpp"

#include "engine/parallel.hpp"

namespace exactq::engine {

std::optional<View> sum_rows(Workspace& workspace, const plan::Step& step, const View& input) {
  const auto* reduce = std::get_if<op::Reduce>(&std::get<plan::Apply>(step.action).op);
  if (reduce == nullptr || reduce->kind != op::Reduce::Sum || reduce->axes.empty() ||
      reduce->axes.front() + std::ssize(reduce->axes) != input.rank() ||
      !input.is_dense(row_major(input.rank()))) {
    return std::nullopt;
  }
  const Dims shape = step.shape;
  const int64_t length = input.size() / shape.product();
  const DataType type =
      range_of(DataType::Int32).contains(step.range) ? DataType::Int32 : DataType::Int64;
  View sums = workspace.allocate({type, 0}, shape, row_major(shape.rank()));
  parallel_for(sums.size(), threads_for(0.02 * static_cast<double>(input.size())),
               [&](int64_t begin, int64_t end) {
                 workspace.kernels().sum_each_row(
                     {end - begin, length},
                     {input.at(begin * length), input.encoding.element(), input.encoding.zero_point,
                      length, 1},
                     {sums.at(begin), sums.encoding.element(), 1});
               });
  return sums;
}

}  // namespace exactq::engine
