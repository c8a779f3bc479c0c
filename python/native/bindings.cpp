#include "python/native/bindings.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "graph/default_arithmetic.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "graph/interruption.hpp"
#include "graph/limits.hpp"

namespace exactq::python {
namespace {

std::atomic<int> calls_under_way = 0;

[[noreturn]] void stay_for_good() {
  while (true) pause();
}

// Their threads go on, and would meet static objects that exit() has destroyed.
void skip_destructors(int status, void* /*argument*/) {
  if (calls_under_way <= 0) return;
  abandon_writing();
  std::fflush(nullptr);
  _exit(status);
}

// Releases the GIL, and takes it only now and then to run Python's signal handlers.
class ReleasedGil {
 public:
  ReleasedGil() { ++calls_under_way; }
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    --calls_under_way;
    take();
  }

  // Null until a handler has raised something.
  const std::exception_ptr& poll_signals() {
    if (raised_ || Clock::now() < next_) return raised_;
    take();
    if (PyErr_CheckSignals() != 0) raised_ = std::make_exception_ptr(nb::python_error());
    state_ = PyEval_SaveThread();
    next_ = Clock::now() + kPause;
    return raised_;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPause{100};

  void take() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      stay_for_good();
    }
  }

  PyThreadState* state_ = PyEval_SaveThread();
  Clock::time_point next_ = Clock::now() + kPause;
  std::exception_ptr raised_;
};

}  // namespace

void unless_exiting(const std::function<void()>& call) {
  if (Py_IsInitialized() == 0) stay_for_good();
  try {
    call();
  } catch (const abi::__forced_unwind&) {
    stay_for_good();
  }
}

void prepare_for_exit() {
  // Registered this late, it is the first that exit() calls.
  Py_AtExit([] {
    if (calls_under_way > 0) on_exit(skip_destructors, nullptr);
  });
  pthread_atfork(nullptr, nullptr, [] { calls_under_way = 0; });
}

void without_gil(const std::function<void()>& work) {
  ReleasedGil gil;
  const DefaultArithmetic arithmetic;
  const InterruptionScope scope([&] { return bool{gil.poll_signals()}; });
  try {
    work();
  } catch (const Interrupted&) {
    std::rethrow_exception(gil.poll_signals());
  }
}

Model model_of(const ModelSource& source) {
  const auto* bytes = std::get_if<nb::bytes>(&source);
  if (bytes == nullptr) return load_model(std::get<std::filesystem::path>(source));
  Model model = parse_model(
      {PyBytes_AS_STRING(bytes->ptr()), static_cast<size_t>(PyBytes_GET_SIZE(bytes->ptr()))});
  model.source = "<model>";
  return model;
}

nb::str text_of(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

template <class Number>
Number in_range(std::string_view option, Number value, Number most) {
  if (value < 0) throw BadInput("{} cannot be negative, and is {}", option, value);
  if (!(value <= most)) throw BadInput("{} is at most {}, not {}", option, most, value);
  return value;
}
template int64_t in_range(std::string_view, int64_t, int64_t);
template double in_range(std::string_view, double, double);

void BorrowedTensor::Release::operator()(Py_buffer* buffer) const {
  PyBuffer_Release(buffer);
  delete buffer;
}

BorrowedTensor::BorrowedTensor(const ArrayIn& array) : buffer_(new Py_buffer{}) {
  // With no format asked for, NumPy also lends the arrays of ml_dtypes.
  if (PyObject_GetBuffer(array.second.ptr(), buffer_.get(), PyBUF_C_CONTIGUOUS) != 0)
    throw nb::python_error();
  const std::optional<DataType> type = data_type_from_onnx(array.first);
  if (!type || buffer_->itemsize != element_size(*type))
    throw BadInput("an array does not have the type {}", array.first);
  Shape shape(buffer_->shape, buffer_->shape + buffer_->ndim);
  limits::check_shape(shape);
  tensor_ = {*type, std::move(shape), {static_cast<std::byte*>(buffer_->buf), [](std::byte*) {}}};
  if (reinterpret_cast<uintptr_t>(buffer_->buf) % buffer_->itemsize != 0) tensor_ = tensor_.clone();
}

ArrayOut array_of(const Tensor& tensor) {
  return {static_cast<int>(tensor.type()), tensor.shape(),
          nb::bytearray(tensor.bytes().data(), tensor.bytes().size())};
}

}  // namespace exactq::python
