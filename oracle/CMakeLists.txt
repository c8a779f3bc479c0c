find_package(Boost 1.74 REQUIRED CONFIG)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr>=4.1)
find_library(MPFI_LIBRARY mpfi REQUIRED)

exactq_part(oracle
  PUBLIC exactq_graph
  PRIVATE Boost::headers ${MPFI_LIBRARY} PkgConfig::MPFR TBB::tbb)

# The error bound on these sums holds in any order, and reordering lets them vectorize.
set_source_files_properties(filters/dot_products.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-O3;-fassociative-math;-fno-signed-zeros;-fno-trapping-math")
set_source_files_properties(filters/compensated_products.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-O3")
