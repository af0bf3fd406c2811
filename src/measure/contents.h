#pragma once

#include <span>

#include "device/device.h"
#include "plan/point.h"

namespace gpuexp::measure {

// Fills device memory from an expression, which may read `buffers`, or from a file. Throws
// InputError, naming the index, where the expression has a fault.
void fill(device::Device& device, const expr::View& to, const plan::Contents& contents,
          std::span<const expr::View> buffers);

// Element `i` of device memory.
expr::Number read_element(device::Device& device, const expr::View& view, std::int64_t i);

inline device::Bytes bytes_of(const expr::View& view) {
  return {static_cast<unsigned char*>(view.data), view.size_bytes()};
}

// Elements in device memory, with their owner.
struct Array {
  // Uninitialised, with the type and size of `like`.
  Array(device::Device& device, const expr::View& like)
      : memory(device.allocate(like.size_bytes())), view{memory.get(), like.type, like.size} {}

  device::Memory memory;
  expr::View view;
};

Array copy_of(device::Device& device, const expr::View& view);

}  // namespace gpuexp::measure
