#include "driver/runtime/adapter.hpp"

#include "driver/parse_json.hpp"
#include "driver/runtime/command.hpp"
#include "driver/runtime/process.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "graph/limits.hpp"
#include "graph/packing.hpp"

namespace exactq::runtime {
namespace {

using Json = nlohmann::json;

constexpr size_t kLongestLine = 1 << 24;
constexpr size_t kLongestMessage = 600;
// Importing a runtime can take far longer than running a small model.
constexpr double kLeastSecondsToStart = 30;

Deadline after(double seconds) {
  return std::chrono::steady_clock::now() +
         std::chrono::duration_cast<Deadline::duration>(std::chrono::duration<double>(seconds));
}

std::string one_line(const Json& message) {
  std::string text = message.get<std::string>().substr(0, kLongestMessage);
  std::ranges::replace(text, '\n', ' ');
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

// An empty `serialized` stands for the model of the previous request.
std::string request_for(const Model& model, std::string_view serialized,
                        const std::vector<Tensor>& inputs) {
  Json header{{"model_bytes", serialized.size()}, {"inputs", Json::array()}};
  std::string data(serialized);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string raw = to_raw(inputs[i]);
    header["inputs"].push_back({{"name", model.inputs[i].name},
                                {"type", static_cast<int>(inputs[i].type())},
                                {"shape", inputs[i].shape()},
                                {"bytes", raw.size()}});
    data += raw;
  }
  for (const Port& port : model.outputs) header["outputs"].push_back(port.name);
  return header.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n' + data;
}

Tensor receive_tensor(Process& process, const Json& facts, Deadline deadline) {
  const std::optional<DataType> type = data_type_from_onnx(facts.at("type").get<int64_t>());
  if (!type) throw BadInput("an output has the unknown type {}", facts.at("type").dump());
  const auto shape = facts.at("shape").get<Shape>();
  limits::check_shape(shape);
  const int64_t size = raw_size(*type, element_count(shape));
  if (facts.at("bytes") != size) {
    throw BadInput("an output of {}{} takes {} bytes, not {}", name_of(*type), to_string(shape),
                   size, facts.at("bytes").dump());
  }
  return from_raw(*type, shape, process.receive(size, deadline));
}

template <class Function>
auto blaming(const RuntimeOptions& options, Function function) {
  try {
    return function();
  } catch (const std::exception& error) {
    throw BadInput("the adapter {} breaks the protocol: {}", options.name, error.what());
  }
}

}  // namespace

Adapter::Adapter(RuntimeOptions options) : options_(std::move(options)), name_(options_.name) {
  if (!options_.function) start();
}

Adapter::~Adapter() = default;

void Adapter::start() {
  const std::vector<std::string> command = adapter_command(options_);
  try {
    process_ = std::make_unique<Process>(command);
  } catch (const BadInput& error) {
    throw BadInput("{}; {}", error.what(),
                   command[0] == python_of(options_)
                       ? "name a Python with --python"
                       : "--runtime takes onnxruntime, openvino, or an adapter's file or command");
  }
  const Deadline deadline = after(std::max(options_.timeout_seconds, kLeastSecondsToStart));
  std::string error;
  try {
    blaming(options_, [&] {
      const Json greeting = parse_json(process_->receive_line(kLongestLine, deadline));
      if (greeting.contains("error")) return error = one_line(greeting["error"]);
      return name_ = one_line(greeting.at("name"));
    });
  } catch (const Silence& silence) {
    throw BadInput("the adapter {} sent no greeting: it {}", options_.name,
                   bury(silence.timed_out));
  }
  if (!error.empty()) throw BadInput("{}", error);
}

std::string Adapter::bury(bool timed_out) {
  const std::string ending = process_->finish(after(timed_out ? 0 : 2));
  was_stopped_ = process_->was_told_to_stop();
  const std::string words = process_->last_words().substr(0, kLongestMessage);
  process_.reset();
  loaded_.clear();
  return (timed_out ? "did not answer in time" : ending) +
         (words.empty() ? "" : ", having printed: " + words);
}

Reply Adapter::converse(const Model& model, const std::vector<Tensor>& inputs) {
  std::string serialized = serialize_model(model);
  const bool is_loaded = std::exchange(loaded_, {}) == serialized;
  const Deadline deadline = after(options_.timeout_seconds);
  process_->send(request_for(model, is_loaded ? std::string_view() : serialized, inputs), deadline);
  return blaming(options_, [&]() -> Reply {
    const Json header = parse_json(process_->receive_line(kLongestLine, deadline));
    if (header.contains("unsupported"))
      return {Reply::Unsupported, {}, one_line(header["unsupported"])};
    if (header.contains("error")) return {Reply::Refusal, {}, one_line(header["error"])};
    Reply reply;
    for (const Json& facts : header.at("outputs"))
      reply.outputs.push_back(receive_tensor(*process_, facts, deadline));
    if (reply.outputs.size() != model.outputs.size())
      throw BadInput("it sent {} outputs for {}", reply.outputs.size(), model.outputs.size());
    loaded_ = std::move(serialized);
    return reply;
  });
}

Reply Adapter::run(const Model& model, const std::vector<Tensor>& inputs) {
  if (options_.function) return options_.function(model, inputs);
  if (!process_) start();
  try {
    return converse(model, inputs);
  } catch (const Silence& silence) {
    const std::string ending = bury(silence.timed_out);
    // So a job is cancelled, with all of its processes. That says nothing about the runtime.
    if (was_stopped_)
      return {Reply::Unsupported, {}, "stopped from outside: the runtime " + ending};
    return {silence.timed_out ? Reply::Hang : Reply::Crash, {}, ending};
  }
}

}  // namespace exactq::runtime
