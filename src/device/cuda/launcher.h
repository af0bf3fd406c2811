#pragma once

#include <map>
#include <set>
#include <string>

#include "device/cuda/runtime.h"

namespace gpuexp::device::cuda {

// Loads users' modules, and starts what is in them.
class Launcher {
 public:
  explicit Launcher(DeviceInfo info) : info_(std::move(info)) {}

  // Loads the call's kernel and gives it the shared memory that it asks for; must precede
  // `enqueue`. Throws Unsupported, with the limit, for a launch that is too large.
  void prepare(const Invocation& call);

  // Works while the stream is being captured too.
  void enqueue(const Invocation& call);

  // Frees what host functions have freed, once no graph can be using it.
  void release_freed_memory();

  Occupancy occupancy(const Invocation& call);
  void* address_of(const compile::Variable& variable);

 private:
  cudaLibrary_t library_of(const compile::Location& location);
  const void* kernel_of(const Invocation& call);

  DeviceInfo info_;
  std::map<std::string, Library> libraries_;
  std::set<std::string> host_libraries_;  // that have been called
};

}  // namespace gpuexp::device::cuda
