find_package(nlohmann_json 3.11 REQUIRED)

exactq_part(driver
  PUBLIC exactq_engine exactq_rewriter exactq_export exactq_prover exactq_oracle
  PRIVATE TBB::tbb nlohmann_json::nlohmann_json)

include(${PROJECT_SOURCE_DIR}/adapters/embed.cmake)
exactq_embed_adapters(exactq_driver)
