add_executable(gpuexp arguments.cpp bundled.cpp explain.cpp machine.cpp main.cpp outputs.cpp
               planning.cpp progress.cpp revision.cpp run.cpp run_once.cpp saved.cpp starter.cpp
               starter_clues.cpp starter_guess.cpp)
target_link_libraries(gpuexp PRIVATE gpuexp_measure gpuexp_report CLI11::CLI11)
set_source_files_properties(arguments.cpp run.cpp PROPERTIES
                            COMPILE_DEFINITIONS GPUEXP_VERSION="${PROJECT_VERSION}")
set_target_properties(gpuexp PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
