// `gpuexp devices`.
#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "compile/binary/listing.h"
#include "compile/nvcc.h"
#include "compile/toolchain.h"
#include "device/cuda/gpus.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

void print_line(std::string_view label, std::string_view text) {
  print(fmt::format("{:<14}{}\n", label, text));
}

void print_gpus() {
  const device::cuda::Gpus gpus = device::cuda::find_gpus();
  if (gpus.count == 0) print_line("no GPU", gpus.why_none);
  for (int gpu = 0; gpu < gpus.count; ++gpu) {
    const DeviceInfo info = device::cuda::describe(gpu);
    print_line(fmt::format("GPU {}", gpu),
               fmt::format("{}, {}, {} SMs, {} L2, {} at {:.0f} GB/s", info.name, info.arch,
                           info.sm_count, format_bytes(info.l2_bytes),
                           format_bytes(info.memory_bytes), info.peak_bytes_per_s / 1e9));
    if (gpu + 1 == gpus.count) print_line("driver", info.driver);
  }
}

template <class Describe>
void print_tool(std::string_view label, const Describe& describe) {
  try {
    print_line(label, describe());
  } catch (const MachineError& error) {
    print_line(label, error.what());
  }
}

}  // namespace

ExitCode list_devices() {
  print_gpus();
  print_tool("cpu", [] {
    return "checks kernels without a GPU, compiled by " + compile::cpu_toolchain()->version();
  });
  print_tool("toolkit", [] {
    const std::string version = compile::cubin_toolchain(DeviceInfo().arch)->version();
    return version + ", at " + compile::find_nvcc()->string();
  });
  print_line(
      "disassembler",
      compile::find_disassembler().value_or("none, so instructions are counted in PTX").string());
  return success;
}

}  // namespace gpuexp::cli
