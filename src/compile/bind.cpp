#include "compile/bind.h"

#include <fmt/core.h>

#include <algorithm>

#include "backend/python/installation.h"
#include "compile/arguments.h"
#include "compile/diagnostics.h"
#include "compile/python.h"
#include "plan/data_files/data_file.h"

namespace gpuexp::compile {
namespace {

void validate_symbol(const Symbol& symbol, const backend::Type& type) {
  const auto* file = std::get_if<DataFile>(&symbol.init);
  const bool is_raw = file != nullptr && !file->layout.type;
  if (type.form != backend::Type::Form::value || (!type.element && !is_raw)) {
    throw InputError(symbol.at,
                     fmt::format("'{}' is a {}; `symbols` fills numbers and arrays of them, or a "
                                 "struct from a raw file",
                                 symbol.name, type.name));
  }
  if (file == nullptr) return;
  if (!is_raw) {
    plan::check_fits(*file, symbol.name, *type.element, type.size_bytes / size_of(*type.element));
    return;
  }
  plan::inspect(file->path, "", type.element, file->at);  // text is no array of wider elements
  if (file->layout.size_bytes != type.size_bytes) {
    throw InputError(file->at,
                     fmt::format("this file holds {} bytes, but '{}' is a {} of {} bytes",
                                 file->layout.size_bytes, symbol.name, type.name, type.size_bytes));
  }
}

class Binder {
 public:
  Binder(const plan::Point& point, const Modules& modules) : point_(point), modules_(modules) {}

  enum class Role { variant, setup, reference };

  Steps steps(std::span<const plan::Call> calls, Role role, const std::string& skipped = {}) {
    if (!skipped.empty()) return {.obstacle = Failure{Status::skipped, skipped}};
    if (role == Role::variant) refuse_timed_copies(calls);
    can_run_ = true;
    Steps bound;
    codes_.clear();
    found_.clear();
    for (const plan::Call& call : calls)
      call.python ? add_python(call, role, bound) : add_compiled(call, calls, role, bound);
    if (bound.obstacle) bound.calls.clear();
    return bound;
  }

  void add_variant(const plan::Variant& variant, Task& task) {
    const std::size_t used = used_.size();
    const bool could_run = can_run_;
    Steps bound;
    exceeds_device_ = false;
    try {
      bound = steps(variant.calls, Role::variant, variant.skipped);
    } catch (const InputError& error) {
      if (!variant.from_revision) throw;
      bound.obstacle = {Status::skipped, fmt::format("at that revision, {}", error.problem())};
    }
    if (exceeds_device_ && variant.name != variant.family) bound.obstacle->status = Status::skipped;
    if (variant.from_revision) {
      used_.resize(used);
      can_run_ = could_run;
    }
    results::Row row{.name = variant.name,
                     .family = variant.family,
                     .params = variant.params,
                     .baseline = variant.baseline,
                     .from_revision = variant.from_revision,
                     .cache = variant.cache,
                     .work = variant.work};
    for (const plan::Call& call : variant.calls) {
      row.kernels.push_back({call.function, call.launch, describe(call.args, point_.buffers),
                             bound.obstacle ? std::nullopt : codes_[row.kernels.size()]});
    }
    if (has_host_code(bound.calls)) {
      row.host_code = identity_of({.setup = bound});
      for (std::size_t k = 0; k < bound.calls.size(); ++k) {
        const Location& location = bound.calls[k].location;
        if (codes_[k]) facts_[location.module].kernels[location.symbol] = *codes_[k];
      }
    }
    // What host code launches shows only when it runs.
    if (std::ranges::count(variant.calls, CallKind::kernel, &plan::Call::kind) <
        std::ssize(variant.calls))
      row.kernels.clear();
    task.record.rows.push_back(std::move(row));
    const bool is_inspected =
        modules_.first_delays > 0 && !bound.obstacle && !variant.from_revision;
    task.variants.push_back(
        {std::move(bound), variant.rules, is_inspected ? instrumented(variant) : Steps()});
  }

  bool can_run() const { return can_run_; }

  // A host function's file may be built several times, as with other `defines` or at another
  // revision. Each build has globals of its own, such as a cuBLAS handle, for `setup` to make.
  std::vector<Steps> copies_of(const Steps& setup) const {
    std::vector<Steps> copies;
    for (const auto& [file, to_set_up] : to_set_up_) {
      const auto& [module, functions] = to_set_up;
      Steps copy = setup;
      bool differs = false;
      for (Call& call : copy.calls) {
        if (call.kind != CallKind::host || !functions.contains(call.function)) continue;
        differs |= call.location.module != file;
        call.location = module->entries.at(call.function).location;
        call.variables = module->variables;
      }
      if (differs) copies.push_back(std::move(copy));
    }
    return copies;
  }

  std::map<std::string, ModuleFacts> take_facts() { return std::move(facts_); }

  void refuse_unknown_symbols() const {
    for (const Symbol& symbol : point_.symbols) {
      const auto may_have_it = [&](const backend::Module* module) {
        return !module->error.empty() || module->symbols.contains(symbol.name);
      };
      if (std::ranges::any_of(used_, may_have_it)) continue;
      throw InputError(
          symbol.at,
          fmt::format("the source has no __constant__ or __device__ variable '{}'", symbol.name));
    }
  }

 private:
  Steps instrumented(const plan::Variant& variant) {
    const auto cannot = [](std::string why) {
      return Steps{.obstacle = Failure{Status::skipped, std::move(why)}};
    };
    if (modules_.device.compute_capability() == 0) return cannot("that needs a GPU");
    const std::vector<plan::Call> calls = modules_.instrumented(variant);
    if (calls.empty()) return cannot("Python launches its kernels");
    Steps bound = steps(calls, Role::variant);
    if (!bound.obstacle) return bound;
    const std::string& reason = bound.obstacle->reason;
    return cannot(
        fmt::format("it does not compile instrumented ({})", reason.substr(0, reason.find('\n'))));
  }

  void add_compiled(const plan::Call& call, std::span<const plan::Call> calls, Role role,
                    Steps& bound) {
    const Modules::Built*& found = found_[{call.kind, call.source, call.function}];
    if (found == nullptr) {
      found = &modules_.built[modules_.index_of.at(modules_.unit_of(call, calls, point_.symbols))];
      used_.push_back(found);
    }
    const Modules::Built& module = *found;
    if (module.error.empty()) {
      bound.calls.push_back(bind(call, module, /*may_widen=*/role == Role::reference));
    } else if (module.missing == call.function || !fs::exists(call.source.file)) {
      refuse_missing(call);
    } else if (!bound.obstacle) {
      exceeds_device_ = module.exceeds_device;
      bound.obstacle = module.skipped.empty() ? Failure{Status::compile_error, module.error}
                                              : Failure{Status::skipped, module.skipped};
    }
  }

  void add_python(const plan::Call& call, Role role, Steps& bound) {
    if (!call.source.file.empty() && !fs::exists(call.source.file)) refuse_missing(call);
    const std::string unusable = backend::python::why_unusable(modules_.device.traits);
    if (!unusable.empty()) bound.obstacle = {Status::skipped, unusable};
    if (const auto extension = extension_of(call)) {
      add_compiled(*extension, {&*extension, 1}, role, bound);
    } else {
      bound.calls.emplace_back();
      codes_.emplace_back();
    }
    if (bound.obstacle) return;
    bound.calls.back() =
        bind_python(call, point_.sampling, role == Role::variant, bound.calls.back());
  }

  Call bind(const plan::Call& call, const backend::Module& module, bool may_widen) {
    const auto entry = module.entries.find(call.function);
    if (entry == module.entries.end()) refuse_missing(call);
    Call bound{call.kind, call.function, module.identity, entry->second.location, call.launch};
    lay_out_arguments(call, entry->second.parameters, point_.buffers, may_widen, bound);
    for (const Symbol& symbol : point_.symbols) {
      const auto type = module.symbols.find(symbol.name);
      if (type != module.symbols.end()) validate_symbol(symbol, type->second);
    }
    bound.code_bytes = entry->second.code_bytes;
    bound.variables = module.variables;
    bound.unset = module.unset;
    std::erase_if(bound.unset,
                  [&](const std::string& name) { return module.symbols.contains(name); });
    codes_.push_back(entry->second.code);
    if (call.kind != CallKind::kernel || module.facts.sites)
      facts_.try_emplace(bound.location.module, module.facts);
    if (!call.set_up_by.empty()) to_set_up_[bound.location.module] = {&module, call.set_up_by};
    return bound;
  }

  const plan::Point& point_;
  const Modules& modules_;
  std::vector<const backend::Module*> used_;     // but for those of another revision
  std::vector<std::optional<CodeFacts>> codes_;  // of the latest steps
  // Likewise, since a loop has thousands of steps.
  std::map<std::tuple<CallKind, Source, std::string>, const Modules::Built*> found_;
  bool exceeds_device_ = false;  // the obstacle of the latest steps does
  bool can_run_ = false;         // some variant of this revision is within the device's limits
  std::map<std::string, ModuleFacts> facts_;
  std::map<std::string, std::pair<const backend::Module*, std::set<std::string>>> to_set_up_;
};

}  // namespace

Task bind(plan::Point point, const Modules& modules) {
  Task task{.record = {.experiment = point.experiment,
                       .params = point.params,
                       .baseline = point.baseline,
                       .margin = point.sampling.margin,
                       .claims = point.claims},
            .sampling = point.sampling,
            .first_delays = modules.first_delays};
  Binder binder(point, modules);
  for (const plan::Variant& variant : point.variants) binder.add_variant(variant, task);
  if (binder.can_run()) {
    task.setup = binder.steps(point.setup, Binder::Role::setup);
    task.reference =
        binder.steps(point.reference, Binder::Role::reference, point.reference_skipped);
    note_missing_torch(point.reference, modules.device.traits, task);
    task.setup_copies = binder.copies_of(task.setup);
    task.modules = binder.take_facts();
    binder.refuse_unknown_symbols();
    for (plan::Point& check : point.checks)
      task.checks.push_back(compile::bind(std::move(check), modules));
  }
  task.buffers = std::move(point.buffers);
  task.symbols = std::move(point.symbols);
  task.shows = std::move(point.shows);
  return task;
}

}  // namespace gpuexp::compile
