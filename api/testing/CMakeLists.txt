# For package_test.py, which adds an onnx.proto: a program with a protobuf and an ONNX of its own.
cmake_minimum_required(VERSION 3.24)
project(own_onnx LANGUAGES CXX)

find_package(exactq REQUIRED)
set(Protobuf_USE_STATIC_LIBS ON)
find_package(Protobuf REQUIRED)

protobuf_generate_cpp(sources headers onnx.proto)
add_executable(own_onnx own_onnx.cpp ${sources})
target_include_directories(own_onnx PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(own_onnx PRIVATE exactq::exactq protobuf::libprotobuf)
