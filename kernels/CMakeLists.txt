find_package(xsimd 8.1 REQUIRED)
# Debian's package links xtl, which is optional and has no library.
set_property(TARGET xsimd PROPERTY INTERFACE_LINK_LIBRARIES "")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  exactq_part(kernels OWN_OPTIONS PRIVATE xsimd EXCLUDE "_neon\\.cpp$")
  # Only a file that is named for an ISA is compiled with its flags.
  file(GLOB_RECURSE avx2_sources CONFIGURE_DEPENDS *_avx2.cpp)
  file(GLOB_RECURSE avx512_sources CONFIGURE_DEPENDS *_avx512vnni.cpp)
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(integer/table_avxvnni.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mavxvnni")
  set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS
    "-mavx512f;-mavx512cd;-mavx512bw;-mavx512dq;-mavx512vl;-mavx512vnni;-mfma")
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 warns of the lanes that its own AVX-512 intrinsics leave undefined.
    set_property(SOURCE ${avx512_sources} APPEND PROPERTY COMPILE_OPTIONS
      -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  exactq_part(kernels OWN_OPTIONS PRIVATE xsimd EXCLUDE "_(avx2|avxvnni|avx512vnni)\\.cpp$")
  file(GLOB_RECURSE neon_sources CONFIGURE_DEPENDS *_neon.cpp)
  set_source_files_properties(${neon_sources} PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+dotprod)
else()
  exactq_part(kernels OWN_OPTIONS PRIVATE xsimd EXCLUDE "_(avx2|avxvnni|avx512vnni|neon)\\.cpp$")
endif()
