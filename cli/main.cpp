#include "cli/commands/commands.hpp"
#include "cli/process.hpp"

int main(int argc, char** argv) {
  using namespace exactq::cli;
  return run_guarded([&] {
    return dispatch({verify_command(), run_command(), rewrite_command(), audit_command(),
                     vectors_command(), check_command(), replay_command(), fuzz_command(),
                     shrink_command(), bench_command(), operators_command()},
                    argc, argv);
  });
}
