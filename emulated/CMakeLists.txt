# Tests on CPUs that the machine does not have, under qemu-user.
if(NOT EXACTQ_TESTS)
  return()
endif()

# Outside the arm preset this is never built, but clang-tidy finds its flags.
add_executable(arm_tests EXCLUDE_FROM_ALL arm_test.cpp)
target_link_libraries(arm_tests PRIVATE exactq_fuzz GTest::gtest_main)
target_compile_definitions(arm_tests PRIVATE EXACTQ_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

if(CMAKE_CROSSCOMPILING_EMULATOR)
  add_test(NAME arm_with_dot_products COMMAND arm_tests --gtest_filter=WithDotProducts.*)
  add_test(NAME arm_without_dot_products
    COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu cortex-a53 $<TARGET_FILE:arm_tests>
      --gtest_filter=WithoutDotProducts.*)

  # Compiling is most of this test's time. So only the kernels are optimized.
  target_compile_options(exactq_kernels PRIVATE -O2)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # ASan's shadow memory is too large for qemu.
  exactq_python_tests(x86_cpus)
  set_property(TEST x86_cpus APPEND PROPERTY ENVIRONMENT EXACTQ_KERNELS=$<TARGET_FILE:exactq_kernels>)
endif()
