#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "backend/cuda/toolchain/stepwise_build.h"
#include "backend/toolchain.h"

namespace gpuexp::backend::cuda {

// Looks in PATH, and then where NVIDIA, conda or pip usually install the toolkit.
std::optional<std::filesystem::path> find_nvcc();

// Returns text such as "nvcc 13.0.88". Throws MachineError.
std::string version_of_nvcc(const std::filesystem::path& nvcc);

// Returns the library folders of the toolkit that `find_nvcc` finds.
std::vector<std::filesystem::path> toolkit_library_directories();

// Returns options that link the toolkit's math libraries, such as cuBLAS, if they are called.
std::vector<std::string> toolkit_link_options();

// The base of the toolchains that run nvcc. The constructor throws MachineError if nvcc is missing.
class Nvcc : public Toolchain {
 public:
  Nvcc(std::string arch, std::vector<std::string> options);

  std::string version() const override { return version_; }
  std::string identity() const override;
  // Relocatable code can be slower, so it is built only if the flags ask or the source needs it.
  Finished build(const Source& source, const fs::path& folder) const override;

 protected:
  virtual Finished build_once(const Source& source, const fs::path& folder) const = 0;
  // Runs nvcc, with `extra_flags` after the source's flags.
  Finished run(const Source& source, const fs::path& folder,
               const std::vector<std::string>& extra_flags) const;

 private:
  std::string arch_;
  std::vector<std::string> options_;
  std::string program_;
  std::string version_;
  mutable StepwiseBuilder stepwise_;
};

std::unique_ptr<Toolchain> cubin_toolchain(const std::string& arch);    // for kernels
std::unique_ptr<Toolchain> library_toolchain(const std::string& arch);  // for host functions

}  // namespace gpuexp::backend::cuda
