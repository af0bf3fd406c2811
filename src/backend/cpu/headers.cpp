#include "backend/cpu/headers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/cpp_tokens.h"
#include "support/text.h"

namespace gpuexp::backend::cpu {
namespace {

struct GpuFeature {
  std::string_view header;  // the start of the header's name
  std::string_view what;
  std::string_view names;  // its namespaces, and the names often used after `using namespace`
};

constexpr std::array<GpuFeature, 12> gpu_features{{
    {"cub/", "CUB",
     "cub BlockReduce BlockScan BlockLoad BlockStore BlockRadixSort WarpReduce WarpScan "
     "DeviceReduce DeviceScan DeviceSelect DeviceRadixSort DeviceHistogram CachingDeviceAllocator"},
    {"thrust/", "Thrust", "thrust device_vector host_vector device_ptr"},
    {"cuda/", "libcu++", "cuda"},
    {"cooperative_groups", "cooperative groups other than a block and its tiles",
     "this_grid grid_group this_multi_grid multi_grid_group this_cluster cluster_group "
     "coalesced_threads coalesced_group labeled_partition binary_partition block_tile_memory "
     "invoke_one invoke_one_broadcast reduce_store_async reduce_update_async inclusive_scan_update "
     "exclusive_scan_update"},
    {"cooperative_groups", "asynchronous copies", "memcpy_async wait_prior"},
    {"mma.h", "tensor cores", "nvcuda wmma fill_fragment load_matrix_sync mma_sync"},
    {"cuda_pipeline", "asynchronous copies",
     "__pipeline_memcpy_async __pipeline_commit __pipeline_wait_prior"},
    {"curand_kernel.h", "cuRAND",
     "curand curand_init curand_uniform curand_uniform_double curand_normal curand_normal_double "
     "curandState curandState_t curandStatePhilox4_32_10_t"},
    // Every file has the remaining features without an #include.
    {"cpu/prelude.h", "textures and surfaces",
     "tex1D tex2D tex3D tex1Dfetch tex2DLayered surf1Dread surf1Dwrite surf2Dread surf2Dwrite"},
    {"cpu/prelude.h", "address spaces",
     "__cvta_generic_to_shared __cvta_generic_to_global __cvta_shared_to_generic __isShared "
     "__isGlobal"},
    {"cpu/prelude.h", "SIMD intrinsics",
     "__vadd2 __vadd4 __vsub2 __vsub4 __vaddus4 __vsubus4 __vabsdiffu4 __vavgu4 __vcmpeq4 "
     "__vcmpne4 __vcmpgtu4 __vcmpltu4 __vmaxu4 __vminu4 __vmaxs4 __vmins4 __vsadu4"},
    {"cpu/prelude.h", "a function that only CUDA has",
     "erfinv erfinvf erfcinv erfcinvf erfcx erfcxf normcdfinv normcdfinvf __fns"},
}};

// A user's file is compiled as device code, but the toolkit's headers as host code.
constexpr auto as_host_code = R"(#pragma push_macro("__CUDACC__")
#pragma push_macro("__CUDA_ARCH__")
#undef __CUDACC__
#undef __CUDA_ARCH__
#include_next <{}>
#pragma pop_macro("__CUDACC__")
#pragma pop_macro("__CUDA_ARCH__")
)";

}  // namespace

std::optional<std::string> stand_in_for(std::string_view header,
                                        const std::optional<std::filesystem::path>& toolkit) {
  if (header.starts_with('/') || contains(header, "..")) return std::nullopt;
  if (header.starts_with("cooperative_groups")) return "#include <cpu/groups.h>\n";
  const auto provides = [&](const GpuFeature& each) { return header.starts_with(each.header); };
  if (std::ranges::any_of(gpu_features, provides)) return "";
  // The prelude has what kernels take from these headers, and the toolkit's would clash with it.
  if (is_any(header, {"device_launch_parameters.h", "device_functions.h",
                      "device_atomic_functions.h", "math_functions.h"}))
    return "";
  if (toolkit && is_regular_file(*toolkit / header)) return fmt::format(as_host_code, header);
  // Only host code needs more from these headers than the prelude has, and it is not compiled.
  if (is_any(header, {"cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "cuda_profiler_api.h",
                      "vector_types.h", "vector_functions.h", "cublas_v2.h"}))
    return "";
  return std::nullopt;
}

void add_gpu_names(std::string_view header, GpuNames& names) {
  for (const GpuFeature& feature : gpu_features) {
    if (!header.starts_with(feature.header)) continue;
    for (const std::string_view name : split(feature.names, ' ')) names.emplace(name, feature.what);
  }
}

}  // namespace gpuexp::backend::cpu
