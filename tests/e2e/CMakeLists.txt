# Each file is one test, which drives the built program.
find_program(PYTEST pytest)
if(NOT PYTEST)
  message(WARNING "The end-to-end tests are left out; install pytest and configure again.")
  return()
endif()

file(GLOB_RECURSE files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  string(REGEX REPLACE ".*/([^/]+)/test_([^/]+)[.]py" "e2e_\\1_\\2" name "${file}")
  add_test(NAME ${name} COMMAND "${PYTEST}" -q --color=no "${file}"
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "GPUEXP=$<TARGET_FILE:gpuexp>;XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache"
    SKIP_RETURN_CODE 77)
endforeach()
