#include "fuzz/records.hpp"

#include <boost/algorithm/hex.hpp>
#include <nlohmann/json.hpp>

#include "driver/parse_json.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "graph/limits.hpp"
#include "graph/packing.hpp"

namespace exactq {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reach, operators, types, axes, bias_forms, methods, refusals,
                                   nodes, elements, proved_graphs, meaningless_graphs,
                                   undecided_graphs, unsupported_graphs, idle_graphs, ties, codes,
                                   saturated_codes, outputs, constant_outputs)

}  // namespace exactq

namespace exactq::fuzz {
namespace {

using Json = nlohmann::json;

constexpr int kRecordVersion = 1;

std::string bytes_of(const Json& hex) { return boost::algorithm::unhex(hex.get<std::string>()); }

Json json_of(const Tensor& tensor) {
  return {{"type", tensor.type()},
          {"shape", tensor.shape()},
          {"data", boost::algorithm::hex(to_raw(tensor))}};
}

Tensor tensor_of(const Json& json) {
  const DataType type = data_type_from_onnx(json.at("type")).value();
  const auto shape = json.at("shape").get<Shape>();
  limits::check_shape(shape);
  std::string raw = bytes_of(json.at("data"));
  if (std::ssize(raw) != raw_size(type, element_count(shape)))
    throw BadInput("a tensor does not fit its shape");
  return from_raw(type, shape, std::move(raw));
}

Json json_of(const Ledger::Example& example) {
  const Finding& finding = example.finding;
  Json inputs = Json::array();
  for (const Tensor& input : finding.sample.inputs) inputs.push_back(json_of(input));
  return {{"graph", example.graph},
          {"kind", finding.kind},
          {"cause", finding.cause},
          {"detail", finding.detail},
          {"replay", finding.replay},
          {"call", finding.call},
          {"files", finding.files},
          {"model", boost::algorithm::hex(serialize_model(finding.sample.model))},
          {"inputs", std::move(inputs)}};
}

Ledger::Example example_of(const Json& json) {
  Finding finding{.kind = json.at("kind"),
                  .cause = json.at("cause"),
                  .detail = json.at("detail"),
                  .sample = {parse_model(bytes_of(json.at("model")))},
                  .replay = json.at("replay"),
                  .files = json.at("files"),
                  .call = json.at("call")};
  for (const Json& input : json.at("inputs")) finding.sample.inputs.push_back(tensor_of(input));
  if (finding.sample.inputs.size() != finding.sample.model.inputs.size())
    throw BadInput("a finding's inputs do not fit its model");
  for (const auto& [name, contents] : finding.files) {
    if (name.find('/') != std::string::npos) throw BadInput("the file {} leaves its case", name);
  }
  return {json.at("graph"), std::move(finding)};
}

Json json_of(const Ledger& ledger) {
  Json list = Json::array();
  for (const auto& [cause, entry] : ledger.entries()) {
    list.push_back({{"first_cause", cause}, {"count", entry.count}, {"earliest", entry.earliest}});
    if (entry.example) list.back()["example"] = json_of(*entry.example);
  }
  return list;
}

Ledger ledger_of(const Json& list) {
  Ledger ledger;
  for (const Json& json : list) {
    Ledger::Entry entry{json.at("count"), json.at("earliest")};
    if (json.contains("example")) entry.example = example_of(json["example"]);
    ledger.add(json.at("first_cause"), std::move(entry));
  }
  return ledger;
}

}  // namespace

std::string serialize_record(const Record& record) {
  const Json json{{"version", kRecordVersion},       {"settings", record.settings},
                  {"ranges", record.ranges},         {"engines", record.engines},
                  {"graphs", record.harvest.graphs}, {"seconds", record.harvest.seconds},
                  {"reached", record.harvest.reach}, {"sightings", json_of(record.harvest.ledger)}};
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Record parse_record(std::string_view text, const std::string& source) {
  try {
    const Json json = parse_json(text);
    if (json.at("version") != kRecordVersion)
      throw BadInput("its format is version {}, not {}", json["version"].dump(), kRecordVersion);
    return {json.at("settings"),
            json.at("ranges"),
            json.at("engines"),
            {json.at("graphs"), json.at("seconds"), json.at("reached"),
             ledger_of(json.at("sightings"))}};
  } catch (const std::exception& error) {
    throw BadInput("{} is no record of a campaign that this exactq can read: {}", source,
                   error.what());
  }
}

}  // namespace exactq::fuzz
