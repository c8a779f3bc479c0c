find_package(nlohmann_json 3.11 REQUIRED)
exactq_part(reports OWN_OPTIONS PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)

find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)
foreach(file page.html page.css page.js junit.xml)
  string(MAKE_C_IDENTIFIER ${file} variable)
  file(READ pages/${file} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pages/${file})
endforeach()
configure_file(pages/templates.hpp.in pages/templates.hpp @ONLY)
target_include_directories(exactq_reports PRIVATE ${PROJECT_BINARY_DIR})
target_include_directories(exactq_reports SYSTEM PRIVATE ${MUSTACHE_INCLUDE_DIR})
# Nothing here is hot, and the JSON and template libraries are slow to optimize.
target_compile_options(exactq_reports PRIVATE -O0)

exactq_python_tests(report_pages)
