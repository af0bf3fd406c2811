#include "compile/cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "compile/binary/inspect.h"
#include "compile/binary/listing.h"
#include "compile/diagnostics.h"
#include "compile/nvcc.h"
#include "compile/serialise.h"
#include "support/files.h"
#include "support/hash.h"

namespace gpuexp::compile {
namespace {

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

void mark_used(const fs::path& file) {
  std::error_code ignored;  // the cache may be read-only
  fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
}

}  // namespace

fs::path ptx_beside(const fs::path& cubin) { return fs::path(cubin).replace_extension("ptx"); }

ModuleCache::ModuleCache(fs::path folder)
    : folder_(std::move(folder)), opened_(fs::file_time_type::clock::now()) {}

Module ModuleCache::get(const Unit& unit, const Toolchain& toolchain) {
  // An entry holds what this build of gpuexp read from the module, with the tools that it found.
  const auto built = fs::last_write_time("/proc/self/exe").time_since_epoch().count();
  const std::string key =
      fmt::format("{}\n{}\n{}\n{}\n{}", built, data_directory().string(),
                  find_disassembler().has_value(), toolchain.identity(), unit.key());
  const fs::path entry = folder_ / (hash_of(key) + ".entry");
  if (auto found = find(unit, toolchain, entry)) return std::move(*found);
  std::call_once(pruned_, [&] { forget_the_unused(); });
  return build(unit, toolchain, entry);
}

std::optional<Module> ModuleCache::find(const Unit& unit, const Toolchain& toolchain,
                                        const fs::path& entry) {
  if (!fs::is_regular_file(entry)) return std::nullopt;
  const std::string bytes = read_file(entry);
  const std::string_view body = std::string_view(bytes).substr(bytes.find('\n') + 1);
  if (!bytes.starts_with(hash_of(body))) return std::nullopt;
  Manifest manifest = parse_manifest(body);
  const fs::path module = manifest.module_file;
  if (module.parent_path() != folder_ || hash_of_file(module) != manifest.module_hash ||
      identity_of(unit.source, manifest.module.inputs, toolchain) != manifest.module.identity) {
    return std::nullopt;
  }
  for (const fs::path& file : {entry, module, ptx_beside(module)}) mark_used(file);
  return std::move(manifest.module);
}

Module ModuleCache::build(const Unit& unit, const Toolchain& toolchain, const fs::path& entry) {
  const ScratchDirectory scratch(folder_);
  const fs::path& folder = scratch.path();
  write_file(folder / wrapper_file, unit.wrapper());
  const Finished done = toolchain.build(unit.source, folder);
  refuse_overridden_defines(unit.source, done.output);
  if (!done.ok) return {.error = compiler_complaint(done.output)};

  const std::string bytes = read_file(folder / module_file);
  Manifest manifest{.module_hash = hash_of(bytes)};
  manifest.module_file = folder_ / (manifest.module_hash + ".module");
  manifest.module = inspect(unit, folder, done.output, manifest.module_file);
  manifest.module.inputs = inputs_of(folder);
  manifest.module.identity = identity_of(unit.source, manifest.module.inputs, toolchain);
  write_file(manifest.module_file, bytes);
  if (unit.target == Target::cubin) {
    write_file(ptx_beside(manifest.module_file), read_file(folder / ptx_file));
  }

  // Of a file saved meanwhile, the compiler and the hash may have seen different versions.
  const auto saved_meanwhile = [&](const std::string& input) {
    std::error_code gone;
    const auto saved = fs::last_write_time(input, gone);
    return gone || (saved >= opened_ && saved <= fs::file_time_type::clock::now());
  };
  if (std::ranges::any_of(manifest.module.inputs, saved_meanwhile)) {
    manifest.module.identity = manifest.module_hash;
  } else {
    const std::string body = serialise(manifest);
    write_file(entry, hash_of(body) + '\n' + body);
  }
  return manifest.module;
}

std::string ModuleCache::identity_of(const plan::Source& source,
                                     const std::vector<std::string>& inputs,
                                     const Toolchain& toolchain) {
  std::vector<fs::path> searched = source.include_directories;
  searched.push_back(source.file.parent_path());
  std::string text = toolchain.identity();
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
    const auto used = file.last_write_time(ignored);
    if (!ignored && used < opened_ - kept_unused) fs::remove_all(file, ignored);
  }
}

}  // namespace gpuexp::compile
