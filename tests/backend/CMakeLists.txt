# `char` is unsigned on aarch64.
gpuexp_test(unsigned_char unsigned_char_test.cpp "${PROJECT_SOURCE_DIR}/src/core_types/element_type.cpp"
            USES support)
target_compile_options(unsigned_char_test PRIVATE -funsigned-char)

gpuexp_test(cpp_tokens cpp_tokens_test.cpp USES backend)
gpuexp_test(ptx ptx_test.cpp USES backend)

if(GPUEXP_HAS_CUDA)
  gpuexp_test(other_gpus other_gpus_test.cpp USES backend PRIVATE CUDA::toolkit)
endif()
