file(GLOB without_cuda_headers CONFIGURE_DEPENDS code/*.cpp toolchain/*.cpp)
target_sources(gpuexp_backend PRIVATE backend.cpp discovery/compatibility.cpp discovery/peaks.cpp
               ${without_cuda_headers})
if(NOT GPUEXP_HAS_CUDA)
  target_sources(gpuexp_backend PRIVATE discovery/without_toolkit.cpp)
  return()
endif()

# Only these files include CUDA's headers.
file(GLOB with_cuda_headers CONFIGURE_DEPENDS device/*.cpp host_calls/*.cpp)
add_library(gpuexp_cuda OBJECT device/kernels.cu discovery/gpus.cpp ${with_cuda_headers})
target_compile_options(gpuexp_cuda PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--threads=0;${GPUEXP_GENCODES}>")
list(JOIN GPUEXP_ARCHITECTURES $<COMMA> architectures)
target_compile_definitions(gpuexp_cuda PRIVATE
                           "$<$<COMPILE_LANGUAGE:CXX>:GPUEXP_ARCHITECTURES=\"${architectures}\">")
set_target_properties(gpuexp_cuda PROPERTIES CUDA_RUNTIME_LIBRARY None)
target_link_libraries(gpuexp_cuda PRIVATE gpuexp_settings CUDA::toolkit)
find_path(CUPTI_INCLUDE_DIR cupti_range_profiler.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
          "${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include" NO_DEFAULT_PATH)
if(CUPTI_INCLUDE_DIR)
  target_include_directories(gpuexp_cuda SYSTEM PRIVATE "${CUPTI_INCLUDE_DIR}")
endif()

# Linked statically, the runtime lets the program start on a machine without a driver.
target_sources(gpuexp_backend PRIVATE $<TARGET_OBJECTS:gpuexp_cuda>)
target_link_libraries(gpuexp_backend PRIVATE CUDA::cudart_static)
# Libraries of host functions call back through this.
target_link_options(gpuexp_backend INTERFACE LINKER:--export-dynamic-symbol=gpuexp_observer)

# What `gpuexp init` has CUDA load into a user's program.
add_library(gpuexp_recorder MODULE recorder/recorder.cpp recorder/snapshots.cpp)
target_link_libraries(gpuexp_recorder PRIVATE gpuexp_task CUDA::toolkit ${CMAKE_DL_LIBS})
target_link_options(gpuexp_recorder PRIVATE LINKER:--as-needed,--gc-sections,--no-undefined
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/recorder/recorder.map")
set_target_properties(gpuexp_recorder PROPERTIES PREFIX "" OUTPUT_NAME recorder
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/gpuexp")

gpuexp_group_sources()
