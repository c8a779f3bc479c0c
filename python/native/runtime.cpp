#include "driver/runtime/command.hpp"
#include "graph/files.hpp"
#include "python/native/bindings.hpp"

namespace exactq::python {
namespace {

using namespace nb::literals;
using runtime::Reply;

class HeldGil {
 public:
  HeldGil() {
    unless_exiting([&] { state_ = PyGILState_Ensure(); });
  }
  HeldGil(const HeldGil&) = delete;
  ~HeldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

// `function` gives the outputs, or else whether the model is unsupported and a message.
Reply reply_of(nb::handle function, const Model& model, const std::vector<Tensor>& inputs) {
  const std::string serialized = serialize_model(model);
  const HeldGil gil;
  nb::dict feeds;
  for (size_t i = 0; i < inputs.size(); ++i)
    feeds[text_of(model.inputs[i].name)] = array_of(inputs[i]);
  nb::list names;
  for (const Port& port : model.outputs) names.append(text_of(port.name));

  const nb::tuple arguments =
      nb::make_tuple(nb::bytes(serialized.data(), serialized.size()), feeds, names);
  nb::object answer;
  unless_exiting([&] { answer = nb::steal(PyObject_CallObject(function.ptr(), arguments.ptr())); });
  if (!answer.is_valid()) throw nb::python_error();
  if (nb::isinstance<nb::tuple>(answer)) {
    const auto [is_unsupported, message] = nb::cast<std::pair<bool, std::string>>(answer);
    return {is_unsupported ? Reply::Unsupported : Reply::Refusal, {}, message};
  }
  Reply reply;
  for (const nb::handle output : answer)
    reply.outputs.push_back(copy_of(nb::cast<ArrayIn>(output)));
  return reply;
}

void construct(RuntimeOptions* self, std::string name, std::string python,
               std::vector<std::string> settings, double timeout, nb::handle function,
               std::string call) {
  RuntimeOptions options{std::move(name), std::move(python), std::move(settings),
                         checked_seconds("timeout", timeout)};
  // The options are copied without the GIL, so this holds no reference. keep_alive does.
  if (!function.is_none()) options.function = std::bind_front(reply_of, function);
  options.call = std::move(call);
  runtime::is_given(options);
  new (self) RuntimeOptions(std::move(options));
}

}  // namespace

void bind_runtime(nb::module_& module) {
  nb::class_<RuntimeOptions>(module, "Runtime")
      .def("__init__", construct, "name"_a, "python"_a, "settings"_a, "timeout"_a,
           "function"_a.none(), "call"_a, nb::keep_alive<1, 6>());
}

}  // namespace exactq::python
