#pragma once

// Compiles a function once for each width of vector, and lets the loader pick. That happens before
// ThreadSanitizer has started, which crashes it.
#if defined(__x86_64__) && defined(__linux__) && !defined(EXACTQ_THREAD_SANITIZER)
#define EXACTQ_ON_WIDEST_VECTORS \
  [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define EXACTQ_ON_WIDEST_VECTORS
#endif
