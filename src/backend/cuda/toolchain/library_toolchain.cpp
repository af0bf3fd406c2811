// Compiles users' host functions, with their kernels, into a shared library.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "backend/cuda/code/cubin.h"
#include "backend/cuda/toolchain/nvcc.h"
#include "backend/cuda/toolchain/stepwise_build.h"
#include "backend/entries.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

// The linker redirects calls to these functions to wrappers (--wrap). runtime/gpuexp/host.h defines
// the wrappers and says why they are needed.
constexpr std::array wrapped_functions{"cudaMalloc",
                                       "cudaFree",
                                       "cudaMallocHost",
                                       "cudaHostAlloc",
                                       "cudaHostRegister",
                                       "cudaMallocManaged",
                                       "__cudaRegisterManagedVar",
                                       "cudaMemset_ptds",
                                       "cudaMemcpy_ptds",
                                       "cudaStreamCreate",
                                       "cudaStreamCreateWithFlags",
                                       "cudaStreamCreateWithPriority",
                                       "cudaStreamDestroy",
                                       "__cudaLaunchKernel_ptsz",
                                       "cudaLaunchKernel_ptsz",
                                       "cudaLaunchKernelExC_ptsz",
                                       "cudaLaunchCooperativeKernel_ptsz",
                                       "cudaStreamWaitEvent_ptsz",
                                       "cudaStreamSynchronize_ptsz",
                                       "cudaEventSynchronize",
                                       "cudaDeviceSynchronize",
                                       "cudaDeviceReset",
                                       "cudaEventElapsedTime",
                                       "cudaEventElapsedTime_v2",
                                       "cublasCreate_v2",
                                       "cublasSetStream_v2",
                                       "cublasLtMatmul",
                                       "cusparseCreate",
                                       "cusparseSetStream",
                                       "cusolverDnCreate",
                                       "cusolverDnSetStream",
                                       "curandCreateGenerator",
                                       "curandSetStream",
                                       "cufftCreate",
                                       "cufftPlan1d",
                                       "cufftPlan2d",
                                       "cufftPlan3d",
                                       "cufftPlanMany",
                                       "cufftSetStream",
                                       "srand",
                                       "_ZNSt13random_device9_M_getvalEv",
                                       "cudaFreeHost",
                                       "cudaFreeArray",
                                       "cudaDestroyTextureObject",
                                       "cudaDestroySurfaceObject",
                                       "cuMemFree_v2",
                                       "cublasDestroy_v2",
                                       "cublasLtDestroy",
                                       "cufftDestroy",
                                       "curandDestroyGenerator",
                                       "cusparseDestroy",
                                       "cusolverDnDestroy"};

std::vector<std::string> library_options() {
  std::vector<std::string> options{
      "-shared", "-DGPUEXP_HOST_LIBRARY",
      // Hidden visibility keeps two builds of a file from sharing its inline functions' statics.
      "-Xcompiler=-O2,-fvisibility=hidden,-ffunction-sections",
      // The per-thread default stream can be captured, unlike the legacy stream.
      "--default-stream=per-thread",
      // The linker drops code that only `main` calls. An undefined function fails only if called.
      "-Xlinker=--gc-sections,-z,lazy,-z,defs,--warn-unresolved-symbols"};
  for (const char* name : wrapped_functions)
    options.push_back(fmt::format("-Xlinker=--wrap={}", name));
  std::ranges::move(toolkit_link_options(), std::back_inserter(options));
  return options;
}

// The driver's functions are not linked, but are resolved when the library is loaded.
bool is_in_driver(std::string_view name) {
  return name.starts_with("cu") && name.size() > 2 && std::isupper(name[2]) != 0 &&
         !contains(name, '(');
}

std::vector<std::string> undefined_symbols_in(std::string_view log) {
  constexpr std::string_view sign = "undefined reference to `";
  std::vector<std::string> names;
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t at = line.find(sign);
    if (at == std::string_view::npos) continue;
    const std::string name(line.substr(at + sign.size(), line.rfind('\'') - at - sign.size()));
    if (!is_in_driver(name) && !contains(names, name)) names.push_back(name);
  }
  return names;
}

// Records whether the object files define `main`, call a library that launches kernels (cuBLAS), or
// set CUDA state that a launch's arguments do not show (cudaFuncSetAttribute).
void add_symbol_facts(const fs::path& folder, ModuleFacts& facts) {
  constexpr std::array launchers{"cublas",   "cusparse", "cufft",    "curand",
                                 "cusolver", "cudnn",    "cuLaunch", "cudaGraphLaunch"};
  constexpr std::array setters{"cudaFuncSet", "cudaDeviceSet", "cudaStreamSet",
                               "cudaCreate",  "cuFuncSet",     "cuKernelSet",
                               "cuCtxSet",    "cuStreamSet",   "cuTex"};
  for (const fs::path& object : files_in(folder, ".o")) {
    const Elf elf(read_file(object));
    for (const Elf::Symbol& symbol : elf.symbols()) {
      facts.has_main |= symbol.name == "main";
      if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_WEAK) continue;
      const auto starts = [&](const char* prefix) { return symbol.name.starts_with(prefix); };
      facts.calls_libraries |= std::ranges::any_of(launchers, starts);
      facts.has_hidden_state |= std::ranges::any_of(setters, starts);
    }
  }
}

struct LibraryToolchain final : Nvcc {
  explicit LibraryToolchain(std::string arch) : Nvcc(std::move(arch), library_options()) {}

  Finished build_once(const Source& source, const fs::path& folder) const override {
    const auto is_per_thread = [](const std::string& flag) { return flag.ends_with("per-thread"); };
    std::vector<std::string> extra_flags{
        "-Xcompiler=-fPIC",  // This flag comes last, to override a Makefile's -fPIE.
        fmt::format("-DGPUEXP_LEGACY_STREAM={}",
                    std::ranges::none_of(source.flags, is_per_thread))};
    for (std::size_t i = 0; i < source.linked.size(); ++i)
      extra_flags.push_back(linked_file(source, i));
    return run(source, folder, extra_flags);
  }

  std::string epilogue() const override { return "#include \"gpuexp/host.h\"\n"; }

  // The library's host globals are not added to `module.variables`. They may point to memory that
  // the library allocated, so they must not be reset between runs.
  Module read(const Exports& exports, const fs::path& folder, std::string_view log,
              const fs::path& home) const override {
    Module module = read_library(Elf(read_file(folder / module_file)), exports, home);
    module.facts = read_embedded_cubins(folder, log, home);
    module.facts.undefined = undefined_symbols_in(log);
    add_symbol_facts(folder, module.facts);
    read_sites(folder, {home, true}, module.facts);
    return module;
  }

  std::map<std::string, Disassembly> disassemble(const fs::path& home) const override {
    return disassemble_embedded_cubins(home);
  }
};

}  // namespace

std::unique_ptr<Toolchain> library_toolchain(const std::string& arch) {
  return std::make_unique<LibraryToolchain>(arch);
}

}  // namespace gpuexp::backend::cuda
