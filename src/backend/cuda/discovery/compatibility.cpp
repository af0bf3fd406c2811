#include "backend/cuda/discovery/compatibility.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "backend/cuda/discovery/gpus.h"
#include "backend/cuda/toolchain/nvcc.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

// Returns 86 for "sm_86" or "86-real", 12 for "CUDA 12.4", and 0 if there is no number.
int first_number(std::string_view text) {
  const std::string rest(std::ranges::find_if(text, is_digit), text.end());
  return static_cast<int>(std::strtol(rest.c_str(), nullptr, 10));
}

bool compiles_for(const fs::path& nvcc, const std::string& arch) {
  if (first_number(arch) >= 75 && first_number(arch) <= 90) return true;  // Every nvcc can.
  const Finished known = run_command({{nvcc, "--list-gpu-code"}});
  return !known.ok || contains(known.output, arch + '\n');
}

// A cubin runs on later GPUs of its major version, and PTX on all later GPUs. But code compiled for
// less than sm_80 cannot flush the L2 of a GPU whose cache lines have eviction priorities.
bool has_code_for(std::string_view architectures, int gpu) {
  return std::ranges::any_of(split(architectures, ','), [&](std::string_view entry) {
    const int built = first_number(entry);
    if (built == 0) return true;  // such as "native"
    return built <= gpu && (built >= 80) == (gpu >= 80) &&
           (built / 10 == gpu / 10 || !entry.ends_with("-real"));
  });
}

}  // namespace

std::string toolkit_advice(const std::string& arch) {
  const int gpu = first_number(arch);
  if (gpu < 50) return fmt::format("{} is too old for CUDA 12 and later; use sm_50 or newer", arch);
  const char* toolkit = gpu < 75                                 ? "CUDA 12"
                        : gpu == 100 || gpu == 101 || gpu == 120 ? "CUDA 12.8 or newer"
                        : gpu == 103 || gpu == 121               ? "CUDA 12.9 or newer"
                        : gpu == 110                             ? "CUDA 13.0 or newer"
                                                                 : "a toolkit that knows it";
  return fmt::format("{} needs the nvcc of {}; put that first in PATH", arch, toolkit);
}

std::string incompatibility(const DeviceInfo& gpu) {
  const Build build = this_build();
  const auto nvcc = find_nvcc();
  const std::string compiler = nvcc ? version_of_nvcc(*nvcc) : "no nvcc";

  // A driver runs the cubins of any toolkit of the same or an earlier major version.
  const int driver = first_number(gpu.driver);
  const int needed = std::max(first_number(compiler), first_number(build.toolkit));
  std::string remedy;
  if (nvcc && !compiles_for(*nvcc, gpu.arch)) {
    remedy = toolkit_advice(gpu.arch);
  } else if (driver < needed) {
    remedy = fmt::format("install a driver for CUDA {} or newer", needed);
    if (driver >= 12) {
      remedy += fmt::format(", or put the nvcc of CUDA {} first in PATH", driver);
      if (driver < first_number(build.toolkit)) remedy += " and build gpuexp again";
    }
  } else if (!has_code_for(build.architectures, first_number(gpu.arch))) {
    remedy = fmt::format("its own kernels are for {}; build it afresh with CUDAARCHS={}",
                         build.architectures, first_number(gpu.arch));
  } else {
    return {};
  }
  return fmt::format("{} ({}) cannot be used with a driver for {}, {} and gpuexp built with {}: {}",
                     gpu.name, gpu.arch, gpu.driver, compiler, build.toolkit, remedy);
}

}  // namespace gpuexp::backend::cuda
