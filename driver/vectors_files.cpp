#include "driver/vectors_files.hpp"

#include <fmt/format.h>

#include <cctype>
#include <cmath>
#include <cstring>
#include <sstream>

#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

constexpr int64_t kElementsInALine = 12;

// A C string literal with no character that could end it, a comment or a line, or start a trigraph.
std::string literal_of(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain =
        byte < 0x80 && (std::isalnum(byte) != 0 ||
                        std::string_view("_.:/- ").find(letter) != std::string_view::npos);
    literal += is_plain ? std::string(1, letter) : fmt::format("\\{:03o}", byte);
  }
  return literal + '"';
}

uint64_t bits_at(const Tensor& tensor, int64_t index) {
  const size_t size = element_size(tensor.type());
  uint64_t bits = 0;
  std::memcpy(&bits, tensor.bytes().data() + index * size, size);
  return bits & (~uint64_t{0} >> (64 - bit_width(tensor.type())));
}

std::string hex_text(const Tensor& tensor, const std::string& name) {
  std::string text = fmt::format("// {} {}{}, row-major\n", literal_of(name),
                                 name_of(tensor.type()), to_string(tensor.shape()));
  const int digits = (bit_width(tensor.type()) + 3) / 4;
  for (int64_t i = 0; i < tensor.size(); ++i)
    fmt::format_to(std::back_inserter(text), "{:0{}x}\n", bits_at(tensor, i), digits);
  return text;
}

bool is_c_float(DataType type) { return type == DataType::Float32 || type == DataType::Float64; }

std::string c_type_of(DataType type) {
  if (is_c_float(type)) return type == DataType::Float32 ? "float" : "double";
  return fmt::format("{}int{}_t", is_integer(type) && is_signed(type) ? "" : "u",
                     8 * element_size(type));
}

std::string c_element(const Tensor& tensor, int64_t index) {
  const DataType type = tensor.type();
  if (is_c_float(type)) {
    const double value = tensor.real_at(index);
    if (std::isnan(value)) return "NAN";
    if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
    return fmt::format("{:a}{}", value, type == DataType::Float32 ? "f" : "");
  }
  if (is_float(type) || type == DataType::UInt64)
    return fmt::format("{:#x}u", bits_at(tensor, index));
  const int64_t value = tensor.integer_at(index);
  return value == INT64_MIN ? "INT64_MIN" : std::to_string(value);
}

// C has no empty arrays, so the count is given apart.
std::string c_array(const Tensor& tensor, const std::string& name, const std::string& identifier) {
  std::string text =
      fmt::format("\n/* {} {}{} */\nenum {{ {}_count = {} }};\nstatic const {} {}[] = {{",
                  literal_of(name), name_of(tensor.type()), to_string(tensor.shape()), identifier,
                  tensor.size(), c_type_of(tensor.type()), identifier);
  for (int64_t i = 0; i < tensor.size(); ++i)
    text += (i % kElementsInALine == 0 ? "\n    " : " ") + c_element(tensor, i) + ",";
  return text + (tensor.size() == 0 ? "0};\n" : "\n};\n");
}

std::string c_header(const std::string& prefix, const std::string& arrays) {
  return fmt::format(
      "/* Golden vectors from exactq, row-major. Floats of under 32 bits are bit patterns. */\n"
      "#ifndef {0}_vectors_h\n#define {0}_vectors_h\n\n#include <math.h>\n#include "
      "<stdint.h>\n{1}\n#endif\n",
      prefix, arrays);
}

}  // namespace

VectorFormats parse_formats(const std::vector<std::string>& words) {
  VectorFormats formats;
  for (const std::string& word : words) {
    std::istringstream parts(word);
    for (std::string part; std::getline(parts, part, ',');) {
      if (part != "npy" && part != "c" && part != "hex")
        throw BadInput("unknown format '{}'; there are npy, c and hex", part);
      (part == "npy" ? formats.npy : part == "c" ? formats.c : formats.hex) = true;
    }
  }
  return formats;
}

void save_vectors(const Case& golden, const std::filesystem::path& folder,
                  const VectorFormats& formats, const std::string& prefix) {
  save_case(golden, folder);
  std::string arrays;
  for (size_t set = 0; set < golden.data_sets.size(); ++set) {
    const auto save = [&](std::string_view role, const std::vector<Tensor>& tensors,
                          const std::vector<Port>& ports) {
      for (size_t i = 0; i < tensors.size(); ++i) {
        std::filesystem::path file = numbered_file(data_set_folder(folder, set), role, i);
        if (formats.npy) save_tensor(tensors[i], ports[i].name, file.replace_extension(".npy"));
        if (formats.hex)
          write_file(file.replace_extension(".hex"), hex_text(tensors[i], ports[i].name));
        if (formats.c)
          arrays += c_array(tensors[i], ports[i].name,
                            fmt::format("{}_set{}_{}{}", prefix, set, role, i));
      }
    };
    save("input", golden.data_sets[set].inputs, golden.model.inputs);
    save("output", golden.data_sets[set].outputs, golden.model.outputs);
  }
  if (formats.c) write_file(folder / "vectors.h", c_header(prefix, arrays));
}

}  // namespace exactq
