#include "compile/tasks.h"

#include <unordered_set>

#include "compile/bind.h"
#include "compile/compile.h"
#include "compile/python.h"
#include "plan/print.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "task/fields.h"

namespace gpuexp::compile {
namespace {

// A member's identity leaves out timeout, budget and margin, which change no sample.
void forget_limits(Task& task) {
  task.sampling.timeout_s = task.sampling.budget_s = task.sampling.margin = 0;
  std::ranges::for_each(task.checks, forget_limits);
}

std::size_t count_calls(const Task& task) {
  std::size_t calls = 1 + task.setup.calls.size() + task.reference.calls.size();
  for (const Task::Variant& variant : task.variants) calls += 1 + variant.steps.calls.size();
  for (const Task& check : task.checks) calls += count_calls(check);
  return calls;
}

std::string settings_of(const plan::Variant& variant, const plan::Point& point) {
  std::string text = variant.name + variant.skipped + to_string(variant.params) +
                     codec::pack(variant.work) + std::string(name_of(variant.cache));
  // Which other buffers a batch has depends on its other members.
  for (std::size_t k = 0; k < point.buffers.size() && !point.buffers[k].converted_from; ++k)
    text += codec::pack(variant.rules[variant.buffers[k]], /*portable=*/true);
  for (const auto* calls : {&variant.calls, &variant.reference, &variant.tests}) {
    text += '\n';
    for (const plan::Call& call : *calls) {
      text += plan::describe(call, point) + portable_path(call.source.file, point);
      for (const fs::path& file : call.source.linked) text += portable_path(file, point);
      for (const fs::path& folder : call.source.include_directories)
        text += portable_path(folder, point);
    }
  }
  return text;
}

}  // namespace

Tasks::Tasks(const plan::Plan& plan, const Modules& modules) : plan_(plan), modules_(modules) {
  constexpr std::size_t max_kept_calls = 16'000;
  std::size_t kept_calls = 0;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    throw_if_interrupted();
    plan::Point point = plan.point(i);
    const bool is_screened = point.is_screened;
    for (std::size_t k = 0; k < point.variants.size() && is_screened; ++k)
      screened_[i].first_modules.try_emplace(point.variants[k].family, modules.used_by(point, k));
    Task task = bind_only(std::move(point), modules);
    identities_.push_back(identity_of(task));
    if (is_screened) {
      screened_points_.push_back(i);
      Task shared = bind(plan.screening_batch(i, {}), modules);
      forget_limits(shared);
      screened_[i].settings = identity_of(shared) + identity_of(task.setup) +
                              identity_of(task.reference) + modules.compiler();
    } else if (kept_calls < max_kept_calls) {
      kept_calls += count_calls(task);
      kept_[i] = std::move(task);
    }
  }
  std::unordered_set<std::string_view> seen;
  for (const backend::Module& module : modules.built) {
    for (const std::string& path : module.inputs) {
      if (std::error_code absent; seen.insert(path).second && fs::is_regular_file(path, absent))
        inputs_.insert(path);
    }
  }
}

void Tasks::measured_with(const std::string& conditions) {
  for (std::string& identity : identities_) identity = hash_of(identity += conditions);
  for (auto& [index, screened] : screened_) screened.settings += conditions;
}

void Tasks::add_to_identity(std::size_t index, const std::string& more) {
  identities_[index] = hash_of(identities_[index] + more);
}

std::vector<std::string> Tasks::identities_of_members(std::size_t index, plan::Point batch) {
  pin_files(batch);
  ScreenedPoint& screened = screened_.at(index);
  std::vector<std::string> identities;
  for (std::size_t k = 0; k < batch.variants.size(); ++k) {
    std::string text = screened.settings + settings_of(batch.variants[k], batch);
    for (const plan::Point& check : batch.checks) text += settings_of(check.variants[k], check);
    for (const auto* module : screened.first_modules[batch.variants[k].family])
      text += module->toolchain->identity() + module->fingerprint;
    identities.push_back(hash_of(text).substr(0, 15));
  }
  return identities;
}

std::vector<std::string> Tasks::other_inputs(std::size_t index, const std::string& family,
                                             std::span<const Modules::Built* const> modules) const {
  const auto& first_modules = screened_.at(index).first_modules.at(family);
  std::vector<std::string> others;
  for (const Modules::Built* module : modules) {
    const auto is_like_it = [&](const Modules::Built* first) {
      return first->fingerprint == module->fingerprint && first->inputs == module->inputs;
    };
    if (std::ranges::any_of(first_modules, is_like_it)) continue;
    std::unordered_set<std::string_view> covered(others.begin(), others.end());
    for (const auto* first : first_modules)
      covered.insert(first->inputs.begin(), first->inputs.end());
    std::vector<std::string> more;
    std::ranges::copy_if(module->inputs, std::back_inserter(more), [&](const std::string& path) {
      return !covered.contains(path) || modules_.fingerprints->saved_during_run({&path, 1});
    });
    others.insert(others.end(), more.begin(), more.end());
  }
  return others;
}

Task Tasks::take(std::size_t index) {
  auto kept = kept_.extract(index);
  Task task = kept ? std::move(kept.mapped())
                   : bind_only(plan_.point(index), rebuilt_ ? *rebuilt_ : modules_);
  if (has_its_modules(task)) return task;
  kept_.clear();
  return bind(plan_.point(index), rebuilt_.emplace(compile_modules(plan_)));
}

Task Tasks::bind(const plan::Point& point, const Modules& modules) {
  Task task = bind_only(point, modules);
  if (!has_its_modules(task)) task = bind_only(point, compile_modules(point, modules));
  return task;
}

Task Tasks::bind_only(plan::Point point, const Modules& modules) {
  pin_files(point);
  return compile::bind(std::move(point), modules);
}

// Notes each data file's hash and stamp as the run first saw them, so that a later change is found.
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
    for (const auto* calls : {&variant.calls, &variant.reference, &variant.tests}) {
      for (const plan::Call& call : *calls) {
        if (!call.source.file.empty()) inputs_.insert(call.source.file);
        inputs_.insert(call.source.linked.begin(), call.source.linked.end());
      }
    }
    for (Rule& rule : variant.rules) {
      if (rule.answer) pin(*rule.answer);
    }
  }
  for (plan::Point& check : point.checks) pin_files(check);
}

}  // namespace gpuexp::compile
