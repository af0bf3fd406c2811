gpuexp_test(tune ranking_test.cpp tuner_test.cpp USES tune)

add_executable(replay_search EXCLUDE_FROM_ALL
               "${PROJECT_SOURCE_DIR}/tools/benchmark/search/replay_search.cpp")
target_link_libraries(replay_search PRIVATE gpuexp_tune)
set_target_properties(replay_search PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
