// The irrational operators against values that mpmath computed.
#include <fstream>
#include <map>
#include <set>

#include "oracle/testing/sketch.hpp"

namespace exactq::oracle {
namespace {

using op::Unary;

class Irrational : public Sketch {
 protected:
  ValueId result_of(const std::string& name, const Reals& x) {
    if (name == "Pow") return binary(op::Binary::Pow, floats({x[0]}), floats({x[1]}));
    if (name == "Normalize")
      return real(op::Normalize{{0}, 1e-5F}, {floats(x), scalar(1), scalar(0)});
    if (name.ends_with("Softmax"))
      return real(op::Softmax{0, 1, name == "LogSoftmax"}, {floats(x)});
    const std::map<std::string, Unary::Kind> kinds{
        {"Sqrt", Unary::Sqrt},       {"Exp", Unary::Exp},          {"Log", Unary::Log},
        {"Sigmoid", Unary::Sigmoid}, {"Tanh", Unary::Tanh},        {"Erf", Unary::Erf},
        {"Gelu", Unary::Gelu},       {"GeluTanh", Unary::GeluTanh}};
    return unary(kinds.at(name), floats(x));
  }
};

double read_number(std::istream& stream) {
  std::string word;
  stream >> word;
  return std::strtod(word.c_str(), nullptr);
}

TEST_F(Irrational, ResultsAreCorrectlyRounded) {
  std::ifstream table(EXACTQ_SOURCE_DIR "/oracle/testing/irrational_table.txt");
  std::set<std::string> seen;
  std::string name;
  for (size_t count = 0; table >> name >> count; seen.insert(name)) {
    Reals inputs(count);
    for (double& input : inputs) input = read_number(table);
    const ValueId result = result_of(name, inputs);
    const Reals singles = values(result);
    const Reals doubles = values(stored(op::Round{}, {result}, Float64));
    for (size_t i = 0; i < singles.size(); ++i) {
      EXPECT_EQ(singles[i], read_number(table)) << name << " of " << inputs[i];
      EXPECT_EQ(doubles[i], read_number(table)) << name << " of " << inputs[i];
    }
  }
  EXPECT_EQ(seen.size(), 12);
}

}  // namespace
}  // namespace exactq::oracle
