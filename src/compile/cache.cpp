#include "compile/cache.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>

#include "compile/build_inputs.h"
#include "compile/diagnostics.h"
#include "compile/host_objects.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/parallel.h"
#include "task/fields.h"

namespace gpuexp::compile {
namespace {

using namespace backend;

// What the cache keeps of one build.
struct Manifest {
  fs::path module_file;  // named by its hash
  Module module;
};

}  // namespace
}  // namespace gpuexp::compile

namespace gpuexp::codec {
GPUEXP_MEMBERS(backend::Type, form, element, is_bool, size_bytes, align_bytes, name)
GPUEXP_MEMBERS(backend::Entry, location, parameters, code)
GPUEXP_MEMBERS(backend::Module, error, exceeds_device, missing, inputs, fingerprint, identity,
               entries, symbols, variables, unset, facts)
GPUEXP_MEMBERS(compile::Manifest, module_file, module)
}  // namespace gpuexp::codec

namespace gpuexp::compile {
namespace {

constexpr std::chrono::days kept_unused{30};

// Several screening batches compile at once, so builds queue for the cores.
Finished build_on_a_free_core(const Unit& unit, const fs::path& folder) {
  static std::mutex mutex;
  static std::condition_variable freed;
  static std::size_t asked = 0;
  static std::size_t ended = 0;
  std::unique_lock lock(mutex);
  freed.wait(lock, [ticket = asked++] { return ticket < ended + core_count(); });
  lock.unlock();
  const auto end = [&](const Unit*) {
    lock.lock();
    ++ended;
    freed.notify_all();
  };
  const std::unique_ptr<const Unit, decltype(end)> running(&unit, end);
  throw_if_interrupted();
  return unit.toolchain->build(unit.source, folder);
}

std::string options_of(const Unit& unit) {
  std::string text = unit.toolchain->identity() + join(unit.source.flags, " ");
  for (const auto& [name, value] : unit.source.defines)
    text += fmt::format("\n{}={}\n", name, value);
  return text + (unit.source.pass ? codec::pack(*unit.source.pass) : "");
}

// Returns the options, and the folders that the compiler looks into.
std::string surroundings_of(const Unit& unit) {
  std::string text = fmt::format("{}\n{}\n", data_directory().string(), options_of(unit));
  for (const auto* folders : {&unit.source.include_directories, &unit.source.torch_headers}) {
    for (const fs::path& folder : *folders) text += folder.string() + '\n';
  }
  return text;
}

// A compiler that is killed, or runs out of memory or disk, says nothing about the source.
void throw_if_machine_failed(const Finished& build) {
  bool machine_failed = WIFSIGNALED(build.status) && WTERMSIG(build.status) == SIGKILL;
  for (const char* sign :
       {"No space left on device", "Disk quota exceeded", "Cannot allocate memory",
        "Killed signal terminated", "died due to signal 9", "Killed\n"})
    machine_failed |= build.output.find(sign) != std::string::npos;
  if (!machine_failed) return;
  throw MachineError(
      fmt::format("the compiler was killed, or ran out of memory or disk; free some memory, or "
                  "make room in TMPDIR (or /tmp), and run again\n{}",
                  trim(build.output)));
}

void mark_used(const fs::path& file) {
  std::error_code ignored;  // the cache may be read-only
  fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
}

}  // namespace

fs::path ModuleCache::entry_of(const Unit& unit) const {
  std::string key = surroundings_of(unit);
  for (const auto& file : unit.source.linked) key += file.string() + '\n';
  key += unit.wrapper();
  return folder_ / (hash_of(key) + ".entry");
}

void ModuleCache::note_batch(const Unit& part, const Unit& batch) const {
  write_sealed(entry_of(part).replace_extension("part"), entry_of(batch).filename().string());
}

std::optional<fs::path> ModuleCache::batch_of(const Unit& part) const {
  const fs::path note = entry_of(part).replace_extension("part");
  const auto name = read_sealed(note);
  if (name) mark_used(note);
  return name ? std::optional(folder_ / *name) : std::nullopt;
}

Module ModuleCache::get(const Unit& unit) {
  const fs::path entry = entry_of(unit);
  if (auto found = find(entry)) return std::move(*found);
  std::call_once(pruned_, [&] { remove_unused_files(); });
  return build(unit, entry);
}

std::optional<Module> ModuleCache::find(const fs::path& entry) {
  const auto body = read_sealed(entry);
  if (!body) return std::nullopt;
  auto [file, module] = codec::unpack<Manifest>(*body);
  if (file.parent_path() != folder_ || hash_of_file(file) != file.stem() ||
      fingerprints_.of(module.inputs) != module.fingerprint) {
    return std::nullopt;
  }
  mark_used(entry);
  mark_used(file);
  return std::move(module);
}

Module ModuleCache::build(const Unit& unit, const fs::path& entry) {
  const ScratchDirectory scratch;  // The build avoids the cache, which may be deleted at any time.
  const fs::path& folder = scratch.path();
  std::optional<HostObjects> objects;
  if (!unit.source.torch_headers.empty() && !unit.source.pass)
    objects.emplace(unit, surroundings_of(unit), folder_, fingerprints_);
  std::optional<Build> build = objects ? objects->reuse(folder) : std::nullopt;
  if (!build) {
    unit.write_into(folder);
    build = {build_on_a_free_core(unit, folder), inputs_of_build(unit.source, folder)};
    if (objects && build->done.ok) objects->keep(folder, *build);
  }
  const Finished& done = build->done;
  refuse_overridden_defines(unit.source, done.output);
  if (!done.ok) throw_if_machine_failed(done);

  const std::string bytes = done.ok ? read_file(folder / module_file) : "";
  Manifest manifest{folder_ / (hash_of(bytes) + ".module")};
  Module& module = manifest.module;
  const bool is_kept = done.ok || exceeds_device(done.output);
  try {
    if (is_kept) write_file(manifest.module_file, bytes);
  } catch (const MachineError& error) {
    throw MachineError(
        fmt::format("{} (this is the compile cache; set XDG_CACHE_HOME to move it)", error.what()));
  }
  module = done.ok ? unit.toolchain->read(unit.exports, folder, done.output, manifest.module_file)
                   : Module{compiler_complaint(done.output), /*exceeds_device=*/is_kept};
  module.inputs = std::move(build->inputs);
  module.fingerprint = fingerprints_.of(module.inputs);
  const bool is_uncertain = fingerprints_.saved_during_run(module.inputs);
  if (is_uncertain) module.fingerprint = manifest.module_file.stem();
  module.identity = hash_of(options_of(unit) + module.fingerprint);
  if (is_kept && !is_uncertain) write_sealed(entry, codec::pack(manifest));
  return std::move(module);
}

void ModuleCache::remove_unused_files() const {
  std::error_code ignored;  // another run may be doing the same
  for (const auto& file : fs::directory_iterator(folder_, ignored)) {
    // A file that is kept beside a module lasts as long as the module does.
    const fs::path module = fs::path(file).replace_extension("module");
    const auto used =
        fs::last_write_time(fs::exists(module, ignored) ? module : file.path(), ignored);
    if (!ignored && used < fs::file_time_type::clock::now() - kept_unused)
      fs::remove_all(file, ignored);
  }
}

}  // namespace gpuexp::compile
