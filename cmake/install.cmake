# What `cmake --install` puts in place, and the Debian package of the same files.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/exactq)
set_target_properties(exactq PROPERTIES EXPORT_NAME command)
install(TARGETS exactq exactq_library EXPORT exactq INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT exactq NAMESPACE exactq:: FILE exactq-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(exactq-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/exactq-config-version.cmake DESTINATION ${package_folder})

add_custom_target(public_headers ALL
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUT=${PROJECT_BINARY_DIR}/include
    -P ${CMAKE_CURRENT_LIST_DIR}/public_headers.cmake
  COMMENT "Gathering the public headers"
  VERBATIM)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The exactq project" CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "verifier and fuzzer for quantized ONNX models")
set(CPACK_PACKAGE_DESCRIPTION
  "The exactq command, and the C++ library with its headers and CMake package.
GMP, MPFR and MPFI are under the LGPL, and are linked dynamically.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgmock-dev, python3")
include(CPack)
