find_package(nlohmann_json 3.11 REQUIRED)
exactq_part(reports PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
