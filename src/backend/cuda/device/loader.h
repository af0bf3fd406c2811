#pragma once

#include <map>
#include <string>

#include "backend/cuda/device/runtime.h"

namespace gpuexp::backend::cuda {

// Loads users' modules, and finds the kernels, functions and variables in them.
class Loader {
 public:
  explicit Loader(DeviceInfo info) : info_(std::move(info)) {}

  std::unique_ptr<LoadedCall> load(const Call& call, std::span<void* const> buffers);
  void* address_of(const Variable& variable);

 private:
  CUmodule module_of(const Location& location);

  DeviceInfo info_;
  std::map<std::string, CUmodule> modules_;  // kept until the process ends
};

}  // namespace gpuexp::backend::cuda
