#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "backend/toolchain.h"

namespace gpuexp::backend::cuda {

// In PATH, or where the toolkit is usually installed, by NVIDIA, conda or pip.
std::optional<std::filesystem::path> find_nvcc();

// Like "nvcc 13.0.88". Throws MachineError.
std::string version_of_nvcc(const std::filesystem::path& nvcc);

// The folders that hold the libraries of that nvcc's toolkit.
std::vector<std::filesystem::path> toolkit_library_directories();

// Links those of cuBLAS and its kin that are used.
std::vector<std::string> toolkit_link_options();

// What the toolchains share. Throws MachineError if nvcc is missing.
class Nvcc : public Toolchain {
 public:
  Nvcc(std::string arch, std::vector<std::string> options);

  std::string version() const override { return version_; }
  std::string identity() const override;
  // As relocatable code only if the source asks or needs that, since such code can be slower.
  Finished build(const Source& source, const fs::path& folder) const override;

 protected:
  virtual Finished build_once(const Source& source, const fs::path& folder) const = 0;
  // `more` comes after the source's flags.
  Finished run(const Source& source, const fs::path& folder,
               const std::vector<std::string>& more) const;

 private:
  std::string arch_;
  std::vector<std::string> options_;
  std::string program_;
  std::string version_;
};

std::unique_ptr<Toolchain> cubin_toolchain(const std::string& arch);    // for kernels
std::unique_ptr<Toolchain> library_toolchain(const std::string& arch);  // for other functions

}  // namespace gpuexp::backend::cuda
