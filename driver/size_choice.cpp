#include "driver/size_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>

#include "graph/context.hpp"

namespace exactq {
namespace {

enum class Role : uint8_t { Batch, Length, Side, SideOfVolume };

Role role_of(std::string symbol, size_t axis, size_t rank) {
  for (char& letter : symbol) letter = static_cast<char>(std::tolower(uint8_t(letter)));
  const auto has = [&](const char* word) { return symbol.find(word) != std::string::npos; };
  const bool has_name = !symbol.ends_with(']');
  if (has_name && has("batch")) return Role::Batch;
  if (has_name && (has("seq") || has("len") || has("past") || has("chan"))) return Role::Length;
  if (axis == 0 && rank > 1) return Role::Batch;
  return rank < 4 ? Role::Length : rank == 4 ? Role::Side : Role::SideOfVolume;
}

// An image with three open axes is as large as a volume.
Role role_in(const Port& port, const std::string& symbol, size_t axis) {
  const size_t rank = port.shape->size();
  int sides = 0;
  for (size_t each = 0; each < rank; ++each) {
    const std::optional<std::string> name = size_name(port, each);
    sides += name && role_of(*name, each, rank) == Role::Side ? 1 : 0;
  }
  const Role role = role_of(symbol, axis, rank);
  return role == Role::Side && sides > 2 ? Role::SideOfVolume : role;
}

int64_t first_size(Role role, size_t ordinal, SizeChoice choice) {
  if (choice == SizeChoice::Least) return 1;
  using Row = std::array<int64_t, 4>;
  constexpr std::array kUsual{Row{2, 3, 5, 7}, Row{23, 29, 31, 37}, Row{96, 128, 160, 192},
                              Row{16, 32, 48, 8}};
  constexpr std::array kOther{Row{3, 2, 7, 5}, Row{18, 14, 12, 20}, Row{107, 75, 139, 171},
                              Row{27, 11, 43, 7}};
  return (choice == SizeChoice::Usual ? kUsual : kOther)[static_cast<size_t>(role)][ordinal % 4];
}

// How many positions are missing for every window to lie wholly inside its input, twice.
int64_t missing_room(const Graph& graph) {
  int64_t missing = 0;
  for (const Node& node : graph.nodes) {
    const auto* conv = std::get_if<op::Conv>(&node.op);
    const auto* pool = std::get_if<op::Pool>(&node.op);
    if (conv == nullptr && pool == nullptr) continue;
    size_t axis = 2;
    for (const op::WindowAxis& each : conv != nullptr ? conv->window : pool->window) {
      const int64_t wanted = (each.size - 1) * each.dilation + 1 + each.stride;
      missing += std::max<int64_t>(wanted - graph.values[node.inputs[0]].shape[axis++], 0);
    }
  }
  return missing;
}

// A refusal names the sizes that did not fit, and so those that would.
std::set<int64_t> numbers_in(std::string text) {
  constexpr int64_t kLargestSize = 4096;
  std::ranges::replace_if(text, [](unsigned char c) { return std::isdigit(c) == 0; }, ' ');
  std::set<int64_t> numbers;
  std::istringstream stream(text);
  for (int64_t number = 0; stream >> number;) {
    if (number > 1 && number <= kLargestSize) numbers.insert(number);
  }
  return numbers;
}

// Changes a few sizes at a time, and keeps each change with which more of the model can be read.
class SizeSearch {
 public:
  SizeSearch(const Model& model, const std::vector<Tensor>& values, const GivenSizes& given,
             const ExactEvaluator& evaluate)
      : model_(model), names_(model), values_(values), given_(given), evaluate_(evaluate) {}

  std::vector<InputFacts> run(SizeChoice choice) {
    const Sizes first = first_sizes(choice);
    if (first.empty()) return inputs_at(first);
    best_ = attempt(first);
    while (!best_.refusal.empty() && improve()) {
    }
    if (!best_.refusal.empty()) keep_if_further(changed(first, [](auto&, int64_t) { return 1; }));
    if (best_.refusal.empty()) {
      if (choice != SizeChoice::Least) make_room();
    } else if (sizes_matter_) {
      std::vector<std::string> tried;
      for (const auto& [name, size] : best_.sizes)
        tried.push_back(fmt::format("{}={}", name, size));
      throw BadInput(
          "{}, at {}; no sizes were found that the model takes, so give them with --shape",
          best_.refusal, fmt::join(tried, ", "));
    }
    return inputs_at(best_.sizes);
  }

 private:
  struct Attempt {
    Sizes sizes;
    size_t nodes_read = 0;
    std::string refusal;  // Empty if the model takes the sizes.
    std::string cause;    // The same without the file and the node.
    int64_t missing_room = 0;
  };

  Sizes first_sizes(SizeChoice choice) {
    Sizes sizes;
    std::map<Role, size_t> named;
    for (size_t i = 0; i < model_.inputs.size(); ++i) {
      const Port& port = model_.inputs[i];
      if (given_.shapes[i]) continue;
      if (!port.shape) {
        throw BadInput(
            "input {0} has no declared shape; give --input {0}=FILE or --shape {0}=SIZES",
            port.name);
      }
      // Sizes without a name are most often the same in every input.
      std::map<Role, size_t> unnamed;
      for (size_t axis = 0; axis < port.shape->size(); ++axis) {
        const std::optional<std::string> name = size_name(port, axis);
        if (!name || given_.sizes.contains(*name)) continue;
        for (const std::string& symbol : names_.symbols_in(*name)) {
          if (given_.sizes.contains(symbol) || sizes.contains(symbol)) continue;
          const Role role = roles_[symbol] = role_in(port, symbol, axis);
          sizes[symbol] =
              first_size(role, (symbol.ends_with(']') ? unnamed : named)[role]++, choice);
        }
      }
    }
    return sizes;
  }

  std::vector<InputFacts> inputs_at(Sizes sizes) const {
    sizes.insert(given_.sizes.begin(), given_.sizes.end());
    std::vector<InputFacts> inputs;
    for (size_t i = 0; i < values_.size(); ++i) {
      const Port& port = model_.inputs[i];
      Shape shape = given_.shapes[i].value_or(Shape());
      for (size_t axis = 0; !given_.shapes[i] && axis < port.shape->size(); ++axis) {
        const std::optional<std::string> name = size_name(port, axis);
        const std::optional<int64_t> size =
            name ? names_.value_of(*name, sizes) : std::get<int64_t>((*port.shape)[axis]);
        if (!size) throw BadInput("{} is no size, in input {}", *name, port.name);
        shape.push_back(*size);
      }
      inputs.push_back({std::move(shape), values_[i]});
    }
    return inputs;
  }

  Attempt attempt(const Sizes& sizes) {
    tried_.insert(sizes);
    Attempt result{sizes, model_.nodes.size() + 1};
    try {
      result.missing_room = missing_room(resolve(model_, inputs_at(sizes), evaluate_).graph);
    } catch (const BadInput& error) {
      result.refusal = error.what();
      locate_refusal(result);
    } catch (const Error&) {
      // Other sizes would not help. The command meets the same error, and reports it.
      return result;
    }
    return result;
  }

  void locate_refusal(Attempt& attempt) const {
    const size_t start = model_.source.empty() ? 0 : model_.source.size() + 2;
    const std::string rest = attempt.refusal.substr(std::min(start, attempt.refusal.size()));
    const auto node = std::ranges::find_if(model_.nodes, [&](const ModelNode& each) {
      return rest.starts_with(label_of(each) + ':');
    });
    const bool is_at_node = node != model_.nodes.end();
    attempt.nodes_read = is_at_node ? node - model_.nodes.begin() + 1 : 0;
    attempt.cause = is_at_node ? rest.substr(label_of(*node).size()) : rest;
  }

  bool keep_if_further(const Sizes& sizes) {
    if (tried_.contains(sizes)) return false;
    Attempt next = attempt(sizes);
    const bool is_further = next.refusal.empty() || next.nodes_read > best_.nodes_read;
    if (next.nodes_read == best_.nodes_read) sizes_matter_ |= next.refusal != best_.refusal;
    if (!is_further) return false;
    best_ = std::move(next);
    sizes_matter_ = false;
    return true;
  }

  static Sizes changed(Sizes sizes, const auto& rule) {
    for (auto& [symbol, size] : sizes) size = rule(symbol, size);
    return sizes;
  }

  // Applies the rule to all sizes but those of batches.
  Sizes resized(const Sizes& sizes, const auto& rule) const {
    return changed(sizes, [&](const std::string& symbol, int64_t size) -> int64_t {
      return roles_.at(symbol) == Role::Batch ? size : rule(size);
    });
  }

  // From those that keep the sizes most realistic, to those that collapse an axis.
  std::vector<Sizes> changes() const {
    const Sizes& now = best_.sizes;
    const std::set<int64_t> numbers = numbers_in(best_.cause);
    std::vector<Sizes> all;
    const auto replace = [&](const std::string& symbol, int64_t to) {
      all.push_back(changed(now, [&](auto&, int64_t x) { return x == now.at(symbol) ? to : x; }));
      all.emplace_back(now)[symbol] = to;
    };
    const auto set_sides = [&](int64_t to) {
      all.push_back(changed(now, [&](const std::string& symbol, int64_t size) {
        return roles_.at(symbol) >= Role::Side ? to : size;
      }));
    };
    std::vector<std::string> batches;
    std::vector<std::string> others;
    for (const auto& [symbol, role] : roles_)
      (role == Role::Batch ? batches : others).push_back(symbol);

    for (const int64_t unit : {32, 64})
      all.push_back(resized(now, [&](int64_t x) { return (x + unit - 1) / unit * unit; }));
    for (const auto& [symbol, size] : now) {
      for (const auto& [other, smaller] : now) {
        if (smaller < size && numbers.contains(size) && roles_.at(symbol) == roles_.at(other))
          replace(symbol, smaller);
      }
    }
    std::map<Role, int64_t> shared;
    all.push_back(changed(now, [&](const std::string& symbol, int64_t size) {
      return shared.emplace(roles_.at(symbol), size).first->second;
    }));
    for (const std::string& symbol : batches) {
      for (const int64_t number : numbers) {
        if (numbers.contains(now.at(symbol)) && number <= 64) replace(symbol, number);
      }
      replace(symbol, 1);
    }
    for (const int64_t side : {224, 256, 128, 64, 32, 28, 299, 384, 512, 640}) set_sides(side);
    for (const int64_t number : numbers) {
      for (const auto& [symbol, size] : now) {
        if (numbers.contains(size)) replace(symbol, number);
      }
    }
    for (const int64_t factor : {2, 4, 16, 64})
      all.push_back(resized(now, [&](int64_t x) { return x * factor; }));
    for (const int64_t size : {48, 30, 16, 14, 12, 10, 8, 7, 6, 5, 4, 3, 2}) {
      for (const std::string& symbol : others) replace(symbol, size);
      set_sides(size);
    }
    for (const std::string& symbol : others) replace(symbol, 1);
    // One node can ask for a batch of 1 and for another size at once.
    for (Sizes sizes : std::vector(all)) {
      for (const std::string& symbol : batches) sizes[symbol] = 1;
      all.push_back(std::move(sizes));
    }
    return all;
  }

  bool improve() {
    constexpr size_t kMostAttempts = 600;
    return std::ranges::any_of(changes(), [&](const Sizes& sizes) {
      return tried_.size() < kMostAttempts && is_modest(sizes) && keep_if_further(sizes);
    });
  }

  // Attention squares a length, and a command has to run what is chosen.
  bool is_modest(const Sizes& sizes) const {
    constexpr double kMostPositions = 1 << 20;
    constexpr int64_t kLongest = 1 << 14;
    double positions = 1;
    std::set<int64_t> lengths;
    for (const auto& [symbol, size] : sizes) {
      if (size > kLongest) return false;
      if (roles_.at(symbol) >= Role::Side && lengths.size() < 3 && lengths.insert(size).second)
        positions *= static_cast<double>(size);
    }
    return positions <= kMostPositions;
  }

  // A window on a fixed axis never gains, so two doublings without a gain end this.
  void make_room() {
    Sizes sizes = best_.sizes;
    for (int idle = 0; best_.missing_room > 0 && idle < 2;) {
      sizes = resized(sizes, [](int64_t x) { return x > 4 ? 2 * x + x % 2 : x; });
      if (sizes == best_.sizes || !is_modest(sizes)) return;
      Attempt next = attempt(sizes);
      if (next.refusal.empty() && next.missing_room < best_.missing_room) {
        best_ = std::move(next);
        idle = 0;
      } else {
        ++idle;
      }
    }
  }

  const Model& model_;
  const SizeNames names_;
  const std::vector<Tensor>& values_;
  const GivenSizes& given_;
  const ExactEvaluator& evaluate_;
  std::map<std::string, Role> roles_;
  std::set<Sizes> tried_;
  Attempt best_;
  bool sizes_matter_ = false;  // To the refusal of best_.
};

}  // namespace

std::vector<InputFacts> with_chosen_sizes(const Model& model, const std::vector<Tensor>& values,
                                          const GivenSizes& given, SizeChoice choice,
                                          const ExactEvaluator& evaluate) {
  return SizeSearch(model, values, given, evaluate).run(choice);
}

}  // namespace exactq
