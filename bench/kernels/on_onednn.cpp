#include <algorithm>
#include <oneapi/dnnl/dnnl.hpp>

#include "bench/kernels/workloads.hpp"

// Written for oneDNN 2. Zero points are left out, which is its fastest case.
namespace exactq::benchmarks {
namespace {

using dnnl::memory;
using Type = memory::data_type;
using Layout = memory::format_tag;

const dnnl::engine& cpu() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

memory random_memory(const memory::desc& description) {
  memory bytes(description, cpu());
  std::ranges::copy(random_integers(static_cast<int64_t>(description.get_size()), 0, 255),
                    static_cast<uint8_t*>(bytes.get_data_handle()));
  return bytes;
}

dnnl::primitive_attr scaled_by_channel(int64_t channels) {
  constexpr int kAlongChannels = 1 << 1;
  dnnl::primitive_attr attributes;
  attributes.set_output_scales(kAlongChannels, std::vector<float>(channels, 1e-4F));
  return attributes;
}

template <class Primitive>
Workload workload_of(const typename Primitive::desc& operation, int64_t channels) {
  const typename Primitive::primitive_desc chosen(operation, scaled_by_channel(channels), cpu());
  const std::unordered_map<int, memory> arguments{
      {DNNL_ARG_SRC, random_memory(chosen.src_desc())},
      {DNNL_ARG_WEIGHTS, random_memory(chosen.weights_desc())},
      {DNNL_ARG_DST, memory(chosen.dst_desc(), cpu())}};
  return [primitive = Primitive(chosen), stream = dnnl::stream(cpu()), arguments]() mutable {
    primitive.execute(stream, arguments);
    stream.wait();
  };
}

}  // namespace

Workload on_onednn(const MatrixProduct& product) {
  const auto [rows, depth, columns] = product;
  return workload_of<dnnl::matmul>({{{rows, depth}, Type::u8, Layout::ab},
                                    {{depth, columns}, Type::s8, Layout::any},
                                    {{rows, columns}, Type::u8, Layout::ab}},
                                   columns);
}

Workload on_onednn(const Convolution& convolution) {
  const auto [side, inputs, outputs, window, groups] = convolution;
  memory::dims weights{outputs / groups, inputs / groups, window, window};
  if (groups > 1) weights.insert(weights.begin(), groups);
  const memory::dims strides{1, 1};
  const memory::dims pads{window / 2, window / 2};
  return workload_of<dnnl::convolution_forward>({dnnl::prop_kind::forward_inference,
                                                 dnnl::algorithm::convolution_direct,
                                                 {{1, inputs, side, side}, Type::u8, Layout::nhwc},
                                                 {weights, Type::s8, Layout::any},
                                                 {{1, outputs, side, side}, Type::u8, Layout::nhwc},
                                                 strides,
                                                 pads,
                                                 pads},
                                                outputs);
}

}  // namespace exactq::benchmarks
