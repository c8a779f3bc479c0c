# The library exactq_onnx: ONNX's protobuf classes, generated from its schema into the namespace
# exactq::onnx. Under their usual names they would clash with those of a program that links us.
find_package(Protobuf 3.21 REQUIRED)
find_file(ONNX_SCHEMA onnx/onnx.proto DOC "onnx.proto of ONNX 1.12 or later" REQUIRED)

set(folder ${CMAKE_CURRENT_BINARY_DIR}/onnx)
file(READ ${ONNX_SCHEMA} schema)
string(REPLACE "package onnx;" "package exactq.onnx;" schema "${schema}")
# The text format needs reflection.
string(REPLACE "option optimize_for = LITE_RUNTIME;" "" schema "${schema}")
file(CONFIGURE OUTPUT ${folder}/exactq_onnx.proto CONTENT "${schema}" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ONNX_SCHEMA})

# This runs while configuring, since clang-tidy needs the header and builds nothing.
if(${folder}/exactq_onnx.proto IS_NEWER_THAN ${folder}/exactq_onnx.pb.cc)
  execute_process(COMMAND ${Protobuf_PROTOC_EXECUTABLE} --cpp_out=. exactq_onnx.proto
    WORKING_DIRECTORY ${folder} COMMAND_ERROR_IS_FATAL ANY)
endif()

add_library(exactq_onnx STATIC ${folder}/exactq_onnx.pb.cc)
target_include_directories(exactq_onnx SYSTEM PUBLIC ${folder})
target_link_libraries(exactq_onnx PUBLIC protobuf::libprotobuf)
target_compile_options(exactq_onnx PRIVATE -w)
