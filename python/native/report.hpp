#pragma once

#include "driver/threads.hpp"
#include "python/native/bindings.hpp"
#include "reports/json.hpp"
#include "reports/pages/page.hpp"
#include "reports/text.hpp"

namespace exactq::python {

// A result, in each form that the command can write.
struct Report {
  std::string text;
  std::string json;
  std::string html;
  std::string junit;
};

template <class Result>
Report report_of(const Result& result) {
  const reports::Page page = reports::page_of(result);
  return {reports::to_text(result), reports::to_json(result), reports::to_html(page),
          reports::to_junit(page)};
}

// Does the work without the GIL.
template <class Work>
Report report_on(int64_t threads, Work work) {
  Report report;
  without_gil([&] { with_threads(checked_threads(threads), [&] { report = report_of(work()); }); });
  return report;
}

}  // namespace exactq::python
