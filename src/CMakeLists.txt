# The pipeline. Each folder is a library, and may call only those after USES, and theirs.
gpuexp_library(support PRIVATE Boost::headers OpenSSL::Crypto)
gpuexp_library(core_types USES support)
gpuexp_library(expr USES core_types)
gpuexp_library(stats PRIVATE Boost::headers)
gpuexp_library(config USES expr PRIVATE Boost::headers ${GPUEXP_YAML})
gpuexp_library(results USES stats core_types PRIVATE nlohmann_json::nlohmann_json)
gpuexp_library(task USES expr PRIVATE nlohmann_json::nlohmann_json)
gpuexp_library(plan USES config task PRIVATE nlohmann_json::nlohmann_json)
gpuexp_library(init USES task)
gpuexp_library(backend USES stats task PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS}
               Threads::Threads EXCEPT /cuda/)
gpuexp_library(compile USES backend init plan results PRIVATE nlohmann_json::nlohmann_json
               Threads::Threads EXCEPT /open_logger)
gpuexp_library(measure USES backend results)
gpuexp_library(worker USES measure PRIVATE nlohmann_json::nlohmann_json EXCEPT /library)
gpuexp_library(tune USES compile)
gpuexp_library(what_if USES measure plan)
gpuexp_library(report USES results PRIVATE nlohmann_json::nlohmann_json)
gpuexp_library(cli USES report tune what_if worker PRIVATE CLI11::CLI11 EXCEPT /main)

add_subdirectory(backend/cuda)
target_compile_definitions(gpuexp_cli PRIVATE GPUEXP_VERSION="${PROJECT_VERSION}")
add_executable(gpuexp cli/main.cpp)
target_link_libraries(gpuexp PRIVATE gpuexp_cli)
set_target_properties(gpuexp PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

add_library(gpuexp_open_logger MODULE compile/open_logger.cpp)
target_link_options(gpuexp_open_logger PRIVATE LINKER:--as-needed)
set_target_properties(gpuexp_open_logger PROPERTIES PREFIX "" OUTPUT_NAME open_logger
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/gpuexp")
add_dependencies(gpuexp_compile gpuexp_open_logger)

# The worker as a library, for Python to load. It shares no symbol with what else is loaded there.
add_library(gpuexp_in_python MODULE worker/library.cpp)
target_link_libraries(gpuexp_in_python PRIVATE gpuexp_worker)
target_link_options(gpuexp_in_python PRIVATE LINKER:--as-needed,--gc-sections,--no-undefined
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/worker/library.map")
set_target_properties(gpuexp_in_python PROPERTIES PREFIX "" OUTPUT_NAME worker
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/gpuexp")
add_dependencies(gpuexp gpuexp_in_python)
if(GPUEXP_HAS_CUDA)
  add_dependencies(gpuexp gpuexp_recorder)
endif()

# The data that an installation keeps in share/gpuexp, in the same place beside the built program.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/gpuexp")
foreach(folder configs kernels output runtime)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${PROJECT_BINARY_DIR}/share/gpuexp/${folder}"
       SYMBOLIC)
endforeach()

gpuexp_group_sources()
