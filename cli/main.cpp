#include <fmt/core.h>

#include <filesystem>

#include "cli/commands/commands.hpp"
#include "cli/common.hpp"
#include "graph/error.hpp"
#include "reports/words.hpp"

namespace exactq::cli {
namespace {

ExitCode fail(ExitCode code, const std::string& message) {
  clear_progress();
  fmt::print(stderr, "exactq: {}\n", reports::printable(message));
  return code;
}

ExitCode run(int count, const char* const* arguments) {
  try {
    return dispatch({verify_command(), run_command(), rewrite_command(), audit_command(),
                     vectors_command(), check_command(), replay_command(), fuzz_command(),
                     shrink_command(), bench_command(), operators_command()},
                    count, arguments);
  } catch (const BadInput& error) {
    return fail(kBadInput, error.what());
  } catch (const Error& error) {
    return fail(kUndecided, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(kBadInput, error.path1().string() + ": " + error.code().message());
  } catch (const std::bad_alloc&) {
    return fail(kBadInput, "there is not enough memory for this model");
  } catch (const std::exception& error) {
    return fail(kUndecided, std::string("a fault in exactq itself: ") + error.what());
  }
}

}  // namespace
}  // namespace exactq::cli

int main(int argc, char** argv) { return exactq::cli::run(argc, argv); }
