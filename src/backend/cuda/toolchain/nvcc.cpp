#include "backend/cuda/toolchain/nvcc.h"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>

#include "backend/cuda/code/cubin.h"
#include "backend/cuda/discovery/compatibility.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

// Replaces the options that silence nvcc's or the host compiler's warnings with a harmless define.
// Warnings are never shown, but a warning reveals that a source overrides an experiment's define.
std::string with_warnings(const std::string& flag) {
  if (flag == "-w" || flag == "--disable-warnings") return "-DGPUEXP";
  std::string listed =
      replace_all(replace_all(flag + ',', "=-w,", "=-DGPUEXP,"), ",-w,", ",-DGPUEXP,");
  listed.pop_back();
  return listed;
}

// Returns true if `target`, such as "90a" or "120f", enables features specific to this GPU. An `a`
// target fits one architecture, and an `f` target also fits later GPUs of its major version.
bool is_specific_to(int gpu, std::string_view target) {
  const int number = parse_count(target.substr(0, target.size() - 1)).value_or(0);
  return target.ends_with('a') ? number == gpu
                               : target.ends_with('f') && number / 10 == gpu / 10 && number <= gpu;
}

// Flags pasted from a Makefile name other GPUs too, but a module is built only for the GPU in use.
// The flags can only select a specific target of that GPU, such as sm_90a.
std::vector<std::string> flags_for(const std::string& device_arch,
                                   const std::vector<std::string>& flags) {
  constexpr std::array options{"-arch", "--gpu-architecture", "-gencode", "--generate-code",
                               "-code", "--gpu-code"};
  const std::string plain = device_arch.substr(device_arch.find('_') + 1);
  const int gpu = static_cast<int>(std::strtol(plain.c_str(), nullptr, 10));
  std::string specific;
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string_view option = split(flags[i], '=').front();
    if (!contains(options, option)) {
      kept.push_back(with_warnings(flags[i]));
      continue;
    }
    if (option == flags[i] && i + 1 < flags.size()) ++i;  // the option's value is the next word
    for (const std::string_view part : split(flags[i], '_')) {
      const std::string target(part.substr(0, part.find_first_not_of("0123456789af")));
      if (!is_specific_to(gpu, target) || specific.ends_with('a')) continue;
      specific = target.ends_with('a') ? target : std::max(specific, target);
    }
  }
  kept.push_back(
      fmt::format("-gencode=arch=compute_{0},code=sm_{0}", specific.empty() ? plain : specific));
  return kept;
}

bool asks_for_relocatable(const std::vector<std::string>& flags) {
  return std::ranges::any_of(flags, [](const std::string& flag) {
    return (flag.starts_with("-rdc") || flag.starts_with("--relocatable-device-code")) &&
           !flag.ends_with("false");
  });
}

// Returns true if the log shows that a kernel launches a kernel, or uses another source's symbol.
bool needs_relocatable(const Source& source, const Finished& done) {
  const auto says = [&](const char* words) { return contains(done.output, words); };
  return says("requires separate compilation") ||
         (!source.linked.empty() &&
          (says("Unresolved extern") || says("treated as a static definition")));
}

struct CubinToolchain final : Nvcc {
  explicit CubinToolchain(std::string arch) : Nvcc(std::move(arch), {"-cubin", "-DGPUEXP_CUBIN"}) {}

  Finished build_once(const Source& source, const fs::path& folder) const override {
    // Only relocatable code can reach into another source.
    std::vector<std::string> extra_flags;
    if (asks_for_relocatable(source.flags)) extra_flags.emplace_back("-dlink");
    for (std::size_t i = 0; i < source.linked.size() && !extra_flags.empty(); ++i) {
      if (source.linked[i].extension() == ".cu" || is_compiled(source.linked[i]))
        extra_flags.push_back(linked_file(source, i));
    }
    Finished done = run(source, folder, extra_flags);
    if (!done.ok || finds_every_kernel(folder)) return done;
    extra_flags.emplace_back("-DGPUEXP_BY_ADDRESS");
    return run(source, folder, extra_flags);
  }

  Module read(const Exports& exports, const fs::path& folder, std::string_view log,
              const fs::path& home) const override {
    Module module = read_cubin(exports, folder, log, home);
    read_sites(folder, {home, false}, module.facts);
    return module;
  }

  std::map<std::string, Disassembly> disassemble(const fs::path& home) const override {
    return disassemble_cubin(home);
  }
};

}  // namespace

Nvcc::Nvcc(std::string arch, std::vector<std::string> options)
    : arch_(std::move(arch)), options_(std::move(options)) {
  const auto found = find_nvcc();
  if (!found)
    throw MachineError(
        "nvcc is not in PATH or /usr/local/cuda/bin; install the CUDA Toolkit, or add its bin "
        "folder, as in `export PATH=/opt/cuda/bin:$PATH`, or on a cluster, `module load cuda`");
  program_ = *found;
  version_ = version_of_nvcc(program_);
}

// The host compiler is left out, because its headers are among a module's inputs.
std::string Nvcc::identity() const {
  std::vector<std::string> parts = options_;
  parts.insert(parts.end(), {version_, arch_});
  for (const char* name :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"}) {
    parts.push_back(environment(name));
  }
  return join(parts, "\n");
}

Finished Nvcc::build(const Source& source, const fs::path& folder) const {
  Finished done = build_once(source, folder);
  if (source.has_host_objects || asks_for_relocatable(source.flags) ||
      !needs_relocatable(source, done))
    return done;
  Source relocatable = source;
  relocatable.flags.emplace_back("-rdc=true");
  return build_once(relocatable, folder);
}

Finished Nvcc::run(const Source& source, const fs::path& folder,
                   const std::vector<std::string>& extra_flags) const {
  // The host preprocessor lists the inputs, since nvcc's own -MD would preprocess once more.
  std::vector<std::string> words{program_, wrapper_file,     "-o",         module_file,
                                 "--keep", "-Xcompiler=-MD", "-Xptxas=-v", "-Xnvlink=-v"};
  // nvcc passes its arguments to a shell, so include folders are given as links with plain names.
  auto includes = source.include_directories;
  includes.insert(includes.end(), source.torch_headers.begin(), source.torch_headers.end());
  includes.push_back(data_directory() / "runtime");
  for (std::size_t i = 0; i < includes.size(); ++i) {
    const fs::path link = folder / fmt::format("include-{}", i);
    if (!fs::is_symlink(link)) fs::create_directory_symlink(includes[i], link);
    words.push_back(fmt::format("-Iinclude-{}", i));
  }
  for (const auto& part : {options_, flags_for(arch_, source.flags), extra_flags})
    words.insert(words.end(), part.begin(), part.end());
  const Command nvcc{words, folder, compiler_environment()};
  Finished done = source.pass               ? stepwise_.build(nvcc, *source.pass)
                  : source.has_host_objects ? rebuild_device_code(nvcc)
                                            : run_command(nvcc);
  if (!done.ok && contains(done.output, "Unsupported gpu architecture")) {
    throw MachineError(
        fmt::format("{} says: {}\n{}", version_, trim(done.output), toolkit_advice(arch_)));
  }
  fs::remove(folder / inputs_file);
  std::string inputs;
  for (const fs::path& pass : files_in(folder, ".d")) inputs += read_file(pass);
  for (std::size_t i = 0; i < source.linked.size(); ++i) inputs += linked_file(source, i) + '\n';
  write_file(folder / inputs_file, inputs);
  for (std::size_t i = 0; i < includes.size(); ++i) {
    done.output =
        replace_all(done.output, fmt::format("include-{}/", i), includes[i].string() + '/');
  }
  return done;
}

std::optional<fs::path> find_nvcc() {
  // pip and conda install their toolkits under the same prefix as gpuexp.
  const fs::path prefix = program_directory().parent_path();
  std::vector<fs::path> folders{environment("CUDA_HOME") + "/bin", prefix / "bin"};
  glob_t found{};
  glob((prefix / "lib/python3*/*-packages/nvidia/cu*/bin").c_str(), 0, nullptr, &found);
  folders.insert(folders.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  folders.emplace_back("/usr/local/cuda/bin");
  return find_program("nvcc", folders);
}

std::string version_of_nvcc(const fs::path& nvcc) {
  const Finished asked = run_command({{nvcc, "--version"}});
  const std::size_t at = asked.output.find(", V");
  if (!asked.ok || at == std::string::npos) {
    throw MachineError(
        fmt::format("`{} --version` fails; put a working CUDA Toolkit's bin first in PATH\n{}",
                    nvcc.string(), trim(asked.output)));
  }
  return fmt::format("nvcc {}", split(std::string_view(asked.output).substr(at + 3), '\n').front());
}

std::vector<fs::path> toolkit_library_directories() {
  std::vector<fs::path> found;
  if (const auto nvcc = find_nvcc()) {
    const fs::path root = fs::canonical(*nvcc).parent_path().parent_path();
    for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) {
      if (fs::exists(root / folder)) found.push_back(root / folder);
    }
  }
  return found;
}

std::vector<std::string> toolkit_link_options() {
  std::vector<std::string> options{"-Xlinker=--as-needed"};
  for (const fs::path& folder : toolkit_library_directories()) {
    options.push_back("-L" + folder.string());
    options.push_back("-Xlinker=-rpath," + folder.string());
    for (const char* name : {"cublas", "cublasLt", "cusparse", "cufft", "curand", "cusolver"}) {
      // pip's toolkit has only the names with a version, such as libcublas.so.13.
      std::string shortest;
      for (const fs::path& file : fs::directory_iterator(folder)) {
        const std::string own = file.filename();
        if (own.starts_with(fmt::format("lib{}.so", name)) &&
            (shortest.empty() || own.size() < shortest.size()))
          shortest = own;
      }
      if (!shortest.empty()) options.push_back("-l:" + shortest);
    }
  }
  return options;
}

std::unique_ptr<Toolchain> cubin_toolchain(const std::string& arch) {
  return std::make_unique<CubinToolchain>(arch);
}

}  // namespace gpuexp::backend::cuda
