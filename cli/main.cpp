#include <mimalloc.h>

#include "cli/commands/commands.hpp"
#include "cli/process.hpp"

// Faults on small pages were a quarter of a first run. The option has to be set before the first
// allocation, which a shared library makes as it starts.
[[gnu::used, gnu::section(".preinit_array")]] static constinit void (*const kUseHugePages)() = [] {
  mi_option_set_default(mi_option_large_os_pages, 1);
};

int main(int argc, char** argv) {
  using namespace exactq::cli;
  return run_guarded([&] {
    return dispatch({verify_command(), run_command(), rewrite_command(), audit_command(),
                     vectors_command(), check_command(), replay_command(), fuzz_command(),
                     shrink_command(), bench_command(), operators_command()},
                    argc, argv);
  });
}
