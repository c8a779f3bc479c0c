#pragma once

#include <vector>

#include "graph/region.hpp"
#include "oracle/oracle.hpp"
#include "oracle/site.hpp"

namespace exactq::oracle {

// A region on its inputs, and which of its values to keep. A step is a position in Region::nodes.
//
// A value that is not kept is computed each time that it is read. That suits one whose every
// element is read exactly once, and one that is cheap and always has a meaning.
class Schedule {
 public:
  struct Step {
    bool is_kept = false;
    bool is_cheap = false;
    int reads = 0;  // How often each element is read; 2 stands for anything but once.
    int depth = 0;  // The longest chain of steps that computing an element runs through.
    int last_use =
        0;  // The last kept step, or the output, that is computed from this one directly.
  };

  Schedule(Path path, const Graph& graph, const Region& region, const Tensors& tensors);

  int size() const { return static_cast<int>(steps_.size()); }
  int output_step() const { return size() - 1; }
  const Step& operator[](int step) const { return steps_[step]; }
  Site site(int step) const { return {graph_, tensors_, graph_.nodes[region_.nodes[step]]}; }
  int step_of(const Value& real) const;

  bool is_filtered() const { return path_ != Path::Plain; }
  // Whether so many normalizations follow each other that intervals would grow too wide.
  bool is_deep() const { return is_deep_; }
  bool is_irrational() const { return is_irrational_; }
  // Whether it is enough to remember the latest element of each kept value: an output element
  // depends on just one, and computing it again is quick.
  bool latest_suffices() const { return is_elementwise_ && size() <= 64; }

 private:
  template <class Visit>
  void for_each_real_input(int step, Visit visit) const;
  int normalizations_in_a_row() const;
  void choose_what_to_keep();
  void find_last_uses();

  Path path_;
  const Graph& graph_;
  const Region& region_;
  const Tensors& tensors_;
  std::vector<Step> steps_;
  bool is_irrational_ = false;
  bool is_deep_ = false;
  bool is_elementwise_ = true;
};

}  // namespace exactq::oracle
