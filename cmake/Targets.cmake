add_library(gpuexp_settings INTERFACE)
target_include_directories(gpuexp_settings INTERFACE "${PROJECT_SOURCE_DIR}/src"
                           "${PROJECT_SOURCE_DIR}")
target_link_libraries(gpuexp_settings INTERFACE ${GPUEXP_FMT})
# Designated initialisers leave out the members whose defaults are right.
set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13
   AND CMAKE_BUILD_TYPE MATCHES "^Rel")
  # When optimising, these misfire on "text" + std::string and on moving an optional.
  list(APPEND warnings -Wno-restrict -Wno-maybe-uninitialized)
endif()
if(fmt_VERSION VERSION_GREATER_EQUAL 12.2)  # keep fmt::format in the light header
  target_compile_definitions(gpuexp_settings INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()
if(fmt_VERSION VERSION_LESS 9)  # whose light header must not be used before the full one
  target_compile_options(gpuexp_settings INTERFACE
                         "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include fmt/format.h>")
endif()
if(GPUEXP_WERROR)
  list(APPEND warnings -Werror)
endif()
target_compile_options(gpuexp_settings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")

# One precompiled header, of the library headers that most files include, serves every folder.
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(gpuexp_precompiled OBJECT "${PROJECT_BINARY_DIR}/precompiled.cpp")
target_link_libraries(gpuexp_precompiled PRIVATE gpuexp_settings)
target_precompile_headers(gpuexp_precompiled PRIVATE <algorithm> <array> <chrono> <cmath> <deque>
                          <filesystem> <functional> <map> <memory> <mutex> <optional> <random> <set>
                          <span> <string> <unordered_map> <variant> <vector> <fmt/format.h>)

# gpuexp_library(FOLDER USES folder... PRIVATE library... EXCEPT regex)
# Makes a library of the .cpp files under src/FOLDER. USES names the folders that it may call.
function(gpuexp_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCEPT" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${folder}/*.cpp)
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCEPT}")
  endif()
  add_library(gpuexp_${folder} STATIC ${sources})
  list(TRANSFORM arg_USES PREPEND gpuexp_)
  target_link_libraries(gpuexp_${folder} PUBLIC gpuexp_settings ${arg_USES} PRIVATE ${arg_PRIVATE})
  target_precompile_headers(gpuexp_${folder} REUSE_FROM gpuexp_precompiled)
endfunction()

# Puts the sources of this folder's targets into unity groups. The files that GPUEXP_EDITED lists
# compile alone, and leave every other file in the group that it had, so nothing else is rebuilt.
function(gpuexp_group_sources)
  if(CMAKE_UNITY_BUILD_BATCH_SIZE EQUAL 0)
    return()
  endif()
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "[.]cpp$")
    set(count 0)
    foreach(source ${sources})
      math(EXPR group "${count} / ${CMAKE_UNITY_BUILD_BATCH_SIZE}")
      math(EXPR count "${count} + 1")
      get_filename_component(path "${source}" ABSOLUTE)
      file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${path}")
      if(NOT path IN_LIST GPUEXP_EDITED)
        set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
      endif()
    endforeach()
  endforeach()
endfunction()

# gpuexp_test(NAME SOURCES... USES folder... PRIVATE library...) builds NAME_test.
# It links only those folders and theirs, so a call against the pipeline's direction fails to link.
function(gpuexp_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  add_executable(${name}_test ${arg_UNPARSED_ARGUMENTS})
  list(TRANSFORM arg_USES PREPEND gpuexp_)
  target_link_libraries(${name}_test PRIVATE ${arg_USES} ${arg_PRIVATE} GTest::gtest_main)
  target_compile_options(${name}_test PRIVATE -O0)  # they take far longer to build than to run
  target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
                                                UNITY_BUILD OFF)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache")
endfunction()
