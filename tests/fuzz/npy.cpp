// Reads the start of a data file, and requires what a header describes to be possible.
#include <cstdlib>

#include "plan/data_files/array_headers.h"
#include "plan/data_files/other_formats.h"
#include "target.h"

using namespace gpuexp;

void read_input(std::string_view bytes) {
  const bool has_tensors = plan::is_safetensors(bytes);
  if (!has_tensors && !plan::is_npy(bytes)) return plan::refuse_other_formats(bytes, ".pt", false);
  const ArrayLayout layout =
      has_tensors ? plan::parse_safetensors_header(bytes, bytes.size() % 2 == 0 ? "" : "x")
                  : plan::parse_npy_header(bytes);
  std::int64_t shape_bytes = size_of(layout.type.value());
  for (const std::int64_t extent : layout.shape) shape_bytes *= extent;
  if (layout.offset_bytes < 8 || (!has_tensors && layout.offset_bytes > std::ssize(bytes)) ||
      layout.size_bytes < 0 || layout.size_bytes > INT64_MAX - layout.offset_bytes ||
      layout.size_bytes % size_of(layout.type.value()) != 0 || shape_bytes != layout.size_bytes) {
    std::abort();
  }
}
