find_package(CLI11 2.1 REQUIRED)
find_package(mimalloc 2 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(exactq ${sources})
target_link_libraries(exactq PRIVATE exactq_driver exactq_fuzz exactq_reports CLI11::CLI11)
# Exact fractions make millions of small allocations. The C++ library comes first, since its
# operator new throws where mimalloc's would abort.
target_link_libraries(exactq PRIVATE stdc++ mimalloc)
target_compile_definitions(exactq PRIVATE EXACTQ_VERSION="${PROJECT_VERSION}")
# Optimizing CLI11 would be the longest step of the build.
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
exactq_reuse_headers(exactq library_headers)

exactq_python_tests(cli)
