#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {

Flow add_slice(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_movable(draft);
  const int64_t axis = choose.below(x.rank());
  const int64_t size = x.shape[axis];
  const int64_t step = choose.pick({1, 1, 2, -1, -2, 3});
  const int64_t skipped = choose.below((size + 1) / 2);
  const int64_t most = (size - skipped - 1) / std::abs(step) + 1;
  const int64_t length = most - choose.below((most + 1) / 2);
  const int64_t start = step > 0 ? skipped : size - 1 - skipped;
  const int64_t end = length < most ? start + length * step : step > 0 ? INT64_MAX : INT64_MIN;
  const auto slice = [&](int64_t from, int64_t to) {
    ModelBuilder& builder = draft.builder;
    return draft.node(
        "Slice", {x.name, builder.integers({from}), builder.integers({to}),
                  builder.integers({draft.spelling_of(axis, x.rank())}), builder.integers({step})});
  };
  if (choose.one_in(16)) draft.output(x.moved(slice(start, start), with_size(x.shape, axis, 0)));
  return x.moved(slice(choose.one_in(3) ? start - size : start, end),
                 with_size(x.shape, axis, length));
}

Flow add_split(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_movable(draft);
  const int64_t axis = choose.one_in(2) ? choose.below(x.rank())
                                        : std::ranges::max_element(x.shape) - x.shape.begin();
  const int64_t size = x.shape[axis];
  Names inputs{x.name};
  Attributes attributes{{"axis", draft.spelling_of(axis, x.rank())}};
  Integers lengths{(size + 1) / 2, size / 2};
  if (size > 1 && draft.has_opset(18) && choose.one_in(2)) {
    attributes["num_outputs"] = int64_t{2};
  } else {
    lengths[0] = choose.between(1, size);
    lengths[1] = size - lengths[0];
    std::erase(lengths, 0);
    draft.add_list("split", lengths, 13, inputs, attributes);
  }
  const Names parts = draft.builder.node_with_outputs(lengths.size(), "Split", std::move(inputs),
                                                      std::move(attributes));
  const auto part = [&](size_t i) {
    return x.moved(parts[i], with_size(x.shape, axis, lengths[i]));
  };
  const size_t kept = choose.below(std::ssize(parts));
  if (parts.size() > 1) draft.flows.push_back(part(1 - kept));
  return part(kept);
}

}  // namespace exactq::fuzz
