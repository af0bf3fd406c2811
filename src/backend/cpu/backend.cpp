#include <unistd.h>

#include "backend/cpu/cpu.h"

namespace gpuexp::backend {
namespace {

class CpuBackend final : public Backend {
  std::string name() const override { return "cpu"; }
  Census find_devices() const override { return {1}; }

  // The CPU device has an H100's launch limits, this machine's memory and two SMs.
  DeviceInfo describe(int /*number*/) const override {
    DeviceInfo info = h100();
    info.backend = info.name = info.arch = name();
    info.traits = {.wants_smoke_sizes = true};
    info.sm_count = 2;
    info.l2_bytes = 1 << 20;
    info.memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    info.peak_bytes_per_s = 0;
    return info;
  }

  std::unique_ptr<Device> open(int /*number*/) const override { return cpu::make_device(); }
  std::unique_ptr<Toolchain> toolchain(CallKind, const DeviceInfo&) const override {
    return cpu::make_toolchain();
  }

  Inventory inventory() const override {
    return {{name(), or_why_not([] {
               return "checks kernels without a GPU, compiled by " +
                      cpu::make_toolchain()->version();
             })}};
  }
};

}  // namespace

const Backend& cpu_backend() {
  static const CpuBackend backend;
  return backend;
}

}  // namespace gpuexp::backend
