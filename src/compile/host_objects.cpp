#include "compile/host_objects.h"

#include <algorithm>

#include "support/codec.h"
#include "support/device_code.h"
#include "support/hash.h"
#include "support/text.h"

namespace gpuexp::compile {

struct HostObjects::Kept {
  std::map<std::string, std::string> files;  // by their names
  std::vector<std::string> own_headers;      // the inputs that may hold the user's kernels
  std::vector<std::string> other_inputs;     // all but those and the sources
  std::string host_code;                     // a hash of both
};

}  // namespace gpuexp::compile

namespace gpuexp::codec {
GPUEXP_MEMBERS(compile::HostObjects::Kept, files, own_headers, other_inputs, host_code)
}

namespace gpuexp::compile {

namespace {

bool is_within(const fs::path& path, const fs::path& folder) {
  return path.native().starts_with((folder / "").native());
}

// Makes a folder in which each of PyTorch's headers brings only what kernels rely on it for.
void write_stand_ins(const Source& source, const std::vector<std::string>& inputs,
                     const fs::path& folder) {
  std::string text;
  for (const std::string name :
       {"cuda_fp16.h", "cuda_bf16.h", "cfloat", "cstdint", "cstdio", "limits", "algorithm"}) {
    if (std::ranges::any_of(inputs, [&](auto& path) { return path.ends_with('/' + name); }))
      text += "#include <" + name + ">\n";
  }
  const fs::path stand_in = folder / "stand-in";
  write_file(stand_in, text);
  for (const fs::path header : inputs) {
    for (const fs::path& headers : source.torch_headers) {
      if (!is_within(header, headers) || !fs::is_regular_file(header)) continue;
      const fs::path link = folder / header.lexically_relative(headers);
      std::error_code exists;
      fs::create_directories(link.parent_path(), exists);
      fs::create_symlink(stand_in, link, exists);
    }
  }
}

}  // namespace

// The sources' own names do not count, since `load_inline` has another file for each edit.
HostObjects::HostObjects(const Unit& unit, const std::string& options, const fs::path& cache,
                         Fingerprints& fingerprints)
    : unit_(unit), sources_{unit.source.file}, fingerprints_(fingerprints) {
  sources_.insert(sources_.end(), unit.source.linked.begin(), unit.source.linked.end());
  std::string key = options + replace_all(unit.wrapper(), sources_[0], "");
  for (const fs::path source : sources_) {
    const std::string text = fs::exists(source) ? read_file(source) : "";
    key += source.parent_path().string() + source.extension().string() +
           hash_of(is_compiled(source) ? text : without_device_bodies(text));
  }
  file_ = cache / (hash_of(key) + ".objects");
}

std::string HostObjects::host_code_of(const Kept& kept) const {
  std::string text = fingerprints_.of(kept.other_inputs);
  for (const std::string& header : kept.own_headers)
    text += fs::exists(header) ? hash_of(without_device_bodies(read_file(header))) : "missing";
  return hash_of(text);
}

std::optional<Build> HostObjects::rebuild(const Kept& kept, const fs::path& folder) const {
  unit_.write_into(folder);
  for (const auto& [name, bytes] : kept.files) write_file(folder / name, bytes);
  Source source = unit_.source;
  write_stand_ins(source, kept.other_inputs, folder / "stand-ins");
  source.torch_headers = {folder / "stand-ins"};
  source.has_host_objects = true;
  Build build{unit_.toolchain->build(source, folder), sources_};
  for (const auto* part : {&kept.own_headers, &kept.other_inputs})
    build.inputs.insert(build.inputs.end(), part->begin(), part->end());
  return build.done.ok ? std::optional(build) : std::nullopt;
}

std::optional<Build> HostObjects::reuse(const fs::path& folder) const {
  const auto body = read_sealed(file_);
  if (!body) return std::nullopt;
  const auto kept = codec::unpack<Kept>(*body);
  if (host_code_of(kept) != kept.host_code) return std::nullopt;
  if (auto build = rebuild(kept, folder)) return build;
  for (const fs::path& file : fs::directory_iterator(folder)) fs::remove_all(file);
  return std::nullopt;
}

void HostObjects::keep(const fs::path& folder, const Build& build) const {
  Kept kept;
  for (const char* extension : {".o", ".cubin", ".module_id"}) {
    for (const fs::path& file : files_in(folder, extension))
      kept.files[file.filename()] = read_file(file);
  }
  std::vector<fs::path> own_folders = unit_.source.include_directories;
  for (const fs::path source : sources_) own_folders.push_back(source.parent_path());
  for (const std::string& path : build.inputs) {
    const auto holds = [&](const fs::path& place) { return is_within(path, place); };
    const bool is_own = std::ranges::any_of(own_folders, holds) && fs::is_regular_file(path) &&
                        std::ranges::none_of(unit_.source.torch_headers, holds) &&
                        !is_compiled(path) && !path.ends_with(".so");
    if (!contains(sources_, path)) (is_own ? kept.own_headers : kept.other_inputs).push_back(path);
  }
  kept.host_code = host_code_of(kept);

  const ScratchDirectory again, homes;
  const auto hashes_of_kernels = [&](const fs::path& built, const Build& by) {
    const auto module =
        unit_.toolchain->read(unit_.exports, built, by.done.output, homes.path() / "module");
    return collect(module.facts.kernels, [](auto& each) { return each.first + each.second.hash; });
  };
  const auto rebuilt =
      kept.files.contains("wrapper.o") ? rebuild(kept, again.path()) : std::nullopt;
  if (rebuilt && hashes_of_kernels(again.path(), *rebuilt) == hashes_of_kernels(folder, build) &&
      !fingerprints_.saved_during_run(build.inputs))
    write_sealed(file_, codec::pack(kept));
}

}  // namespace gpuexp::compile
