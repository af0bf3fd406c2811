#include "backend/cuda/toolchain/programs.h"

#include "backend/cuda/toolchain/nvcc.h"
#include "support/files.h"

namespace gpuexp::backend::cuda {
namespace {

std::vector<std::string> program_options() {
  std::vector<std::string> options = toolkit_link_options();
  options.emplace_back("-Xcompiler=-O2");
  for (const fs::path& folder : toolkit_library_directories()) {
    if (!fs::exists(folder / "stubs/libcuda.so")) continue;
    options.insert(options.end(), {"-L" + (folder / "stubs").string(), "-lcuda"});
  }
  return options;
}

struct ProgramToolchain final : Nvcc {
  explicit ProgramToolchain(std::string arch) : Nvcc(std::move(arch), program_options()) {}

  Finished build_once(const Source& source, const fs::path& folder) const override {
    std::vector<std::string> linked(source.linked.size());
    for (std::size_t i = 0; i < linked.size(); ++i) linked[i] = linked_file(source, i);
    return run(source, folder, linked);
  }

  Module read(const Exports& /*exports*/, const fs::path& /*folder*/, std::string_view /*log*/,
              const fs::path& /*home*/) const override {
    return {};
  }
};

}  // namespace

std::unique_ptr<Toolchain> program_toolchain(const std::string& arch) {
  return std::make_unique<ProgramToolchain>(arch);
}

std::vector<std::string> recorder_environment() {
  for (const fs::path& folder : toolkit_library_directories()) {
    for (const char* name : {"libcupti.so", "libcupti.so.13", "libcupti.so.12"}) {
      if (!fs::exists(folder / name)) continue;
      return {"CUDA_INJECTION64_PATH=" + (library_directory() / "recorder.so").string(),
              "GPUEXP_CUPTI=" + (folder / name).string()};
    }
  }
  throw MachineError(
      "recording a program needs CUPTI, but the toolkit of nvcc has no libcupti.so in lib64, lib "
      "or extras/CUPTI/lib64; install its CUPTI package, or put a full CUDA Toolkit's bin first in "
      "PATH");
}

}  // namespace gpuexp::backend::cuda
