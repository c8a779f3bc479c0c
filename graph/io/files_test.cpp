#include "graph/files.hpp"

#include <sys/resource.h>

#include <cmath>
#include <csignal>

#include "graph/test_support.hpp"

namespace exactq::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

class Files : public InTemporaryFolder {
 protected:
  fs::path file(const std::string& name, const std::string& contents) {
    fs::create_directories((folder_ / name).parent_path());
    write_file(folder_ / name, contents);
    return folder_ / name;
  }

  Tensor tensor(const std::string& text) { return load_tensor(file("t.textproto", text)); }

  // A model with the input x and the output y.
  static std::string model_text(const std::string& graph, const std::string& functions = "") {
    const std::string type = " type { tensor_type { elem_type: 1 } } }";
    return "opset_import { domain: 'ai.onnx' version: 21 } graph { input { name: 'x'" + type +
           "output { name: 'y'" + type + graph + "}" + functions;
  }
  Model model(const std::string& graph, const std::string& functions = "") {
    return load_model(file("m.textproto", model_text(graph, functions)));
  }

  // Its output is two bytes of external data.
  fs::path external(const std::string& name, const std::string& location,
                    const std::string& more = "") {
    return file(name,
                model_text("initializer { name: 'y' data_type: 2 dims: 2 data_location: EXTERNAL "
                           "external_data { key: 'location' value: '" +
                           location + "' }" + more + "}"));
  }

  // A header and data, in version 1 of the format.
  Tensor npy(const std::string& header, const std::string& data) {
    return load_tensor(
        file("t.npy", "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data));
  }
};

std::string node(const std::string& op_type, const std::string& input, const std::string& output,
                 const std::string& more = "") {
  return "node { op_type: '" + op_type + "' input: '" + input + "' output: '" + output + "' " +
         more + "}";
}

// A function from a to b.
std::string function(const std::string& name, const std::string& body) {
  return "functions { name: '" + name + "' input: 'a' output: 'b' " + body + "}";
}

// A short length-delimited field in protobuf's binary format.
std::string field(int number, const std::string& bytes) {
  const int tag = number << 3 | 2;
  const std::string key =
      tag < 128 ? std::string{static_cast<char>(tag)}
                : std::string{static_cast<char>(tag | 128), static_cast<char>(tag >> 7)};
  return key + static_cast<char>(bytes.size()) + bytes;
}

std::vector<DataType> all_types() {
  std::vector<DataType> types;
  for (int number = 0; number < 32; ++number) {
    if (const auto type = data_type_from_onnx(number)) types.push_back(*type);
  }
  return types;
}

Tensor sample_of(DataType type) {
  if (is_float(type)) return Tensor::of_reals(type, {3}, {0.5, is_signed(type) ? -2.0 : 2.0, 4});
  return Tensor::of_integers(type, {3}, {range_of(type).low, range_of(type).high, 1});
}

TEST_F(Files, ReadsEveryTypedField) {
  EXPECT_EQ(tensor("data_type: 1 float_data: 0.25").real_at(0), 0.25);
  EXPECT_EQ(tensor("data_type: 11 double_data: 0.1").real_at(0), 0.1);
  EXPECT_EQ(tensor("data_type: 7 int64_data: -5000000000").integer_at(0), -5000000000);
  EXPECT_EQ(tensor("data_type: 12 uint64_data: 4000000000").integer_at(0), 4000000000);
  EXPECT_EQ(tensor("data_type: 3 int32_data: -128").integer_at(0), -128);
  EXPECT_EQ(tensor("data_type: 10 int32_data: 0xC100").real_at(0), -2.5);
  EXPECT_EQ(tensor("data_type: 16 int32_data: 0x3FC0").real_at(0), 1.5);
  EXPECT_EQ(tensor("data_type: 17 int32_data: 0x7E").real_at(0), 448);
  EXPECT_EQ(tensor(R"(data_type: 9 raw_data: '\x02')").integer_at(0), 1);
  EXPECT_EQ(tensor("data_type: 1 dims: [0, 3]").shape(), Shape({0, 3}));
}

TEST_F(Files, UnpacksNarrowTypesFromTheLowBitsUp) {
  EXPECT_EQ(tensor(R"(data_type: 22 dims: 3 raw_data: '\x8F\x07')").integers(),
            Integers({-1, -8, 7}));
  EXPECT_EQ(tensor("data_type: 21 dims: 3 int32_data: [0x8F, 7]").integers(), Integers({15, 8, 7}));
  EXPECT_EQ(tensor("data_type: 26 dims: 5 int32_data: [0xE4, 2]").integers(),
            Integers({0, 1, -2, -1, -2}));
  EXPECT_EQ(tensor("data_type: 23 dims: 2 int32_data: 0xF1").reals(), std::vector({0.5, -6.0}));
}

TEST_F(Files, TensorsOfEveryTypeSurviveEveryFormat) {
  for (const DataType type : all_types()) {
    const Tensor sample = sample_of(type);
    for (const char* name : {"t.pb", "t.textproto"}) {
      save_tensor(sample, "t", folder_ / name);
      EXPECT_TRUE(load_tensor(folder_ / name) == sample) << name_of(type) << ' ' << name;
    }
    save_tensor(sample, "t", folder_ / "t.npy");
    EXPECT_EQ(load_tensor(folder_ / "t.npy").reals(), sample.reals()) << name_of(type);
  }
}

TEST_F(Files, TextIsReadable) {
  save_tensor(Tensor::of_integers(Int8, {2}, {-3, 7}), "w", folder_ / "t.textproto");
  EXPECT_EQ(read_file(folder_ / "t.textproto"),
            "dims: [2]\ndata_type: 3\nint32_data: [-3, 7]\nname: \"w\"\n");
}

TEST_F(Files, RefusesBadTensors) {
  const std::pair<std::string, std::string> cases[] = {
      {"data_type: 1 dims: 3 float_data: [1, 2]", "has 8 bytes of data, but float32 [3] needs 12"},
      {"data_type: 2 dims: 1 raw_data: 'ab'", "has 2 bytes"},
      {"data_type: 1 dims: -1", "negative size"},
      {"data_type: 1 dims: [4294967296, 4294967296]", "past the limit"},
      {"data_type: 1 dims: [0, 2000000000, 2000000000]", "past the limit"},
      {"data_type: 3 int32_data: 200", "holds 200, which does not fit int8"},
      {"dims: 0", "no data type"},
      {"\ncolour: 1", "line 2"},
  };
  for (const auto& bad : cases)
    EXPECT_TRUE(refuses([&] { tensor(bad.first); }, {"t.textproto: ", bad.second}));
  EXPECT_TRUE(refuses([&] { tensor("data_type: 8 string_data: 'a'"); }, {"STRING"}));
}

TEST_F(Files, ReadsNumpyLayouts) {
  EXPECT_EQ(
      npy("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }", "\1\4\2\5\3\6").integers(),
      Integers({1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(npy("{'descr': '>i2', 'fortran_order': False, 'shape': (1,), }", "\1\2").integer_at(0),
            258);
  const Tensor scalar = npy("{'shape': (), 'fortran_order': False, 'descr': '<f2'}", "\0\xC1"s);
  EXPECT_TRUE(scalar == Tensor::of_reals(Float16, {}, {-2.5}));
  const std::string header = "{'descr': '|b1', 'fortran_order': False, 'shape': (2,)}";
  for (const char version : {'\2', '\3'}) {
    const std::string bytes = "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
                              "\0\0\0"s + header + "\0\1"s;
    EXPECT_TRUE(load_tensor(file("t.npy", bytes)) == Tensor::of_integers(Bool, {2}, {0, 1}));
  }
}

TEST_F(Files, RefusesBadNumpyFiles) {
  const std::string start = "{'descr': '<f4', 'fortran_order': False, 'shape': ";
  EXPECT_TRUE(refuses([&] { npy(start + "(2,)}", "abcd"); }, {"t.npy", "needs 8"}));
  EXPECT_TRUE(refuses([&] { npy(start + "(2,", ""); }, {"bad shape"}));
  EXPECT_TRUE(refuses([&] { npy(start + "(-2,)}", ""); }, {"negative"}));
  EXPECT_TRUE(refuses([&] { npy(start + "(99999, 99999)}", ""); }, {"limit"}));
  EXPECT_TRUE(refuses([&] { npy("{'descr': '<f4'}", ""); }, {"lacks 'shape'"}));
  EXPECT_TRUE(
      refuses([&] { load_tensor(file("t.npy", "\x93NUMPY\1\0\x70\0{'descr"s)); }, {"truncated"}));
  EXPECT_TRUE(refuses([&] { load_tensor(file("t.npy", "1,2,3")); }, {"not a .npy"}));
  EXPECT_TRUE(refuses([&] { npy("{'descr': '|O', 'shape': ()}", ""); }, {"'|O'"}));
}

TEST_F(Files, SaysWhatAFileIsInstead) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "is empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {"\x1c\0\0\0TFL3"s, "TFLite"},
      {"PK\3\4", "PyTorch"},
      {"\x80\x02\x8a\x0a", "PyTorch"},
      {"<html>", "HTML"},
  };
  for (const auto& bad : cases) {
    EXPECT_TRUE(refuses([&] { load_model(file("m.onnx", bad.first)); }, {"m.onnx: ", bad.second}));
  }
  EXPECT_TRUE(refuses([&] { load_model(folder_); }, {"is a directory"}));
  EXPECT_TRUE(
      refuses([&] { load_model(folder_ / "absent.onnx"); }, {"absent.onnx: cannot be read"}));
}

TEST_F(Files, RefusesAModelCutAnywhere) {
  const std::string bytes = serialize_model(model(node("Relu", "x", "y")));
  for (size_t length = 1; length < bytes.size(); ++length) {
    EXPECT_TRUE(refuses([&] { parse_model(bytes.substr(0, length)); }, {"truncated"})) << length;
  }
}

TEST_F(Files, SortsNodesAndDropsInitializersFromTheInputs) {
  const Model loaded =
      model(node("Abs", "t", "y", "domain: 'ai.onnx'") + node("Neg", "x", "t") +
            "input { name: 'w' } initializer { name: 'w' data_type: 1 float_data: 1 }");
  ASSERT_EQ(loaded.nodes.size(), 2U);
  EXPECT_EQ(loaded.nodes[0].op_type, "Neg");
  EXPECT_EQ(loaded.nodes[1].domain, "");
  EXPECT_EQ(loaded.opsets.at(""), 21);
  EXPECT_EQ(loaded.inputs.size(), 1U);
}

TEST_F(Files, RefusesBadGraphs) {
  const std::pair<std::string, std::string> cases[] = {
      {node("Abs", "t", "y") + node("Neg", "y", "t"), "t (Neg): input 'y' closes a cycle"},
      {node("Abs", "y", "y"), "cycle"},
      {node("Abs", "z", "y", "name: 'first'"), "first (Abs): input 'z' is not defined"},
      {node("Abs", "x", "y") + node("Neg", "x", "y"), "y (Neg): 'y' is defined twice"},
      {node("Abs", "x", "t"), "output 'y' is not defined"},
      {"initializer { name: 'y' data_type: 1 dims: 2 }", "initializer 'y': is shorter"},
      {node("Abs", "x", "y", "attribute { name: 'a' type: INT } attribute { name: 'a' type: INT }"),
       "given twice"},
  };
  for (const auto& bad : cases)
    EXPECT_TRUE(refuses([&] { model(bad.first); }, {"m.textproto: ", bad.second}));
}

TEST_F(Files, NamesWhatItDoesNotSupport) {
  const std::pair<std::string, std::string> cases[] = {
      {node("If", "x", "y", "attribute { name: 'then_branch' type: GRAPH g {} }"), "y (If)"},
      {node("Constant", "", "y", "attribute { name: 'sparse_value' type: SPARSE_TENSOR }"),
       "sparse"},
      {"sparse_initializer { values { name: 'y' } }", "'y': sparse"},
      {"input { name: 's' type { sequence_type {} } }", "input 's': sequences"},
  };
  for (const auto& bad : cases)
    EXPECT_TRUE(refuses<Unsupported>([&] { model(bad.first); }, {bad.second}));
}

TEST_F(Files, InlinesNestedFunctions) {
  const std::string slope = "attribute { name: 'slope' type: FLOAT f: 0.5 }";
  const Model loaded =
      model(node("Twice", "x", "y"),
            function("Twice", node("Leak", "a", "t", slope) + node("Leak", "t", "b")) +
                function("Leak", "attribute: 'slope'" +
                                     node("LeakyRelu", "a", "b",
                                          "attribute { name: 'alpha' ref_attr_name: 'slope' }")));
  ASSERT_EQ(loaded.nodes.size(), 2U);
  EXPECT_EQ(loaded.nodes[0].inputs[0], "x");
  EXPECT_EQ(std::get<float>(loaded.nodes[0].attributes.at("alpha")), 0.5F);
  EXPECT_EQ(loaded.nodes[1].inputs, loaded.nodes[0].outputs);
  EXPECT_TRUE(loaded.nodes[1].attributes.empty());
  EXPECT_EQ(loaded.nodes[1].outputs[0], "y");
}

TEST_F(Files, FunctionsHaveDefaultsAndOverloads) {
  const std::string reference = field(5, field(1, "axis") + field(21, "k"));
  const std::string body =
      field(1, "F") + field(4, "a") + field(5, "b") +
      field(7, field(1, "a") + field(2, "b") + field(4, "Softmax") + reference);
  const auto with_default = [&](char value) {
    return field(11, field(1, "k") + "\x18" + value + "\xa0\x01\x02");
  };
  const Model loaded = parse_model(serialize_model(model(node("F", "x", "y"))) +
                                   field(25, body + with_default(5) + field(13, "other")) +
                                   field(25, body + with_default(3)));
  EXPECT_EQ(std::get<int64_t>(loaded.nodes.at(0).attributes.at("axis")), 3);
}

TEST_F(Files, RefusesFunctionsWithoutEnd) {
  EXPECT_TRUE(refuses([&] { model(node("F", "x", "y"), function("F", node("F", "a", "b"))); },
                      {"F calls itself"}));
}

TEST_F(Files, ReadsExternalData) {
  file("sub/w.bin", "abcd");
  const fs::path path =
      external("m.textproto", "sub/w.bin", "external_data { key: 'offset' value: '1' }");
  EXPECT_EQ(load_model(path).initializers.at("y").integers(), Integers({'b', 'c'}));
}

TEST_F(Files, FollowsADownloadCachesLinks) {
  fs::create_directory(folder_ / "snapshot");
  fs::create_symlink(external("blobs/1", "w.bin"), folder_ / "snapshot/m.textproto");
  fs::create_symlink(file("blobs/2", "ab"), folder_ / "snapshot/w.bin");
  EXPECT_EQ(load_model(folder_ / "snapshot/m.textproto").initializers.at("y").integer_at(1), 'b');
}

TEST_F(Files, KeepsExternalDataInsideTheFolder) {
  const fs::path outside = file("model-other/w.bin", "ab");
  file("model/short.bin", "a");
  fs::create_symlink(outside, folder_ / "model/link.bin");
  const std::pair<std::string, std::string> cases[] = {
      {"../model-other/w.bin", "without '..'"},
      {outside, "relative path"},
      {"link.bin", "leads out"},
      {"absent.bin", "'absent.bin': is missing"},
      {"short.bin", "is truncated"},
      {"", "no location"},
  };
  for (const auto& bad : cases) {
    EXPECT_TRUE(refuses([&] { load_model(external("model/m.textproto", bad.first)); },
                        {"initializer 'y'", bad.second}));
  }
  for (const std::string entry : {"key: 'offset' value: '-1'", "key: 'length' value: '1'"}) {
    const fs::path path =
        external("model/m.textproto", "short.bin", "external_data {" + entry + "}");
    EXPECT_TRUE(refuses([&] { load_model(path); }, {entry.substr(6, 6)}));
  }
}

TEST_F(Files, ModelsSurviveBothFormats) {
  ModelBuilder builder(19);
  const std::string x = builder.input("x", Float32, {2});
  builder.model().inputs[0].shape = {"batch", int64_t{2}, ""};
  const ModelBuilder::Attributes attributes{{"i", int64_t{-3}},
                                            {"f", 0.1F},
                                            {"s", "text"},
                                            {"t", sample_of(Int4)},
                                            {"is", Integers{1, 2}},
                                            {"fs", std::vector{1e-45F, INFINITY}},
                                            {"ss", std::vector{"a"s}}};
  builder.output(builder.node("my.domain.Op", {x, "", builder.scalar(0.3F)}, attributes), Int8);
  builder.model().metadata["key"] = "value";
  builder.model().doc_string = "About.";
  for (const char* name : {"m.onnx", "m.textproto"}) {
    save_model(builder.model(), folder_ / name);
    const Model loaded = load_model(folder_ / name);
    EXPECT_TRUE(loaded.nodes.at(0).attributes == attributes);
    EXPECT_EQ(loaded.nodes[0].domain, "my.domain");
    EXPECT_EQ(loaded.inputs.at(0).shape, builder.model().inputs[0].shape);
    EXPECT_EQ(loaded.metadata.at("key"), "value");
    EXPECT_EQ(serialize_model(loaded), serialize_model(builder.model()));
  }
  EXPECT_TRUE(read_file(folder_ / "m.textproto").starts_with("ir_version: 9\n"));
}

TEST_F(Files, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const fs::path path = file("out", "old");
  // A limit on file size fails a write as a full disk does.
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{16, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto refused =
      refuses([&] { write_file(path, std::string(100, 'x')); }, {"out: cannot be written"});
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(refused);
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), fs::directory_iterator()), 1);
}

TEST_F(Files, WritesThroughALink) {
  fs::create_symlink(file("target", "old"), folder_ / "link");
  write_file(folder_ / "link", "new");
  EXPECT_EQ(read_file(folder_ / "target"), "new");
}

TEST_F(Files, LargeWeightsReplaceOnlyThoseOfTheNamedModel) {
  constexpr int64_t kLarge = int64_t{1} << 31;
  const fs::path out = folder_ / "out.textproto";
  check_output_weights(out, kLarge);
  file("out.textproto.data", "ab");
  check_output_weights(out, 100);
  EXPECT_THROW(check_output_weights(out, kLarge), BadInput);
  file("other.data", "cd");
  EXPECT_THROW(check_output_weights(external("out.textproto", "other.data"), kLarge), BadInput);
  check_output_weights(external("out.textproto", "out.textproto.data"), kLarge);
  EXPECT_THROW(check_output_weights("/dev/stdout", kLarge), BadInput);
}

TEST_F(Files, AModelOrAReportReplacesNoFileOfAnotherKind) {
  const Model copy = model("node { op_type: 'Identity' input: 'x' output: 'y' }");
  const fs::path notes = file("notes.txt", "mine");
  EXPECT_THROW(save_model(copy, notes), BadInput);
  EXPECT_THROW(write_file(notes, "{\n  \"version\": 1,\n  \"command\": \"run\"\n}"), BadInput);
  EXPECT_EQ(read_file(notes), "mine");
}

}  // namespace
}  // namespace exactq::test
