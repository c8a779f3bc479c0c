# exactq_embed_adapters(TARGET) gives the target a source file that holds the scripts of this folder.
function(exactq_embed_adapters target)
  set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(GLOB names CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.py)
  foreach(name ${names})
    file(READ ${folder}/${name} text)
    string(APPEND cases "  if (name == \"${name}\") return R\"python(${text})python\";\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
  endforeach()
  file(CONFIGURE OUTPUT embedded_files.cpp @ONLY CONTENT [[
#include "driver/runtime/command.hpp"

std::string_view exactq::runtime::embedded_file(std::string_view name) {
@cases@  return {};
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
endfunction()
