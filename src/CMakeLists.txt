foreach(folder support values expr stats config plan compile device results measure report cli)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()

# The data that an installation keeps in share/gpuexp, in the same place beside the built program.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/gpuexp")
foreach(folder configs kernels output runtime)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${PROJECT_BINARY_DIR}/share/gpuexp/${folder}"
       SYMBOLIC)
endforeach()
