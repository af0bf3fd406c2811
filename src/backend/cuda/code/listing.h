// Compiled kernels as text that reads and compares well.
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
  // By mangled name. A line is an indented instruction or a label ("L0:", counted within the
  // kernel). The functions that a kernel calls follow it. Addresses, encodings, declarations and
  // the padding after the end are left out.
  std::map<std::string, std::vector<std::string>> kernels;
};

// nvdisasm or else cuobjdump: in PATH, then beside nvcc.
std::optional<std::filesystem::path> find_disassembler();

// The cubin's SASS if a disassembler is found and can read it, else the PTX that it was made from.
Listing read_listing(const std::filesystem::path& cubin, const std::filesystem::path& ptx);

Listing read_sass(std::string_view text);  // as either disassembler prints it
Listing read_ptx(std::string_view text);

}  // namespace gpuexp::backend::cuda
