#include "fuzz/generators/generate.hpp"

#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {
namespace {

struct Entry {
  int weight;
  Family add;
  int64_t first_opset = 10;
  bool needs_float32 = false;
};

constexpr Entry kFamilies[] = {
    {8, add_requantize},
    {30, add_conv},
    {5, add_conv_transpose},
    {14, add_matmul},
    {12, add_gemm},
    {2, add_residual_stream},
    {16, add_sum},
    {8, add_product},
    {4, add_extreme},
    {2, add_power},
    {10, add_relu},
    {8, add_leaky_relu},
    {6, add_clip},
    {10, add_function},
    {3, add_partial_function},
    {2, add_gate},
    {5, add_where},
    {6, add_max_pool},
    {6, add_average_pool},
    {4, add_global_pool},
    {6, add_reduce},
    {3, add_selection},
    {5, add_softmax},
    {3, add_batch_normalization},
    {1, add_instance_normalization},
    {3, add_layer_normalization, 17},
    {5, add_reshape},
    {2, add_flatten},
    {2, add_squeeze},
    {8, add_transpose},
    {2, add_repeat},
    {2, add_depth_and_space},
    {1, add_triangle, 14},
    {3, add_slice},
    {2, add_split},
    {7, add_concat},
    {4, add_pad},
    {3, add_gather},
    {4, add_resize},
    {2, add_identity},
    {2, add_cast},
    {1, add_positions, 11},
    {2, add_dynamic_quantize, 11, true},
    {2, add_integer_arithmetic, 12, true},
    {4, add_integer_conv, 10, true},
    {4, add_integer_matmul, 10, true},
    {1, add_qgemm, 10, true},
    {2, add_dynamic_matmul, 11, true},
    {1, add_matmul_nbits, 10, true},
    {2, add_qlinear_unary, 10, true},
    {2, add_qlinear_pool, 10, true},
    {2, add_qlinear_binary, 10, true},
    {1, add_qlinear_concat, 10, true},
    {1, add_channels_last_max_pool, 10, true},
    {2, add_blocked_pool, 10, true},
};

Family choose_family(Draft& draft) {
  const auto weight_of = [&](const Entry& entry) {
    const bool suits = draft.has_opset(entry.first_opset) &&
                       (!entry.needs_float32 || draft.habits.float_type == DataType::Float32);
    return suits ? entry.weight : 0;
  };
  int64_t total = 0;
  for (const Entry& entry : kFamilies) total += weight_of(entry);
  const Entry* entry = kFamilies;
  for (int64_t rest = draft.choose.below(total); rest >= weight_of(*entry); ++entry)
    rest -= weight_of(*entry);
  return entry->add;
}

// Without a Q here, the next operator joins the same region.
void pass_on(Draft& draft, const Flow& result, bool quantizes) {
  draft.flows.push_back(quantizes && !result.is_codes ? quantize(draft, result) : result);
}

Sample generate_one(Choices& choose, const Habits& habits, Family add) {
  Draft draft(choose, habits);
  pass_on(draft, add(draft), true);
  draft.output(draft.flows.back());
  return std::move(draft).finish();
}

// libFuzzer can repeat a choice, such as an operator that grows its input ninefold.
constexpr int64_t kEnoughElements = 1 << 18;

}  // namespace

Sample generate(Choices& choose) {
  constexpr size_t kEnoughNodes = 25;
  constexpr int64_t kGraphsForEachOfImageBlocks = 96;
  const Habits habits = choose_habits(choose);
  if (choose.one_in(kGraphsForEachOfImageBlocks))
    return generate_one(choose, habits, add_image_blocks);
  Draft draft(choose, habits);
  for (auto rest = choose.weighted<int>({{10, 1}, {10, 2}, {6, 3}, {3, 4}, {2, 6}, {1, 12}});
       rest > 0; --rest) {
    const Flow result = choose_family(draft)(draft);
    if (draft.builder.model().nodes.size() >= kEnoughNodes) rest = 1;
    if (result.size() >= kEnoughElements) rest = 1;
    pass_on(draft, result, !choose.one_in(rest == 1 ? 8 : 2));
    if (rest > 1 && choose.one_in(16)) draft.output(draft.flows.back());
  }
  draft.output(choose.one_in(10) ? dequantize(draft, draft.flows.back()) : draft.flows.back());
  return std::move(draft).finish();
}

Sample generate_bias_folding(Choices& choose, const Habits& habits) {
  return generate_one(choose, habits,
                      choose.pick({add_gemm, add_conv, add_matmul, add_conv_transpose}));
}

Sample generate_requantization(Choices& choose, const Habits& habits) {
  return generate_one(choose, habits, add_requantize);
}

Sample generate_leaky_relu(Choices& choose, const Habits& habits) {
  return generate_one(choose, habits, add_leaky_relu);
}

}  // namespace exactq::fuzz
