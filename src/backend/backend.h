// One kind of device, with the compiler for it. Only this folder knows which kinds there are.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "backend/device.h"
#include "backend/toolchain.h"

namespace gpuexp::backend {

struct Census {
  int count = 0;
  std::string why_none;
};

// Any function may throw MachineError.
class Backend {
 public:
  virtual ~Backend() = default;

  // Returns the name that `--device` and DeviceInfo::backend use.
  virtual std::string name() const = 0;

  virtual Census find_devices() const = 0;
  virtual DeviceInfo describe(int number) const = 0;

  // A process opens at most one device.
  virtual std::unique_ptr<Device> open(int number) const = 0;

  // This needs no device. Calls whose toolchains have one identity may share a module.
  virtual std::unique_ptr<Toolchain> toolchain(CallKind kind, const DeviceInfo& device) const = 0;

  // These methods serve `gpuexp init`: the toolchain for a whole program, and the environment that
  // records it.
  virtual std::unique_ptr<Toolchain> program_toolchain(const DeviceInfo& /*device*/) const {
    return nullptr;
  }
  virtual std::vector<std::string> recorder_environment() const { return {}; }

  // Lists the backend's devices and tools, as the labelled lines of `gpuexp devices`.
  using Inventory = std::vector<std::pair<std::string, std::string>>;
  virtual Inventory inventory() const = 0;
};

const Backend& cuda_backend();
const Backend& cpu_backend();

// Returns the backends in the order in which `--device auto` tries them.
std::span<const Backend* const> backends();
const Backend& backend_of(const DeviceInfo& device);

// Returns what `describe` gives, or the message of its MachineError.
std::string or_why_not(const auto& describe) {
  try {
    return describe();
  } catch (const MachineError& error) {
    return error.what();
  }
}

}  // namespace gpuexp::backend
