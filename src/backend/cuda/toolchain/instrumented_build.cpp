#include "backend/cuda/toolchain/instrumented_build.h"

#include <fmt/core.h>

#include <utility>

#include "backend/cuda/code/instrument.h"
#include "backend/cuda/code/ptx.h"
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

}  // namespace

Finished build_instrumented(Command nvcc) {
  // Under -G, the probes would call functions that call the probes.
  std::erase(nvcc.argv, "-G");
  std::erase(nvcc.argv, "--device-debug");
  nvcc.argv.insert(nvcc.argv.end(), {"-lineinfo", "--dryrun"});
  Finished all = run_command(nvcc);
  if (!all.ok) return all;
  const std::string steps = std::exchange(all.output, "");
  std::string toolkit_includes;
  Sites sites{.compiled_files = compiled_device_code(nvcc)};
  for (const std::string_view line : split(steps, '\n')) {
    if (!line.starts_with("#$ ") || line.starts_with("#$ rm ")) continue;
    std::string step(line.substr(3));
    if (step.find('=') < step.find(' ')) {
      if (step.starts_with("INCLUDES=") || step.starts_with("SYSTEM_INCLUDES="))
        toolkit_includes += step;
      nvcc.environment.push_back(step);
      continue;
    }
    if (step.starts_with("ptxas ")) {
      for (const std::string_view word : split(step, '"')) {
        if (!word.ends_with(".ptx")) continue;
        const auto find = [&](auto name) {
          return resolve_ptx_file(nvcc.directory, toolkit_includes, name);
        };
        write_file(nvcc.directory / word,
                   instrument(read_file(nvcc.directory / word), find, sites));
      }
      // With over 64 registers, the largest blocks would not launch. But some instructions need
      // more, and the probes need fewer if a kernel with tight launch bounds calls them. -O0 is the
      // last resort, since optimised code may keep more predicates across a call than exist.
      step =
          fmt::format("{0} {1}=64 || {0} || {0} {1}=32 || {0} {1}=64 -O0", step, "--maxrregcount");
    }
    const Finished done = run_command({{"/bin/sh", "-c", step}, nvcc.directory, nvcc.environment});
    all = {done.ok, all.output + done.output, done.status};
    if (!all.ok) return all;
  }
  write_file(nvcc.directory / sites_file, codec::pack(sites));
  return all;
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
