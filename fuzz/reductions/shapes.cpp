#include <map>

#include "fuzz/reductions/reductions.hpp"

// Axes that must stay equal are not known here, so each subset of those of one size is tried.
namespace exactq::fuzz {
namespace {

// Past this many, only all of them together and each alone are tried.
constexpr size_t kMostForSubsets = 7;

struct Place {
  std::string leaf;
  int axis;
};

// Keeps `length` positions from `first` on.
struct Cut {
  int64_t first;
  int64_t length;
};

Tensor cropped(const Tensor& tensor, int axis, Cut cut) {
  Shape shape = tensor.shape();
  const auto [outer, length, inner] = split_at(shape, axis);
  shape[axis] = cut.length;
  Tensor result(tensor.type(), shape);
  const int64_t row = inner * element_size(tensor.type());
  for (int64_t i = 0; i < outer; ++i) {
    std::ranges::copy(tensor.bytes().subspan((i * length + cut.first) * row, cut.length * row),
                      result.bytes().subspan(i * cut.length * row).begin());
  }
  return result;
}

// A size may also be stated in a list of int64, or as a count of groups.
void restate(Sample& sample, int64_t size, int64_t new_size) {
  for (auto& [name, tensor] : sample.model.initializers) {
    if (tensor.type() != DataType::Int64) continue;
    std::vector<int64_t> values = tensor.integers();
    std::ranges::replace(values, size, new_size);
    tensor = Tensor::of_integers(DataType::Int64, tensor.shape(), values);
  }
  for (ModelNode& node : sample.model.nodes) {
    const auto groups = node.attributes.find("group");
    if (groups != node.attributes.end() && groups->second == Attribute(size))
      groups->second = new_size;
  }
}

std::vector<std::vector<Place>> subsets_of(const std::vector<Place>& places) {
  std::vector<std::vector<Place>> subsets;
  if (places.size() > kMostForSubsets) {
    subsets.push_back(places);
    for (const Place& place : places) subsets.push_back({place});
    return subsets;
  }
  for (unsigned members = (1U << places.size()) - 1; members != 0; --members) {
    std::vector<Place>& subset = subsets.emplace_back();
    for (size_t i = 0; i < places.size(); ++i) {
      if ((members >> i & 1) != 0) subset.push_back(places[i]);
    }
  }
  return subsets;
}

bool try_cuts(const Sample& start, int64_t size, const std::vector<Place>& places,
              const Attempt& attempt) {
  const int64_t half = (size + 1) / 2;
  std::vector<Cut> cuts{{0, half}, {size - half, half}};
  if (size > 3) cuts.insert(cuts.end(), {{0, size - 1}, {1, size - 1}});
  const std::vector<std::vector<Place>> subsets = subsets_of(places);
  for (const Cut cut : cuts) {
    for (const std::vector<Place>& subset : subsets) {
      Sample sample = start;
      for (const auto& [name, axis] : subset)
        set_leaf(sample, name, cropped(leaf(sample, name), axis, cut));
      if (attempt(sample)) return true;
      Sample restated = sample;
      restate(restated, size, cut.length);
      if (subset.size() == places.size() && attempt(std::move(restated))) return true;
    }
  }
  return false;
}

bool crop_once(const Sample& start, const Attempt& attempt) {
  std::map<int64_t, std::vector<Place>, std::greater<>> by_size;
  for (const std::string& name : leaves_of(start)) {
    const Shape shape = leaf(start, name).shape();
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] > 1) by_size[shape[axis]].push_back({name, axis});
    }
  }
  return std::ranges::any_of(by_size, [&](const auto& entry) {
    return try_cuts(start, entry.first, entry.second, attempt);
  });
}

// Keeps the first of a convolution's groups, whose channels are counted on axes of several sizes.
bool ungroup_once(const Sample& start, const Attempt& attempt) {
  for (const ModelNode& node : start.model.nodes) {
    const int64_t groups =
        node.attributes.contains("group") ? std::get<int64_t>(node.attributes.at("group")) : 1;
    if (groups <= 1) continue;
    std::vector<Place> places;
    for (const std::string& name : leaves_of(start)) {
      const Shape shape = leaf(start, name).shape();
      for (int axis = 0; axis < std::ssize(shape); ++axis) {
        if (shape[axis] % groups == 0) places.push_back({name, axis});
      }
    }
    for (const std::vector<Place>& subset : subsets_of(places)) {
      Sample sample = start;
      for (const auto& [name, axis] : subset) {
        const Tensor tensor = leaf(sample, name);
        set_leaf(sample, name, cropped(tensor, axis, {0, tensor.shape()[axis] / groups}));
      }
      restate(sample, groups, 1);
      if (attempt(std::move(sample))) return true;
    }
  }
  return false;
}

// Turns parameters for each channel into one for the tensor, and drops axes of size one.
bool flatten_once(const Sample& start, const Attempt& attempt) {
  const auto try_first_elements = [&](std::span<const std::string> names) {
    Sample sample = start;
    for (const std::string& name : names) {
      const Tensor tensor = leaf(start, name);
      if (tensor.size() > 0)
        set_leaf(sample, name, cropped(tensor.reshaped({tensor.size()}), 0, {0, 1}).reshaped({}));
    }
    return attempt(std::move(sample));
  };
  for (const ModelNode& node : start.model.nodes) {
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      if (try_first_elements(
              std::span(node.inputs).subspan(i, std::min<size_t>(2, node.inputs.size() - i))))
        return true;
    }
  }
  return std::ranges::any_of(leaves_of(start), [&](const std::string& name) {
    const Tensor tensor = leaf(start, name);
    Shape shape = tensor.shape();
    if (std::erase(shape, 1) == 0) return false;
    Sample sample = start;
    set_leaf(sample, name, tensor.reshaped(shape));
    return attempt(std::move(sample));
  });
}

}  // namespace

void reduce_shapes(const Sample& best, const Attempt& attempt) {
  while (crop_once(Sample(best), attempt) || ungroup_once(Sample(best), attempt) ||
         flatten_once(Sample(best), attempt)) {
  }
}

}  // namespace exactq::fuzz
