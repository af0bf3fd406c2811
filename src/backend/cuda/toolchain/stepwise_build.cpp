#include "backend/cuda/toolchain/stepwise_build.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "backend/cuda/code/cubin.h"
#include "backend/cuda/code/cures.h"
#include "backend/cuda/code/exported_kernels.h"
#include "backend/cuda/code/instrument.h"
#include "backend/cuda/code/ptx.h"
#include "backend/entries.h"
#include "support/device_code.h"
#include "support/hash.h"
#include "support/signature.h"
#include "support/text.h"
#include "task/fields.h"

namespace gpuexp::backend::cuda {
namespace {

constexpr auto sites_file = "sites";

NamedFile resolve_ptx_file(const fs::path& folder, const std::string& toolkit_includes,
                           std::string_view name) {
  const auto resolved = [&](std::string_view path) {
    std::error_code unreadable;
    return fs::weakly_canonical(folder / path, unreadable).string();
  };
  const std::string path = resolved(name);
  // The toolkit's headers are in one of the quoted folders, and the host compiler's are in /usr.
  bool is_users = !path.starts_with("/usr/include/") && !path.starts_with("/usr/lib/") &&
                  !contains(path, "/include/c++/");
  for (std::string_view include : split(toolkit_includes, '"')) {
    if (include.starts_with("-I")) include.remove_prefix(2);
    is_users &= !include.starts_with('/') || !path.starts_with(resolved(include));
  }
  return {path, is_users};
}

std::vector<std::string> compiled_device_code(const Command& nvcc) {
  std::vector<std::string> names;
  for (const std::string& word : nvcc.argv) {
    const fs::path file = nvcc.directory / word;
    if (is_compiled(file) && fs::exists(file) && contains(read_file(file), "fatbin"))
      names.push_back(fs::canonical(file).filename());
  }
  return names;
}

// Replaces each file that the step names, and that has the ending, with what `edit` makes of it.
void edit_inputs(std::string_view step, const fs::path& folder, std::string_view ending,
                 const std::function<std::string(const std::string&)>& edit) {
  for (const std::string_view word : split(step, '"')) {
    if (word.ends_with(ending)) write_file(folder / word, edit(read_file(folder / word)));
  }
}

std::string with_register_limit(const std::string& ptxas, const PtxPass& pass) {
  // With over 64 registers, the largest blocks would not launch. But some instructions need more,
  // and the probes need fewer if a kernel with tight launch bounds calls them. -O0 is the last
  // resort, since optimised code may keep more predicates across a call than exist.
  if (pass.adds_probes)
    return fmt::format("{0} {1}=64 || {0} || {0} {1}=32 || {0} {1}=64 -O0", ptxas,
                       "--maxrregcount");
  return pass.max_registers == 0 ? ptxas
                                 : fmt::format("{} --maxrregcount={}", ptxas, pass.max_registers);
}

bool makes_ptx(std::string_view step) {
  return step.starts_with("cicc ") || step.starts_with("\"$CICC_PATH/cicc\" ");
}

// Asks nvcc for its steps, and has `run` carry out each shell command, until one fails.
Finished run_steps(Command nvcc, const std::function<Finished(Command, const FindFile&)>& run) {
  nvcc.argv.emplace_back("--dryrun");
  Finished all = run_command(nvcc);
  if (!all.ok) return all;
  const std::string steps = std::exchange(all.output, "");
  std::string toolkit_includes;
  const FindFile find_file = [&](std::string_view name) {
    return resolve_ptx_file(nvcc.directory, toolkit_includes, name);
  };
  for (const std::string_view line : split(steps, '\n')) {
    if (!line.starts_with("#$ ") || line.starts_with("#$ rm ")) continue;
    const std::string step(line.substr(3));
    if (step.find('=') < step.find(' ')) {
      if (step.starts_with("INCLUDES=") || step.starts_with("SYSTEM_INCLUDES="))
        toolkit_includes += step;
      nvcc.environment.push_back(step);
      continue;
    }
    const Finished done =
        run({{"/bin/sh", "-c", step}, nvcc.directory, nvcc.environment}, find_file);
    all = {done.ok, all.output + done.output, done.status};
    if (!all.ok) break;
  }
  return all;
}

// Returns the names of a cubin's kernels and variables, which its host code registers.
std::set<std::string> registered_symbols(const fs::path& cubin) {
  const Elf elf(read_file(cubin));
  std::set<std::string> names;
  for (const Elf::Symbol& symbol : elf.symbols()) {
    if (is_kernel(&symbol) || is_users_variable(elf, symbol) || is_constant(elf, symbol))
      names.insert(symbol.name);
  }
  return names;
}

// PyTorch's headers include Thrust's, which define empty objects that the host code registers.
std::string with_empty_objects_of(const fs::path& cubin, std::string ptx) {
  const Elf elf(read_file(cubin));
  for (const Elf::Symbol& symbol : elf.symbols()) {
    if (symbol.st_size == 1 && contains(symbol.name, "_INTERNAL_") && !contains(ptx, symbol.name))
      ptx += fmt::format(".global .align 1 .b8 {}[1];\n", symbol.name);
  }
  return ptx;
}

// Takes the host code out of the user's files. No launch is then left to instantiate the kernels,
// so a function is added that names them all.
std::string device_code_of(const std::string& preprocessed, const FindFile& find_file,
                           const std::set<std::string>& symbols) {
  std::string text, users_text;
  bool is_users = false;
  for (const std::string_view line : split(preprocessed, '\n')) {
    if (const auto parts = split(line, '"'); line.starts_with("# ") && parts.size() > 2) {
      const NamedFile file = find_file(parts[1]);
      is_users = file.is_users && !contains(file.path, "/runtime/gpuexp/") &&
                 fs::path(file.path).filename() != wrapper_file;
      if (!is_users && contains(parts[2], " 1"))
        text += without_host_code(std::exchange(users_text, ""));
    }
    (is_users || !users_text.empty() ? users_text : text).append(line).push_back('\n');
  }
  text += without_host_code(users_text) + "void gpuexp_instantiate(void** all) {\n";
  for (const std::string& symbol : symbols) {
    if (const Signature kernel(symbol); kernel.parameters)
      text += fmt::format("*all++ = (void*)static_cast<void (*)({})>(&{});\n",
                          join(*kernel.parameters, ", "), kernel.name);
  }
  return text + "}\n";
}

}  // namespace

// The C++ front ends take most of a build's time, and the what-ifs of a variant give them the same
// preprocessed text. So the files that such a step makes are kept, and copied for the next build.
Finished StepwiseBuilder::compile_once(const Command& step) {
  const std::string folder = fs::canonical(step.directory);
  constexpr std::string_view any_folder = "\1folder\1";
  std::string inputs = replace_all(step.argv.back(), folder, any_folder);
  for (const fs::path& file : files_in(folder, ".ii")) inputs += read_file(file);
  const auto run = [=] {
    std::map<fs::path, FileStamp> earlier;  // a second attempt finds the files of the first
    for (const fs::path& file : fs::directory_iterator(folder)) earlier[file] = stamp_of(file);
    Compiled compiled{run_command(step)};
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (const fs::path& file = entry.path(); entry.is_regular_file() &&
                                               stamp_of(file) != earlier[file] &&
                                               file.filename() != open_log_file)
        compiled.files[file.filename()] = replace_all(read_file(file), folder, any_folder);
    }
    return compiled;
  };
  const std::string key = hash_of(inputs);
  std::unique_lock lock(mutex_);
  const std::shared_future<Compiled> compiled =
      compiled_.try_emplace(key, std::async(std::launch::deferred, run)).first->second;
  lock.unlock();
  for (const auto& [name, bytes] : compiled.get().files)
    write_file(folder / name, replace_all(bytes, any_folder, folder));
  return compiled.get().done;
}

Finished StepwiseBuilder::build(Command nvcc, const PtxPass& pass) {
  // Under -G, the probes would call functions that call the probes.
  std::erase(nvcc.argv, "-G");
  std::erase(nvcc.argv, "--device-debug");
  nvcc.argv.emplace_back("-lineinfo");
  const bool runs_only_exports = contains(nvcc.argv, "-cubin") && !contains(nvcc.argv, "-dlink");
  Sites sites{.compiled_files = compiled_device_code(nvcc)};
  const Finished all = run_steps(nvcc, [&](Command command, const FindFile& find_file) {
    std::string& step = command.argv.back();
    if (makes_ptx(step)) {
      edit_inputs(step, nvcc.directory, ".ii",
                  [&](const std::string& text) { return cure_source(text, find_file, pass); });
    }
    if (step.starts_with("ptxas ")) {
      edit_inputs(step, nvcc.directory, ".ptx", [&](const std::string& ptx) {
        const std::string cured =
            cure_ptx(runs_only_exports
                         ? with_only_exported_kernels(ptx, read_file(nvcc.directory / wrapper_file))
                         : ptx,
                     find_file, pass);
        return pass.adds_probes ? instrument(cured, find_file, sites) : cured;
      });
      step = with_register_limit(step, pass);
    }
    return makes_ptx(step) || step.starts_with("cudafe++ ") ? compile_once(command)
                                                            : run_command(command);
  });
  if (all.ok && pass.adds_probes) write_file(nvcc.directory / sites_file, codec::pack(sites));
  return all;
}

Finished rebuild_device_code(const Command& nvcc) {
  const fs::path& folder = nvcc.directory;
  std::map<std::string, std::set<std::string>> symbols;  // by the stem of each CUDA source
  for (const fs::path& cubin : files_in(folder, ".cubin"))
    symbols[cubin.stem().stem()] = registered_symbols(cubin);
  std::string source;  // the stem of the one that is being compiled
  return run_steps(nvcc, [&](Command command, const FindFile& find_file) -> Finished {
    std::string& step = command.argv.back();
    const std::string output(split(trim(step), '"').rbegin()[1]);
    if (output.ends_with(".cpp1.ii")) {
      source = output.substr(0, output.find('.'));
    } else if (makes_ptx(step)) {
      edit_inputs(step, folder, ".ii", [&](const std::string& text) {
        return device_code_of(text, find_file, symbols[source]);
      });
    } else if (step.starts_with("ptxas ")) {
      edit_inputs(step, folder, ".ptx", [&](const std::string& ptx) {
        return with_empty_objects_of(folder / output, ptx);
      });
    } else if (output == source + ".fatbin.c") {
      for (const fs::path& cubin : files_in(folder, ".cubin")) {
        if (registered_symbols(cubin) != symbols[cubin.stem().stem()]) return {};
      }
      step += fmt::format(" && objcopy --update-section .nv_fatbin={0}.fatbin {0}.o", source);
    } else if (output != module_file) {
      return {.ok = true};
    }
    return run_command(command);
  });
}

void read_sites(const fs::path& folder, const Location& home, ModuleFacts& facts) {
  if (!fs::exists(folder / sites_file)) return;
  facts.sites = codec::unpack<Sites>(read_file(folder / sites_file));
  constexpr std::string_view prefix = "gpuexp_settings_";
  for (const fs::path& file : files_in(folder, ".ptx")) {
    const std::string ptx = read_file(file);
    const std::size_t at = ptx.find(prefix);
    if (at == std::string::npos) continue;
    const std::string_view number =
        words_in(std::string_view(ptx).substr(at + prefix.size(), 16))[0];
    facts.probe_settings.push_back(
        {{home.module, home.in_library,
          fmt::format("{}{}{}", prefix, home.in_library ? "at_" : "", number)}});
  }
}

}  // namespace gpuexp::backend::cuda
