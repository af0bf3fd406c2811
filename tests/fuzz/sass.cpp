// Reads a disassembler's output, and counts the instructions of each kernel.
#include "backend/cuda/code/instructions.h"
#include "backend/cuda/code/listing.h"
#include "target.h"

using namespace gpuexp::backend::cuda;

void read_input(std::string_view bytes) {
  for (const auto& [name, lines] : read_sass(bytes).kernels) {
    for (const std::string& line : lines)
      require(line.starts_with("  ") || (line.starts_with('L') && line.ends_with(':')));
    count_instructions(lines, "SASS");
  }
}
