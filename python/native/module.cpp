#include "graph/error.hpp"
#include "python/native/bindings.hpp"
#include "reports/words.hpp"

namespace exactq::python {
namespace {

void raise(const char* kind, const std::string& message) {
  const nb::object type = nb::module_::import_("exactq._errors").attr(kind);
  PyErr_SetObject(type.ptr(), text_of(reports::printable(message)).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const NoMeaning& error) {
    raise("NoMeaning", error.what());
  } catch (const BadInput& error) {
    raise("BadInput", error.what());
  } catch (const Unsupported& error) {
    raise("Unsupported", error.what());
  } catch (const Undecided& error) {
    raise("Undecided", error.what());
  } catch (const Error& error) {
    raise("Error", error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    raise("BadInput", error.path1().string() + ": " + error.code().message());
  }
}

}  // namespace
}  // namespace exactq::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_native, module) {
  using namespace exactq::python;
  // A session that a daemon thread or a traceback holds at exit is no leak.
  nb::set_leak_warnings(false);
  prepare_for_exit();
  nb::register_exception_translator(translate);
  module.attr("VERSION") = EXACTQ_VERSION;
  bind_runtime(module);
  bind_report(module);
  bind_commands(module);
  bind_fuzzing(module);
  bind_session(module);
}
