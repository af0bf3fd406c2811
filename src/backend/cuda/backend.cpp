#include "backend/backend.h"

#include <fmt/core.h>

#include "backend/cuda/code/listing.h"
#include "backend/cuda/discovery/compatibility.h"
#include "backend/cuda/discovery/gpus.h"
#include "backend/cuda/toolchain/nvcc.h"
#include "backend/cuda/toolchain/programs.h"
#include "support/text.h"

namespace gpuexp::backend {
namespace {

std::string peaks_of(const DeviceInfo& gpu) {
  std::vector<std::string> peaks;
  peaks.reserve(gpu.flops_per_sm_clock.size());
  for (const auto& [unit, flops] : gpu.flops_per_sm_clock) {
    peaks.push_back(fmt::format("{} {:.1f}", unit, gpu.clock_mhz * flops * gpu.sm_count / 1e6));
  }
  return fmt::format("at {:.0f} MHz: {}", gpu.clock_mhz, join(peaks, ", "));
}

Backend::Inventory list_gpus() {
  const Census gpus = cuda::find_gpus();
  if (gpus.count == 0) return {{"no GPU", gpus.why_none}};
  Backend::Inventory lines;
  for (int gpu = 0; gpu < gpus.count; ++gpu) {
    const DeviceInfo info = cuda::describe(gpu);
    std::string text = fmt::format("{}, {}, {} SMs, {} L2, {}", info.name, info.arch, info.sm_count,
                                   format_bytes(info.l2_bytes), format_bytes(info.memory_bytes));
    if (info.peak_bytes_per_s > 0)
      text += fmt::format(" at {:.0f} GB/s", info.peak_bytes_per_s / 1e9);
    lines.emplace_back(fmt::format("GPU {}", gpu), text);
    if (!info.flops_per_sm_clock.empty()) lines.emplace_back("peak TFLOP/s", peaks_of(info));
    const std::string problem = or_why_not([&] { return cuda::incompatibility(info); });
    if (!problem.empty()) lines.emplace_back("unusable", problem);
    if (gpu + 1 == gpus.count) lines.emplace_back("driver", info.driver);
  }
  return lines;
}

class CudaBackend final : public Backend {
  std::string name() const override { return "cuda"; }
  Census find_devices() const override { return cuda::find_gpus(); }
  DeviceInfo describe(int number) const override {
    DeviceInfo gpu = cuda::describe(number);
    if (const std::string problem = cuda::incompatibility(gpu); !problem.empty())
      throw MachineError(problem);
    return gpu;
  }
  std::unique_ptr<Device> open(int number) const override { return cuda::open(number); }

  std::unique_ptr<Toolchain> toolchain(CallKind kind, const DeviceInfo& device) const override {
    return kind == CallKind::kernel ? cuda::cubin_toolchain(device.arch)
                                    : cuda::library_toolchain(device.arch);
  }

  std::unique_ptr<Toolchain> program_toolchain(const DeviceInfo& device) const override {
    return cuda::program_toolchain(device.arch);
  }
  std::vector<std::string> recorder_environment() const override {
    return cuda::recorder_environment();
  }

  Inventory inventory() const override {
    Inventory lines;
    try {
      lines = list_gpus();
    } catch (const MachineError& error) {
      lines = {{"no GPU", error.what()}};
    }
    lines.emplace_back("toolkit", or_why_not([] {
                         const std::string version = cuda::cubin_toolchain("")->version();
                         return version + ", at " + cuda::find_nvcc()->string();
                       }));
    lines.emplace_back("disassembler", cuda::find_disassembler().value_or(
                                           "none, so instructions are counted in PTX"));
    return lines;
  }
};

}  // namespace

const Backend& cuda_backend() {
  static const CudaBackend backend;
  return backend;
}

}  // namespace gpuexp::backend
