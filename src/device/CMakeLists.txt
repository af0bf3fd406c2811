file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*.cpp)
gpuexp_library(device library.cpp select.cpp ${cpu_sources} USES compile PRIVATE ${CMAKE_DL_LIBS})

if(GPUEXP_HAS_CUDA)
  target_sources(gpuexp_device PRIVATE cuda/bracket.cpp cuda/counters.cpp cuda/cuda_device.cpp
                 cuda/gpus.cpp cuda/kernels.cu cuda/launcher.cpp cuda/runtime.cpp)
  target_compile_options(gpuexp_device PRIVATE
                         "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--threads=0>")
  set_target_properties(gpuexp_device PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY None)
  # Linked statically, the runtime lets the program start on a machine without a driver.
  target_link_libraries(gpuexp_device PRIVATE CUDA::cudart_static)
  find_path(CUPTI_INCLUDE_DIR cupti_range_profiler.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
            "${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include")
  if(CUPTI_INCLUDE_DIR)
    target_include_directories(gpuexp_device SYSTEM PRIVATE "${CUPTI_INCLUDE_DIR}")
  endif()
else()
  target_sources(gpuexp_device PRIVATE cuda/absent.cpp)
endif()
