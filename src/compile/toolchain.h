#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "plan/point.h"
#include "support/process.h"

namespace gpuexp::compile {

// The files in a toolchain's working folder.
inline constexpr auto wrapper_file = "wrapper.cu";  // given
inline constexpr auto module_file = "module";       // made: a cubin or a shared library
inline constexpr auto inputs_file = "inputs.d";     // made: the files read, as `-MD` lists them

// One way to turn a wrapper into a module.
class Toolchain {
 public:
  virtual ~Toolchain() = default;

  // For people: "nvcc 13.0.88".
  virtual std::string version() const = 0;

  // Everything besides the source that decides what `build` makes, for the cache's key.
  virtual std::string identity() const = 0;

  // `source` gives the flags and include directories; its file and defines are in the wrapper.
  // Several builds may run at once. The output is the compiler's.
  virtual Finished build(const plan::Source& source, const std::filesystem::path& folder) const = 0;
};

// These throw MachineError if the compiler is missing.
std::unique_ptr<Toolchain> cubin_toolchain(const std::string& arch);    // kernels, for a GPU
std::unique_ptr<Toolchain> library_toolchain(const std::string& arch);  // host and cpu functions
std::unique_ptr<Toolchain> cpu_toolchain();                             // all, for the CPU device

}  // namespace gpuexp::compile
