# Outside a wheel, the module is built for the tests. With this folder on PYTHONPATH, the package
# can be imported as if it were installed.
set(site ${CMAKE_CURRENT_BINARY_DIR}/site)
if(NOT SKBUILD)
  exactq_python_tests(python)
  set_property(TEST python APPEND PROPERTY ENVIRONMENT PYTHONPATH=${site})
  file(GLOB Python_EXECUTABLE CONFIGURE_DEPENDS ${EXACTQ_PYTHON})
  if(NOT Python_EXECUTABLE)
    message(STATUS "There is no ${EXACTQ_PYTHON}, so the Python module is not built")
    return()
  endif()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NB_DOMAIN exactq ${sources})
target_link_libraries(_native PRIVATE exactq_driver exactq_fuzz exactq_reports TBB::tbb)
target_compile_definitions(_native PRIVATE EXACTQ_VERSION="${PROJECT_VERSION}")
# Other modules carry their own protobuf and oneTBB, and must meet none of our symbols.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION exactq COMPONENT python)
  install(TARGETS exactq RUNTIME DESTINATION exactq/bin COMPONENT python)
  install(FILES _exactq_command.py DESTINATION . COMPONENT python)
  return()
endif()

file(MAKE_DIRECTORY ${site}/exactq/bin)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${site}/exactq)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} _exactq_command.py exactq/*.*)
foreach(file ${files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${site}/${file} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/exactq ${site}/exactq/bin/exactq SYMBOLIC)
