#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <memory>

#include "graph/model.hpp"

// What the parts of the module exactq._native share.
namespace exactq::python {

namespace nb = nanobind;

void bind_commands(nb::module_& module);
void bind_fuzzing(nb::module_& module);
void bind_report(nb::module_& module);
void bind_runtime(nb::module_& module);
void bind_session(nb::module_& module);

// Runs `work` with the GIL released, and with IEEE's default arithmetic whatever another library
// has set. Python's signal handlers still run, and what they raise stops the work.
void without_gil(const std::function<void()>& work);

// Runs `call`, which takes the GIL or needs it. Once Python is exiting, the thread stays here for
// good: before 3.14, Python would unwind it through frames that cannot allow that.
void unless_exiting(const std::function<void()>& call);
// Lets the process exit while a daemon thread is in without_gil().
void prepare_for_exit();

using MaybePath = std::optional<std::filesystem::path>;

// A serialized model, or its file.
using ModelSource = std::variant<nb::bytes, std::filesystem::path>;
// Needs no GIL.
Model model_of(const ModelSource& source);

// Names and messages need not be valid UTF-8.
nb::str text_of(std::string_view text);

// Throws BadInput, naming the option, unless the value is from 0 to `most`.
template <class Number>
Number in_range(std::string_view option, Number value, Number most);
inline int64_t checked_count(std::string_view option, int64_t value) {
  return in_range<int64_t>(option, value, INT64_MAX);
}
inline double checked_seconds(std::string_view option, double value) {
  return in_range(option, value, 1e9);
}
inline int checked_threads(int64_t threads) {
  return static_cast<int>(in_range<int64_t>("threads", threads, 1024));
}

// An array on its way in: ONNX's number for its type, and a row-major buffer.
using ArrayIn = std::pair<int, nb::object>;
// On its way out: the type, the shape and the elements.
using ArrayOut = std::tuple<int, Shape, nb::bytearray>;

// The tensor reads the array's own memory, and so must not outlive this object.
class BorrowedTensor {
 public:
  explicit BorrowedTensor(const ArrayIn& array);
  const Tensor& tensor() const { return tensor_; }

 private:
  struct Release {
    void operator()(Py_buffer* buffer) const;
  };
  std::unique_ptr<Py_buffer, Release> buffer_;
  Tensor tensor_;
};

inline Tensor copy_of(const ArrayIn& array) { return BorrowedTensor(array).tensor().clone(); }
ArrayOut array_of(const Tensor& tensor);

}  // namespace exactq::python
