// Lists compiled kernels as text that is easy to read and to diff.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuexp::backend::cuda {

struct Listing {
  std::string read_from;  // "SASS" or "PTX"
  // The key is the mangled name. A line is an indented instruction or a label ("L0:", numbered
  // within the kernel). The functions that a kernel calls follow it. Addresses, encodings,
  // declarations and the padding after the end are left out.
  std::map<std::string, std::vector<std::string>> kernels;
};

// Looks for nvdisasm and then cuobjdump, each in PATH and then beside nvcc.
std::optional<std::filesystem::path> find_disassembler();

// Lists the cubin's SASS if a disassembler is found and can read it, and otherwise the PTX.
Listing read_listing(const std::filesystem::path& cubin, const std::filesystem::path& ptx);

Listing read_sass(std::string_view text);  // reads the output of either disassembler
Listing read_ptx(std::string_view text);

}  // namespace gpuexp::backend::cuda
