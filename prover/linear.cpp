#include "prover/linear.hpp"

#include <algorithm>

#include "prover/movement.hpp"

namespace exactq::prover {
namespace {

// Adds up multiples of elements, by following each step back to the inputs.
class Linearizer {
 public:
  Linearizer(const Graph& graph, const plan::Plan& plan, const Tensors& tensors)
      : graph_(graph), plan_(plan), tensors_(tensors) {}

  LinearElement result;
  bool is_linear = true;

  // Returns the element's value, and records `factor` times its slopes.
  int64_t add(Slot slot, int64_t element, int64_t factor) {
    if (!is_long_sum(slot)) return follow(slot, element, factor);
    const Place place{slot, element};
    if (factor != 0) waiting_[place] += factor;
    if (!sums_.contains(place)) sums_.emplace(place, follow(slot, element, 0));
    return sums_.at(place);
  }

  // Records the slopes of the long sums. Each is followed once, when its whole factor is known.
  void finish() {
    while (!waiting_.empty()) {
      const auto last = waiting_.extract(std::prev(waiting_.end()));
      follow(last.key().first, last.key().second, last.mapped());
    }
  }

 private:
  struct At {
    const plan::Step& step;
    int64_t element;
    int64_t factor;
  };

  using Place = std::pair<Slot, int64_t>;

  // Such as a mean, which many elements may share.
  bool is_long_sum(Slot slot) const {
    const auto* apply = std::get_if<plan::Apply>(&plan_.steps[slot].action);
    return apply != nullptr && is_any_of<op::Reduce, op::Pool>(apply->op);
  }

  int64_t follow(Slot slot, int64_t element, int64_t factor) {
    const At at{plan_.steps[slot], element, factor};
    return std::visit([&](const auto& action) { return follow(action, at); }, at.step.action);
  }

  const Shape& shape_of(const At& at, size_t operand) const {
    return plan_.steps[at.step.operands[operand]].shape;
  }

  int64_t operand(const At& at, size_t i, int64_t element) {
    return add(at.step.operands[i], element, at.factor);
  }

  int64_t multiply(const At& at, int64_t first, int64_t second) {
    const int64_t held = add(at.step.operands[1], second, 0);
    return held * add(at.step.operands[0], first, at.factor * held);
  }

  int64_t follow(const plan::Read& read, const At& at) {
    const bool is_free = !graph_.values[read.value].constant &&
                         std::ranges::count(plan_.parameters, read.value) == 0;
    if (is_free && at.factor != 0) result.slopes[{read.value, at.element}] += at.factor;
    return tensors_[read.value].integer_at(at.element);
  }

  int64_t follow(const plan::Constant& constant, const At& at) {
    return constant.value.integer_at(at.element);
  }

  int64_t follow(const plan::Shift& shift, const At& at) {
    return operand(at, 0, at.element) + shift.amount.at(at.element, at.step.shape);
  }

  int64_t follow(const plan::Apply& apply, const At& at) {
    return std::visit([&](const auto& op) { return follow(op, at); }, apply.op);
  }

  int64_t follow(const op::Reshape&, const At& at) { return operand(at, 0, at.element); }

  int64_t follow(const op::Move& move, const At& at) {
    const int64_t source = source_of(move, at.element);
    if (source != op::Move::kFill) return operand(at, 0, source);
    return at.step.operands.size() > 1 ? operand(at, 1, 0) : 0;
  }

  int64_t follow(const op::Concat& concat, const At& at) {
    const AxisSplit split = split_at(at.step.shape, concat.axis);
    int64_t position = at.element / split.inner % split.length;
    size_t i = 0;
    for (; position >= shape_of(at, i)[concat.axis]; ++i) position -= shape_of(at, i)[concat.axis];
    const int64_t row = at.element / split.inner / split.length;
    return operand(
        at, i,
        (row * shape_of(at, i)[concat.axis] + position) * split.inner + at.element % split.inner);
  }

  int64_t follow(const op::Affine& affine, const At& at) {
    int64_t total = affine.offset.at(at.element, at.step.shape).get_num().get_si();
    for (size_t i = 0; i < affine.scales.size(); ++i) {
      const int64_t scale = affine.scales[i].at(at.element, at.step.shape).get_num().get_si();
      total += scale * add(at.step.operands[i],
                           broadcast_index(at.element, shape_of(at, i), at.step.shape),
                           at.factor * scale);
    }
    return total;
  }

  int64_t follow(const op::Binary& binary, const At& at) {
    if (binary.kind != op::Binary::Mul) return give_up();
    return multiply(at, broadcast_index(at.element, shape_of(at, 0), at.step.shape),
                    broadcast_index(at.element, shape_of(at, 1), at.step.shape));
  }

  int64_t follow(const op::MatMul&, const At& at) {
    const auto batches = [](const Shape& shape) { return Shape(shape.begin(), shape.end() - 2); };
    const int64_t depth = shape_of(at, 0).back();
    const int64_t columns = at.step.shape.back();
    const int64_t rows = at.step.shape.end()[-2];
    const auto batch_of = [&](size_t i) {
      return broadcast_index(at.element / columns / rows, batches(shape_of(at, i)),
                             batches(at.step.shape));
    };
    const int64_t row = (batch_of(0) * rows + at.element / columns % rows) * depth;
    const int64_t column = batch_of(1) * depth * columns + at.element % columns;
    int64_t total = 0;
    for (int64_t k = 0; k < depth; ++k) total += multiply(at, row + k, column + k * columns);
    return total;
  }

  int64_t follow(const op::Conv& conv, const At& at) {
    const Shape& input = shape_of(at, 0);
    const Shape place = coordinates_of(at.element, at.step.shape);
    const int64_t inputs = input[1] / conv.groups;
    const int64_t outputs = at.step.shape[1] / conv.groups;
    const int64_t first = place[1] / outputs * inputs;
    const int64_t plane = split_at(input, 1).inner;
    const int64_t taps = split_at(shape_of(at, 1), 1).inner;
    int64_t total = 0;
    for_each_tap(conv.window, input, place, conv.transposed, [&](int64_t tap, int64_t position) {
      for (int64_t c = 0; c < inputs; ++c) {
        const int64_t filter =
            conv.transposed ? (first + c) * outputs + place[1] % outputs : place[1] * inputs + c;
        total +=
            multiply(at, (place[0] * input[1] + first + c) * plane + position, filter * taps + tap);
      }
    });
    return total;
  }

  int64_t follow(const op::Pool& pool, const At& at) {
    if (pool.kind != op::Pool::Sum) return give_up();
    const Shape& input = shape_of(at, 0);
    const int64_t start = at.element / split_at(at.step.shape, 1).inner * split_at(input, 1).inner;
    int64_t total = 0;
    for_each_tap(pool.window, input, coordinates_of(at.element, at.step.shape), false,
                 [&](int64_t, int64_t position) { total += operand(at, 0, start + position); });
    return total;
  }

  int64_t follow(const op::Reduce& reduce, const At& at) {
    if (reduce.kind != op::Reduce::Sum) return give_up();
    const Shape& input = shape_of(at, 0);
    Shape reduced(input.size(), 1);
    for (const int axis : reduce.axes) reduced[axis] = input[axis];
    const Shape place = coordinates_of(at.element, at.step.shape);
    int64_t total = 0;
    for (int64_t i = 0; i < element_count(reduced); ++i) {
      const Shape within = coordinates_of(i, reduced);
      int64_t source = 0;
      for (size_t axis = 0; axis < input.size(); ++axis)
        source = source * input[axis] + place[axis] + within[axis];
      total += operand(at, 0, source);
    }
    return total;
  }

  int64_t follow(const auto&, const At&) { return give_up(); }

  int64_t give_up() {
    is_linear = false;
    return 0;
  }

  const Graph& graph_;
  const plan::Plan& plan_;
  const Tensors& tensors_;
  std::map<Place, int64_t> sums_;
  std::map<Place, int64_t> waiting_;
};

}  // namespace

std::optional<int64_t> tapped(const op::WindowAxis& window, int64_t output, int64_t tap,
                              int64_t length, bool transposed) {
  int64_t position = output * window.stride + tap * window.dilation - window.pad_begin;
  if (transposed) {
    position = output + window.pad_begin - tap * window.dilation;
    if (position % window.stride != 0) return std::nullopt;
    position /= window.stride;
  }
  return 0 <= position && position < length ? std::optional(position) : std::nullopt;
}

void for_each_tap(const op::Window& window, const Shape& input, const Shape& output_coordinates,
                  bool transposed, const std::function<void(int64_t, int64_t)>& visit) {
  Shape sizes;
  for (const op::WindowAxis& axis : window) sizes.push_back(axis.size);
  for (int64_t tap = 0; tap < element_count(sizes); ++tap) {
    const Shape taps = coordinates_of(tap, sizes);
    std::optional<int64_t> position = 0;
    for (size_t axis = 0; axis < sizes.size() && position; ++axis) {
      const auto along = tapped(window[axis], output_coordinates[axis + 2], taps[axis],
                                input[axis + 2], transposed);
      position = along ? std::optional(*position * input[axis + 2] + *along) : std::nullopt;
    }
    if (position) visit(tap, *position);
  }
}

std::optional<LinearElement> linearize(const Graph& graph, const plan::Plan& plan,
                                       const Tensors& tensors, plan::Slot slot, int64_t element) {
  if (plan.steps[slot].domain != plan::Domain::Integer) return std::nullopt;
  Linearizer linearizer(graph, plan, tensors);
  linearizer.result.value = linearizer.add(slot, element, 1);
  linearizer.finish();
  return linearizer.is_linear ? std::optional(std::move(linearizer.result)) : std::nullopt;
}

}  // namespace exactq::prover
