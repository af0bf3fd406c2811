# The program finds share/gpuexp from its own path, so these places are fixed within the prefix.
if(SKBUILD)  # a wheel, whose data folder pip unpacks into the prefix
  set(top "${SKBUILD_DATA_DIR}/")
endif()
if(GPUEXP_STATIC)  # conda's compilers name their own prefix in whatever they link
  install(CODE [[file(RPATH_REMOVE FILE "$<TARGET_FILE:gpuexp>")]])
  install(CODE [[file(RPATH_REMOVE FILE "$<TARGET_FILE:gpuexp_in_python>")]])
  install(CODE [[file(RPATH_REMOVE FILE "$<TARGET_FILE:gpuexp_open_logger>")]])
endif()
install(TARGETS gpuexp DESTINATION ${top}bin)
install(TARGETS gpuexp_in_python gpuexp_open_logger DESTINATION ${top}lib/gpuexp)
if(GPUEXP_HAS_CUDA)
  if(GPUEXP_STATIC)
    install(CODE [[file(RPATH_REMOVE FILE "$<TARGET_FILE:gpuexp_recorder>")]])
  endif()
  install(TARGETS gpuexp_recorder DESTINATION ${top}lib/gpuexp)
endif()
install(DIRECTORY configs kernels runtime schema DESTINATION ${top}share/gpuexp OPTIONAL
        PATTERN ".*" EXCLUDE)
install(DIRECTORY output/h100 DESTINATION ${top}share/gpuexp/output OPTIONAL)
install(FILES packaging/gpuexp.1 DESTINATION ${top}share/man/man1)
install(FILES packaging/gpuexp.bash DESTINATION ${top}share/bash-completion/completions
        RENAME gpuexp)

install(CODE "set(source \"${PROJECT_SOURCE_DIR}\")\nset(manual \"${PROJECT_BINARY_DIR}/manual\")")
install(SCRIPT cmake/Manual.cmake)
install(DIRECTORY "${PROJECT_BINARY_DIR}/manual/" DESTINATION ${top}share/doc/gpuexp)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The gpuexp project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Takes a .cu file and a short YAML file, checks that the variants of a kernel are\nright, and says which is faster and why. Without a GPU it checks them on the CPU.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Kernels are compiled at run time. The toolkit is only suggested, since the CPU device needs none.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cuda-toolkit, git, bash-completion")
include(CPack)
