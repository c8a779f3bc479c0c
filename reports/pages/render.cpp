#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <kainjow/mustache.hpp>
#include <nlohmann/json.hpp>

#include "reports/pages/page.hpp"
#include "reports/pages/templates.hpp"
#include "reports/words.hpp"

// Fills the templates. Every value goes through Mustache's escaping, so a name stays text.
namespace exactq::reports {
namespace {

using Data = kainjow::mustache::data;
using Json = nlohmann::json;

// XML admits neither control characters nor broken UTF-8.
Data text(std::string_view value) {
  const std::string quoted =
      Json(printable(value)).dump(-1, ' ', false, Json::error_handler_t::replace);
  return Json::parse(quoted).get<std::string>();
}

template <class Item>
Data list(const std::vector<Item>& items, auto convert) {
  Data result(Data::type::list);
  for (const Item& item : items) result.push_back(convert(item));
  return result;
}

Data object(std::initializer_list<std::pair<const char*, Data>> members) {
  Data result;
  for (const auto& [name, value] : members) result.set(name, value);
  return result;
}

Data data_of(const Page::Finding& finding) {
  return object({{"title", text(finding.title)},
                 {"lines", list(finding.lines, text)},
                 {"is_advice", finding.is_advice}});
}

Data data_of(const Page::Row& row) {
  const auto cell = [](const Page::Cell& each) {
    return object({{"text", text(each.text)},
                   {"is_number", each.number.has_value()},
                   {"number", fmt::format("{}", each.number.value_or(0))}});
  };
  return object({{"name", text(row.name)},
                 {"state", text(row.verdict ? name_of(*row.verdict) : "")},
                 {"is_judged", row.verdict.has_value()},
                 {"is_refuted", row.verdict == Verdict::Refuted},
                 {"is_undecided", row.verdict == Verdict::Undecided},
                 {"cells", list(row.cells, cell)},
                 {"note", text(row.note)}});
}

// Three digits are all that a plot shows, and a network can have 100,000 channels.
std::string numbers_as_json(const std::vector<std::vector<double>>& rows) {
  std::string json;
  for (const std::vector<double>& row : rows) {
    std::string values;
    for (const double value : row) {
      values += (values.empty() ? "" : ",") +
                (std::isfinite(value) ? fmt::format("{:.3g}", value) : "null");
    }
    json += (json.empty() ? "[" : ",[") + values + "]";
  }
  return "[" + json + "]";
}

Data data_of(const Page::Plot& plot) {
  const auto series = [](const Page::Series& each) {
    return object({{"name", text(each.name)}, {"values", numbers_as_json(each.values)}});
  };
  return object({{"title", text(plot.title)},
                 {"series", list(plot.series, series)},
                 {"limit", plot.limit ? fmt::format("{}", *plot.limit) : ""},
                 {"scale", plot.is_logarithmic ? "log" : "linear"}});
}

bool has_values(const Page::Plot& plot) {
  return std::ranges::any_of(plot.series, [](const Page::Series& series) {
    return std::ranges::any_of(series.values,
                               [](const std::vector<double>& row) { return !row.empty(); });
  });
}

Data data_of(const Page& page) {
  const auto convert = [](const auto& item) { return data_of(item); };
  const auto figure = [](const Page::Figure& each) {
    return object({{"value", text(each.value)}, {"label", text(each.label)}});
  };
  const auto any_row = [&](auto test) { return std::ranges::any_of(page.rows, test); };
  return object(
      {{"command", text(page.command)},
       {"subject", text(page.subject)},
       {"verdict", text(name_of(page.verdict))},
       {"figures", list(page.figures, figure)},
       {"notes", list(page.notes, text)},
       {"finding_count", counted(std::ssize(page.findings), "finding")},
       {"findings", list(page.findings, convert)},
       {"row_kind", text(page.row_kind)},
       {"row_count", counted(std::ssize(page.rows), page.row_kind)},
       {"has_verdicts", any_row([](const Page::Row& row) { return row.verdict.has_value(); })},
       {"has_notes", any_row([](const Page::Row& row) { return !row.note.empty(); })},
       {"columns", list(page.columns, text)},
       {"rows", list(page.rows, convert)}});
}

}  // namespace

std::string to_html(const Page& page) {
  Data data = data_of(page);
  Data plots(Data::type::list);
  for (const Page::Plot& plot : page.plots) {
    if (has_values(plot)) plots.push_back(data_of(plot));
  }
  data.set("plots", plots);
  data.set("style", kStyle);
  data.set("script", kScript);
  return kainjow::mustache::mustache(kHtmlTemplate).render(data);
}

// The verdict, each finding and each judged row is a test.
std::string to_junit(const Page& page) {
  const auto rows_with = [&](std::optional<Verdict> verdict) {
    return std::ranges::count(page.rows, verdict, &Page::Row::verdict);
  };
  const int64_t findings = std::ranges::count(page.findings, false, &Page::Finding::is_advice);
  const bool is_refuted = page.verdict == Verdict::Refuted;
  const bool is_undecided = page.verdict == Verdict::Undecided;
  Data data = data_of(page);
  data.set("tests", std::to_string(1 + findings + std::ssize(page.rows) - rows_with(std::nullopt)));
  data.set("failures",
           std::to_string((is_refuted ? 1 : 0) + findings + rows_with(Verdict::Refuted)));
  data.set("errors", is_undecided ? "1" : "0");
  data.set("skipped", std::to_string(rows_with(Verdict::Undecided)));
  data.set("fails", is_refuted);
  data.set("errs", is_undecided);
  return kainjow::mustache::mustache(kJunitTemplate).render(data);
}

}  // namespace exactq::reports
