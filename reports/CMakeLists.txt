find_package(nlohmann_json 3.11 REQUIRED)
exactq_part(reports PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
