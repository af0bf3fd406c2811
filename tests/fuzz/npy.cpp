// Reads a .npy header, and requires what it describes to be possible.
#include <cstdlib>

#include "plan/data_file.h"
#include "target.h"

using namespace gpuexp;

void read_input(std::string_view bytes) {
  const plan::NpyHeader header = plan::parse_npy_header(bytes);
  if (header.offset_bytes > std::ssize(bytes) || header.elements < 0 ||
      header.elements > INT64_MAX / size_of(header.type)) {
    std::abort();
  }
}
