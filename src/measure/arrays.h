#pragma once

#include <span>

#include "backend/device.h"
#include "task/task.h"

namespace gpuexp::measure {

// An expression cannot be evaluated at some index.
struct BadElement : InputError {
  using InputError::InputError;
};

// Fills device memory from an expression, which may read `buffers`, or from a file. Throws
// BadElement, or InputError if the file has changed or has a value that does not fit.
void fill(backend::Device& device, const expr::View& to, const Contents& contents,
          std::span<const expr::View> buffers);

// Reads element `i` of device memory.
expr::Number read_element(backend::Device& device, const expr::View& view, std::int64_t i);

inline backend::Bytes bytes_of(const expr::View& view) {
  return {static_cast<unsigned char*>(view.data), view.size_bytes()};
}

// An array that owns its device memory.
struct Array {
  // The array is uninitialised, and has the type and size of `like`.
  Array(backend::Device& device, const expr::View& like)
      : memory(device.allocate(like.size_bytes())), view{memory.get(), like.type, like.size} {}

  backend::Memory memory;
  expr::View view;
};

Array copy_of(backend::Device& device, const expr::View& view);

}  // namespace gpuexp::measure
