#pragma once

#include <list>
#include <vector>

#include "backend/cuda/device/runtime.h"

namespace gpuexp::backend::cuda {

// A call's arguments, with its tensor maps and textures made, and its tables in device memory.
//
// A host function may read a table itself, or hand it to a kernel. So its tables are in host memory
// that both can read, and once it has been captured, its kernels get the quicker copies.
class DeviceArguments : public Arguments {
 public:
  // If the buffers are null, no tensor map, texture or table is made. Throws Unsupported if the
  // driver refuses something.
  DeviceArguments(const Call& call, std::span<void* const> buffers);

  // Call these before and after each call of a host function, which may swap a table's pointers.
  void reset_tables();
  void hand_tables_to(std::span<const cudaGraphNode_t> nodes) const;
  bool has_tables() const { return !tables_.empty(); }

 private:
  struct PlacedTable {
    Bytes original;
    Memory on_device;
    Memory on_host{nullptr, nullptr};
  };
  struct OwnedTexture {
    explicit OwnedTexture(cudaTextureObject_t made) : handle(made) {}
    OwnedTexture(const OwnedTexture&) = delete;
    OwnedTexture& operator=(const OwnedTexture&) = delete;
    ~OwnedTexture() { cudaDestroyTextureObject(handle); }
    cudaTextureObject_t handle;
  };

  std::vector<PlacedTable> tables_;
  std::list<OwnedTexture> textures_;
};

}  // namespace gpuexp::backend::cuda
