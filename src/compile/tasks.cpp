#include "compile/tasks.h"

#include "compile/bind.h"
#include "compile/python.h"
#include "init/tokens.h"
#include "plan/print.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/process.h"
#include "task/fields.h"

namespace gpuexp::compile {
namespace {

// They change no sample of a member that ends in time.
void forget_limits(Task& task) {
  task.sampling.timeout_s = task.sampling.budget_s = task.sampling.margin = task.record.margin = 0;
  std::ranges::for_each(task.checks, forget_limits);
}

}  // namespace

Tasks::Tasks(const plan::Plan& plan, const Modules& modules) : plan_(plan), modules_(modules) {
  constexpr std::size_t most_kept_bytes = 16 << 20;
  std::size_t kept_bytes = 0;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    throw_if_interrupted();
    plan::Point point = plan.point(i);
    const bool has_heats = point.has_heats;
    const Task task = bind(std::move(point), modules);
    if (has_heats) {
      with_heats_.push_back(i);
      Task shared = bind(plan.heat(i, {}), modules);
      forget_limits(shared);
      settings_[i] = identity_of(shared) + modules.compiler() +
                     identity_of({.setup = task.setup, .reference = task.reference});
    }
    identities_.push_back(identity_of(task));
    python_for_.push_back(gpuexp::python_for(task));
    if (kept_bytes < most_kept_bytes) kept_bytes += packed_.emplace_back(pack(task)).size();
  }
  for (const backend::Module& module : modules.built)
    inputs_.insert(module.inputs.begin(), module.inputs.end());
}

void Tasks::measured_with(const std::string& setting) {
  for (std::string& identity : identities_) identity = hash_of(identity += setting);
  for (auto& [index, shared] : settings_) shared += setting;
}

void Tasks::identify_by(std::size_t index, const std::string& more) {
  identities_[index] = hash_of(identities_[index] + more);
}

// Of all that it may include, whatever its macros are: by its text, or by a define that names a
// file.
const std::string& Tasks::contents_of(const Source& source) {
  std::vector<fs::path> files = source.linked;
  if (!source.file.empty()) files.push_back(source.file);
  std::vector<fs::path> folders = source.include_directories;
  folders.push_back(source.file.parent_path());
  for (const auto& [name, value] : source.defines) {
    const bool is_quoted = value.size() > 2 && (value[0] == '"' || value[0] == '<');
    if (!is_quoted && value.find(".h") == std::string::npos &&
        value.find(".cu") == std::string::npos)
      continue;
    for (const fs::path& folder : folders) {
      const fs::path file = folder / (is_quoted ? value.substr(1, value.size() - 2) : value);
      if (std::error_code unreadable; fs::is_regular_file(file, unreadable)) files.push_back(file);
    }
  }
  const auto [known, is_new] = contents_.try_emplace({files, source.include_directories});
  if (!is_new) return known->second;
  std::set<std::string> hashes;
  for (const fs::path& file : files) {
    hashes.insert(is_python_file(file) ? hash_of_script(file) : hash_of_file(file));
    if (is_python_file(file) || is_compiled(file)) continue;
    for (const fs::path& header : init::included_by(file, source.include_directories)) {
      hashes.insert(hash_of_file(header));
      inputs_.insert(header);
    }
  }
  return known->second = hash_of(join({hashes.begin(), hashes.end()}, ""));
}

std::vector<std::string> Tasks::identities_of_members(std::size_t index, plan::Point heat) {
  pin_files(heat);
  std::vector<std::string> texts(heat.variants.size(), settings_.at(index));
  const auto add_from = [&](const plan::Point& point) {
    for (std::size_t k = 0; k < texts.size(); ++k) {
      const plan::Variant& variant = point.variants[k];
      texts[k] += variant.name + variant.skipped + to_string(variant.params) +
                  codec::pack(variant.rules, /*portable=*/true) +
                  std::string(name_of(variant.cache));
      for (const auto& work : {variant.work.bytes, variant.work.flops, variant.work.items})
        texts[k] += codec::pack(work);
      for (const plan::Call& call : variant.calls) {
        texts[k] += plan::describe(call, point) + contents_of(call.source);
      }
    }
  };
  add_from(heat);
  for (const plan::Point& check : heat.checks) add_from(check);
  for (std::string& text : texts) text = hash_of(text).substr(0, 15);
  return texts;
}

std::string Tasks::take_packed(std::size_t index) {
  return index < packed_.size() ? std::move(packed_[index])
                                : pack(bind(plan_.point(index), modules_));
}

Task Tasks::bind(plan::Point point, const Modules& modules) {
  pin_files(point);
  Task task = compile::bind(std::move(point), modules);
  task.record.inputs =
      identity_of({.buffers = task.buffers, .symbols = task.symbols, .setup = task.setup});
  task.record.by_samples = environment("GPUEXP_VERDICTS") == "samples";
  return task;
}

void Tasks::pin_files(plan::Point& point) {
  const auto pin = [&](Contents& contents) {
    auto* file = std::get_if<DataFile>(&contents);
    if (file == nullptr) return;
    if (!data_files_.contains(file->path))
      data_files_[file->path] = {stamp_of(file->path), hash_of_file(file->path)};
    std::tie(file->stamp, file->hash) = data_files_[file->path];
    inputs_.insert(file->path);
  };
  for (Symbol& symbol : point.symbols) pin(symbol.init);
  for (Buffer& buffer : point.buffers) {
    if (buffer.init) pin(*buffer.init);
  }
  for (plan::Variant& variant : point.variants) {
    for (const plan::Call& call : variant.calls) {
      if (!call.source.file.empty()) inputs_.insert(call.source.file);
      inputs_.insert(call.source.linked.begin(), call.source.linked.end());
    }
    for (Rule& rule : variant.rules) {
      if (rule.answer) pin(*rule.answer);
    }
  }
  for (plan::Point& check : point.checks) pin_files(check);
}

}  // namespace gpuexp::compile
