include(${PROJECT_SOURCE_DIR}/cmake/onnx.cmake)
pkg_check_modules(MINIZIP REQUIRED IMPORTED_TARGET minizip>=1.2)
exactq_part(graph PUBLIC fmt::fmt PkgConfig::GMP PRIVATE exactq_onnx PkgConfig::MINIZIP)

# The files of these folders are small beside the headers that they share, so each folder compiles
# as one unit.
set_target_properties(exactq_graph PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(folder io ops)
  file(GLOB sources ${folder}/*.cpp)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
