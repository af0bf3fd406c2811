cmake_minimum_required(VERSION 3.22)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Options of a release build")
project(gpuexp VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Check, time and compare CUDA kernels from a YAML file")

option(GPUEXP_CUDA "Build the CUDA device if the CUDA Toolkit is found" ON)
option(GPUEXP_STATIC "Link into the program every library but the C library" OFF)
option(GPUEXP_TESTS "Build the tests" ON)
option(GPUEXP_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # the worker is a library too
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of a file's compile time goes on the standard library's templates, so several files compile
# as one unit. A file that is being edited compiles alone, which keeps its rebuild short.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several source files as one")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 8 CACHE STRING "The most files in such a unit; 0 for a whole folder")
set(GPUEXP_EDITED "" CACHE STRING "The source files that compile alone; tools/gpuexp sets it")

add_link_options(LINKER:--build-id)  # the cache and --resume tell builds apart by it

include(cmake/Libraries.cmake)
include(cmake/Cuda.cmake)
include(cmake/Targets.cmake)

add_subdirectory(src)
include(cmake/Install.cmake)
if(GPUEXP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
