#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "fuzz/judge.hpp"

// What the libFuzzer targets share.
namespace exactq::fuzz {

// Each target defines this.
void test_one_input(std::span<const uint8_t> bytes);

// Prints the message and the sample, and aborts, so that libFuzzer keeps the input.
[[noreturn]] void fail(std::string_view message, const Sample& sample = {});

// Shrinks a finding, and fails with it.
void require_no_finding(const Sample& sample, const Judge& judge);

// The same, comparing every ISA with the oracle and proving every plan.
void require_exact(const Sample& sample);

}  // namespace exactq::fuzz
