#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/results.hpp"

namespace exactq {
struct Audit;
struct AuditFinding;
struct Check;
struct Fuzzing;
struct Rewriting;
}  // namespace exactq

// A result laid out for reading. The HTML and the JUnit report are two renderings of it.
namespace exactq::reports {

struct Page {
  struct Figure {
    std::string value;
    std::string label;
  };
  struct Finding {
    std::string title;
    std::vector<std::string> lines;
    bool is_advice = false;  // It does not bear on the verdict.
  };
  struct Cell {
    std::string text;
    std::optional<double> number;  // To sort by.
  };
  struct Row {
    std::string name;
    std::optional<Verdict> verdict;  // Nothing if the row only informs.
    std::vector<Cell> cells;
    std::string note;
  };
  struct Series {
    std::string name;
    // For each row: one value, or one for each channel, or none.
    std::vector<std::vector<double>> values;
  };
  struct Plot {
    std::string title;
    std::vector<Series> series;
    std::optional<double> limit;  // Drawn as a line.
    bool is_logarithmic = false;
  };

  std::string command;
  std::string subject;
  Verdict verdict = Verdict::Undecided;
  std::vector<Figure> figures;
  std::vector<std::string> notes;
  std::vector<Finding> findings;  // Worst first.
  std::string row_kind;           // Such as "layer".
  std::vector<std::string> columns;
  std::vector<Row> rows;
  std::vector<Plot> plots;
};

Page page_of(const Verification& verification);
Page page_of(const Replay& replay);
Page page_of(const Audit& audit);
Page page_of(const Check& check);
Page page_of(const Fuzzing& fuzzing);
Page page_of(const Rewriting& rewriting);

// One page that needs no other file.
std::string to_html(const Page& page);
std::string to_junit(const Page& page);

}  // namespace exactq::reports
