#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "reports/pages/page.hpp"

// The parts that several pages have.
namespace exactq::reports {

inline Page::Cell number_cell(int64_t value) {
  return {std::to_string(value), static_cast<double>(value)};
}
inline Page::Cell number_cell(double value) { return {fmt::format("{:.3g}", value), value}; }
inline Page::Cell list_cell(const std::vector<std::string>& items) {
  return {fmt::format("{}", fmt::join(items, ", "))};
}

template <class Number>
Page::Cell number_cell(const std::optional<Number>& value) {
  return value ? number_cell(*value) : Page::Cell{};
}

// A row's values in a plot, from one of its cells.
inline Page::Series series_of_column(const Page& page, const std::string& column) {
  const auto index = std::ranges::find(page.columns, column) - page.columns.begin();
  Page::Series series{column};
  for (const Page::Row& row : page.rows) {
    const std::optional<double> number = row.cells[index].number;
    series.values.push_back(number ? std::vector{*number} : std::vector<double>());
  }
  return series;
}

Page::Finding finding_of(const AuditFinding& finding);

}  // namespace exactq::reports
