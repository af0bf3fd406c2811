// Preprocesses the wrapper with the host compiler, rewrites what is not C++, and compiles that.

#include "backend/cpu/cpu.h"

#include <fmt/core.h>

#include "backend/cpu/headers.h"
#include "backend/cpu/rewrite.h"
#include "backend/cuda/toolchain/nvcc.h"
#include "backend/entries.h"
#include "support/error.h"
#include "support/files.h"
#include "support/signature.h"
#include "support/text.h"

namespace gpuexp::backend::cpu {
namespace {

using Argv = std::vector<std::string>;

constexpr auto stand_ins_folder = "gpuexp-stand-ins";
constexpr auto preprocessed_file = "wrapper.ii";

Argv operator+(Argv a, const Argv& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

std::optional<fs::path> find_toolkit_headers() {
  const auto nvcc = cuda::find_nvcc();
  if (!nvcc) return std::nullopt;
  const fs::path root = fs::canonical(*nvcc).parent_path().parent_path();
  for (const char* folder :
       {"include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"}) {
    if (fs::exists(root / folder / "cuda_runtime.h")) return root / folder;
  }
  return std::nullopt;
}

// Returns the few of nvcc's options that change what the source means, as the host compiler spells
// them.
Argv host_flags(const Argv& flags) {
  static const std::map<std::string, std::string, std::less<>> spellings{
      {"-std", "-std="}, {"--std", "-std="},       {"-D", "-D"},
      {"-U", "-U"},      {"--define-macro", "-D"}, {"--undefine-macro", "-U"}};
  Argv kept{"-std=c++17"};
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    const std::size_t equals = flag.find('=');
    if (const auto found = spellings.find(flag.substr(0, equals)); found != spellings.end()) {
      if (equals != std::string::npos) {
        kept.push_back(found->second + flag.substr(equals + 1));
      } else if (++i < flags.size()) {
        kept.push_back(found->second + flags[i]);
      }
    } else if (flag.starts_with("-D") || flag.starts_with("-U")) {
      kept.push_back(flag);
    }
  }
  return kept;
}

class CpuToolchain final : public Toolchain {
 public:
  explicit CpuToolchain(fs::path compiler)
      : compiler_(std::move(compiler)),
        version_("g++ " +
                 std::string(trim(run_command({{compiler_, "-dumpfullversion"}}).output))) {}

  std::string version() const override { return version_; }

  std::string identity() const override {
    return join({"cpu", compiler_, version_, toolkit_.value_or(""), environment("CPATH"),
                 environment("CPLUS_INCLUDE_PATH")},
                "\n");
  }

  // The other sources, and then the compiled files, are added only if something is undefined, since
  // they may hold code that only a GPU can take.
  Finished build(const Source& source, const fs::path& folder) const override {
    const auto lacks_definitions = [](const Finished& done) {
      return contains(done.output, "undefined reference");
    };
    Finished done = build_wrapper(source, folder, {});
    if (!lacks_definitions(done) || source.linked.empty()) return done;
    const Argv compiled = include_other_sources(source, folder);
    if (compiled.size() < source.linked.size()) done = build_wrapper(source, folder, {});
    return lacks_definitions(done) && !compiled.empty() ? build_wrapper(source, folder, compiled)
                                                        : done;
  }

  Module read(const Exports& exports, const fs::path& folder, std::string_view /*log*/,
              const fs::path& home) const override {
    const Elf elf(read_file(folder / module_file));
    Module module = read_library(elf, exports, home);
    for (const Elf::Symbol& symbol : elf.symbols()) {
      if (!is_users_variable(elf, symbol)) continue;
      if (elf.bytes_of(symbol).empty()) module.unset.push_back(demangle(symbol.name));
      module.variables.push_back(
          {.location = {.module = home, .offset = static_cast<std::int64_t>(symbol.st_value)},
           .name = demangle(symbol.name),
           .size_bytes = static_cast<std::int64_t>(symbol.st_size)});
    }
    return module;
  }

 private:
  Finished build_wrapper(const Source& source, const fs::path& folder, const Argv& compiled) const {
    const Argv flags = host_flags(source.flags);
    const Argv preprocess = flags + preprocessor_flags(source);
    GpuNames gpu_names = write_stand_ins(preprocess, folder);

    Argv search{"-isystem", stand_ins_folder};
    if (toolkit_) search = search + Argv{"-DGPUEXP_HAS_TOOLKIT", "-idirafter", *toolkit_};
    const Finished first =
        run(preprocess + search + Argv{"-E", "-MD", "-MF", inputs_file, "-o", preprocessed_file},
            folder);
    if (!first.ok) return with_advice(first);

    write_file(folder / preprocessed_file,
               rewrite_for_cpu(read_file(folder / preprocessed_file), std::move(gpu_names)));
    write_file(folder / inputs_file, read_file(folder / inputs_file) + join(compiled, "\n"));
    const Finished second = run(flags + library_flags(compiled), folder);
    return {second.ok, first.output + second.output, second.status};
  }

  // The prelude defines things, so it cannot be in two objects, and the wrapper includes the other
  // sources. Returns the files that are already compiled.
  static Argv include_other_sources(const Source& source, const fs::path& folder) {
    std::string wrapper = read_file(folder / wrapper_file);
    Argv compiled;
    for (std::size_t i = 0; i < source.linked.size(); ++i) {
      const std::string file = linked_file(source, i);
      if (is_compiled(file)) {
        compiled.push_back(file);
      } else {
        wrapper += fmt::format("extern \"{}\" {{\n#include \"{}\"\n}}\n",
                               file.ends_with(".c") ? "C" : "C++", file);
      }
    }
    write_file(folder / wrapper_file, wrapper);
    return compiled;
  }

  Finished run(const Argv& arguments, const fs::path& folder) const {
    return run_command({Argv{compiler_} + arguments, folder, compiler_environment()});
  }

  // Source files take the same #if branches as on the GPU that `plan` assumes.
  Argv preprocessor_flags(const Source& source) const {
    Argv flags{"-D__CUDACC__", "-D__CUDA_ARCH__=900", "-ftrack-macro-expansion=0"};
    for (const fs::path& directory : source.include_directories) {
      flags = flags + Argv{"-I", directory};
    }
    return flags + Argv{"-isystem", runtime_, "-include", "cpu/prelude.h", "-xc++", wrapper_file};
  }

  // Kernels pun types and overflow freely. After unreachable host code is dropped, a function that
  // is still missing is a mistake in the source.
  static Argv library_flags(const Argv& compiled) {
    return Argv{"-O1",
                "-w",
                "-Wno-narrowing",
                "-fno-strict-aliasing",
                "-fwrapv",
                "-fsanitize=thread",  // runtime/cpu/races.h has the hooks
                "--param=tsan-instrument-func-entry-exit=0",
                "-nodefaultlibs",
                "-fPIC",
                "-shared",
                "-fvisibility=hidden",
                "-fno-gnu-unique",
                "-ffunction-sections",
                "-Wl,--gc-sections,-z,defs",
                preprocessed_file} +
           compiled + Argv{"-o", module_file, "-lstdc++", "-lm", "-lgcc_s", "-lgcc", "-lc"};
  }

  // With no system folders to search, the compiler quickly lists the <headers> that are asked for.
  GpuNames write_stand_ins(const Argv& preprocess, const fs::path& folder) const {
    const Finished listed =
        run(preprocess + Argv{"-DGPUEXP_HAS_TOOLKIT", "-nostdinc", "-M", "-MG"}, folder);
    GpuNames gpu_names;
    add_gpu_names("cpu/prelude.h", gpu_names);
    const std::string words = replace_all(listed.output, "\n", " ");
    for (const std::string_view header : split(words, ' ')) {
      if (const auto text = stand_in_for(header, toolkit_)) {
        write_file(folder / stand_ins_folder / header, *text);
        add_gpu_names(header, gpu_names);
      }
    }
    return gpu_names;
  }

  Finished with_advice(Finished failed) const {
    if (!toolkit_ && contains(failed.output, "fatal error: cu")) {
      failed.output += "If that header is CUDA's, install the CUDA Toolkit and put nvcc on PATH.\n";
    }
    return failed;
  }

  fs::path compiler_;
  std::string version_;
  fs::path runtime_ = data_directory() / "runtime";
  std::optional<fs::path> toolkit_ = find_toolkit_headers();
};

}  // namespace

std::unique_ptr<Toolchain> make_toolchain() {
  const auto compiler = find_program("g++");
  if (!compiler)
    throw MachineError(
        "the CPU device compiles kernels with g++, which is not in PATH; install it, as with `apt "
        "install g++`");
  return std::make_unique<CpuToolchain>(*compiler);
}

}  // namespace gpuexp::backend::cpu
