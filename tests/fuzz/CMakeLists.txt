# Each target feeds one reader. tools/fuzz links them with libFuzzer; any other build replays the
# inputs that are kept here.
option(GPUEXP_FUZZ "Link the fuzz targets with libFuzzer (needs clang; use tools/fuzz)" OFF)

add_library(fuzz_replay STATIC EXCLUDE_FROM_ALL replay.cpp)
target_link_libraries(fuzz_replay PUBLIC gpuexp_support)

# gpuexp_fuzzer(NAME folder...)
function(gpuexp_fuzzer name)
  list(TRANSFORM ARGN PREPEND gpuexp_ OUTPUT_VARIABLE libraries)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${libraries})
  if(GPUEXP_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_replay)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} "${CMAKE_CURRENT_SOURCE_DIR}/inputs/${name}")
  endif()
endfunction()

gpuexp_fuzzer(experiment plan)
gpuexp_fuzzer(expression expr)
gpuexp_fuzzer(npy plan)
gpuexp_fuzzer(results report)
gpuexp_fuzzer(ptx backend)
gpuexp_fuzzer(sass backend)
gpuexp_fuzzer(cpp backend config init)
