#include "compile/cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>

#include "compile/diagnostics.h"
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
GPUEXP_MEMBERS(backend::Entry, location, parameters, code, code_bytes)
GPUEXP_MEMBERS(backend::Module, error, exceeds_device, missing, inputs, identity, entries, symbols,
               variables, unset, facts)
GPUEXP_MEMBERS(compile::Manifest, module_file, module)
}  // namespace gpuexp::codec

namespace gpuexp::compile {
namespace {

constexpr int manifest_version = 6;  // goes up when a Manifest changes
constexpr std::chrono::days kept_unused{30};

// The words of Makefile rules, without their targets.
std::vector<std::string> prerequisites(std::string_view rules) {
  std::vector<std::string> words(1);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const std::string_view pair = rules.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      words.back() += rules[++i];
    } else if (pair == "\\\n" || rules[i] == ' ' || rules[i] == '\n') {
      words.emplace_back();
    } else {
      words.back() += rules[i];
    }
  }
  std::erase_if(words, [](const std::string& word) { return word.empty() || word.ends_with(':'); });
  return words;
}

// The files that a build read, but for those made in its own folder.
std::vector<std::string> inputs_of(const fs::path& folder) {
  std::vector<std::string> inputs;
  for (const std::string& word : prerequisites(read_file(folder / inputs_file))) {
    const fs::path top = *fs::path(word).begin();
    if (fs::path(word).is_absolute()) {
      if (!word.starts_with(folder.string())) inputs.push_back(word);
    } else if (fs::is_symlink(folder / top)) {
      inputs.push_back(fs::read_symlink(folder / top).string() + word.substr(top.string().size()));
    }
  }
  return inputs;
}

// Several heats compile at once, and share the cores.
Finished build_on_a_free_core(const Unit& unit, const fs::path& folder) {
  static std::mutex mutex;
  static std::condition_variable freed;
  static std::size_t asked = 0;
  static std::size_t ended = 0;
  std::unique_lock lock(mutex);
  freed.wait(lock, [turn = asked++] { return turn < ended + core_count(); });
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

void mark_used(const fs::path& file) {
  std::error_code ignored;  // the cache may be read-only
  fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
}

}  // namespace

ModuleCache::ModuleCache(fs::path folder)
    : folder_(std::move(folder)), opened_(fs::file_time_type::clock::now()) {}

fs::path ModuleCache::entry_of(const Unit& unit) const {
  std::string key = fmt::format("{}\n{}\n{}\n{}\n", manifest_version, data_directory().string(),
                                unit.toolchain->identity(), join(unit.source.flags, " "));
  for (const auto& directory : unit.source.include_directories) key += directory.string() + '\n';
  for (const auto& file : unit.source.linked) key += file.string() + '\n';
  key += unit.wrapper();
  return folder_ / (hash_of(key) + ".entry");
}

void ModuleCache::note_part(const Unit& part, const Unit& whole) const {
  write_sealed(entry_of(part).replace_extension("part"), entry_of(whole).filename().string());
}

std::optional<fs::path> ModuleCache::whole_of(const Unit& part) const {
  const fs::path note = entry_of(part).replace_extension("part");
  const auto name = read_sealed(note);
  if (name) mark_used(note);
  return name ? std::optional(folder_ / *name) : std::nullopt;
}

Module ModuleCache::get(const Unit& unit) {
  const fs::path entry = entry_of(unit);
  if (auto found = find(unit, entry)) return std::move(*found);
  std::call_once(pruned_, [&] { forget_the_unused(); });
  return build(unit, entry);
}

std::optional<Module> ModuleCache::find(const Unit& unit, const fs::path& entry) {
  const auto body = read_sealed(entry);
  if (!body) return std::nullopt;
  auto [file, module] = codec::unpack<Manifest>(*body);
  if (file.parent_path() != folder_ || hash_of_file(file) != file.stem() ||
      identity_of(unit, module.inputs) != module.identity) {
    return std::nullopt;
  }
  mark_used(entry);
  mark_used(file);
  return std::move(module);
}

Module ModuleCache::build(const Unit& unit, const fs::path& entry) {
  const ScratchDirectory scratch;  // outside the cache, which may be deleted at any time
  const fs::path& folder = scratch.path();
  unit.write_into(folder);
  const Finished done = build_on_a_free_core(unit, folder);
  refuse_overridden_defines(unit.source, done.output);
  if (!done.ok && !exceeds_device(done.output)) return {.error = compiler_complaint(done.output)};

  const std::string bytes = done.ok ? read_file(folder / module_file) : "";
  Manifest manifest{folder_ / (hash_of(bytes) + ".module")};
  write_file(manifest.module_file, bytes);
  manifest.module =
      done.ok ? unit.toolchain->read(unit.exports, folder, done.output, manifest.module_file)
              : Module{compiler_complaint(done.output), /*exceeds_device=*/true};
  manifest.module.inputs = inputs_of(folder);
  manifest.module.identity = identity_of(unit, manifest.module.inputs);

  // Of a file saved meanwhile, the compiler and the hash may have seen different versions.
  const auto saved_meanwhile = [&](const std::string& input) {
    std::error_code gone;
    const auto saved = fs::last_write_time(input, gone);
    return gone || (saved >= opened_ && saved <= fs::file_time_type::clock::now());
  };
  if (std::ranges::any_of(manifest.module.inputs, saved_meanwhile)) {
    manifest.module.identity = manifest.module_file.stem();
  } else {
    write_sealed(entry, codec::pack(manifest));
  }
  return manifest.module;
}

std::string ModuleCache::identity_of(const Unit& unit, const std::vector<std::string>& inputs) {
  std::vector<fs::path> searched = unit.source.include_directories;
  searched.push_back(unit.source.file.parent_path());
  std::string text = unit.toolchain->identity() + join(unit.source.flags, " ");
  for (const auto& [name, value] : unit.source.defines)
    text += fmt::format("\n{}={}\n", name, value);
  const std::lock_guard lock(mutex_);
  for (const std::string& input : inputs) {
    const auto [known, is_new] = file_hashes_.try_emplace(input);
    if (is_new) known->second = hash_of_file(input);
    text += known->second + '\n';
    // A new file of the same name, earlier on the include path, would be read in its place.
    for (const fs::path& folder : searched)
      text += fs::exists(folder / fs::path(input).filename()) ? '+' : '-';
  }
  return hash_of(text);
}

void ModuleCache::forget_the_unused() const {
  std::error_code ignored;  // another run may be doing the same
  for (const auto& file : fs::directory_iterator(folder_, ignored)) {
    // What is kept beside a module lasts as long as it does.
    const fs::path module = fs::path(file).replace_extension("module");
    const auto used =
        fs::last_write_time(fs::exists(module, ignored) ? module : file.path(), ignored);
    if (!ignored && used < opened_ - kept_unused) fs::remove_all(file, ignored);
  }
}

}  // namespace gpuexp::compile
