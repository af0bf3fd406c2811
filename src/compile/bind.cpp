#include "compile/bind.h"

#include <fmt/core.h>

#include <algorithm>

#include "backend/python/installation.h"
#include "compile/arguments.h"
#include "compile/diagnostics.h"
#include "compile/python.h"
#include "plan/data_files/data_file.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

[[noreturn]] void refuse_pointer(const Symbol& symbol, const backend::Type& type,
                                 std::string_view removal, std::string_view buffer) {
  throw InputError(
      symbol.at,
      "'{0}' is a {1}, and a pointer cannot be filled; {2}, write a kernel that assigns its "
      "argument to {0}, and run that first with `setup: [{{kernel: KERNEL, args: [{3}]}}]`",
      symbol.name, type.name, removal, buffer);
}

void validate_holder(const Symbol& symbol, const backend::Type& type, const Buffer& buffer) {
  if (type.form != backend::Type::Form::value)
    refuse_pointer(symbol, type, "remove `symbol`", buffer.name);
  if (type.element.value_or(buffer.type) == buffer.type &&
      type.size_bytes == buffer.size * size_of(buffer.type))
    return;
  const ElementType wanted = type.element.value_or(buffer.type);
  throw InputError(
      symbol.at, "'{}' is a {}, but its buffer has {} of {}; {}", symbol.name, type.name,
      counted(buffer.size, "element"), name_of(buffer.type),
      type.size_bytes % size_of(wanted) != 0
          ? fmt::format("give '{}' `type: uint8, size: {}`", buffer.name, type.size_bytes)
          : fmt::format("give '{}' `type: {}, size: {}`", buffer.name, name_of(wanted),
                        type.size_bytes / size_of(wanted)));
}

void validate_symbol(const Symbol& symbol, const backend::Type& type) {
  const auto* file = std::get_if<DataFile>(&symbol.init);
  const bool is_raw = file != nullptr && !file->layout.type;
  if (type.form != backend::Type::Form::value)
    refuse_pointer(symbol, type, "move its data from `symbols` to `buffers`", "BUFFER");
  if (!type.element && !is_raw) {
    throw InputError(
        symbol.at, fmt::format("'{}' is a {}; `symbols` fills numbers and arrays of them, so for a "
                               "struct, save its {} bytes in a file, and write {{file: FILE.bin}}",
                               symbol.name, type.name, type.size_bytes));
  }
  if (file == nullptr) return;
  if (!is_raw) {
    plan::check_fits(*file, symbol.name, *type.element, type.size_bytes / size_of(*type.element));
    return;
  }
  plan::inspect(file->path, "", type.element, file->at);  // refuses a text file
  if (file->layout.size_bytes != type.size_bytes) {
    const std::string advice =
        type.element
            ? fmt::format("check the count and the type of what was saved: it must be {} of {}",
                          counted(type.size_bytes / size_of(*type.element), "element"),
                          name_of(*type.element))
            : "save exactly one such value, with its padding";
    throw InputError(file->at, "this file holds {} bytes, but '{}' is a {} of {} bytes; {}",
                     file->layout.size_bytes, symbol.name, type.name, type.size_bytes, advice);
  }
}

CallTraits traits_of(const plan::Call& call, const Sampling& sampling) {
  constexpr double library_loading_s = 20;  // cuBLAS, for one, loads its kernels at the first call
  const bool is_python = call.kind == CallKind::python;
  const bool is_host = call.kind == CallKind::host;
  // A host function keeps its statics. And in a process that had run CUB's histogram, every kernel
  // of every later point took 0.3 µs longer on an H100; rewritten PTX might do the same.
  return {.runs_host_code = is_host || is_python,
          .needs_interpreter = is_python,
          .taints_process = is_host || call.source.pass.has_value(),
          .loading_s = is_host || is_python ? library_loading_s : 0,
          .compiling_s = is_python ? python_call_limit_s(sampling) : 0};
}

void set_instance(Call& call, std::size_t instance) {
  call.location.instance = instance;
  for (Variable& variable : call.variables) variable.location.instance = instance;
}

class Binder {
 public:
  Binder(const plan::Point& point, const Modules& modules) : point_(point), modules_(modules) {}

  enum class Use { variant, setup, reference };

  // Returns the traits of all the steps that have been bound and can run.
  const CallTraits& traits() const { return traits_; }

  Steps steps(std::span<const plan::Call> calls, Use use, const std::string& skipped = {}) {
    if (!skipped.empty()) return {.obstacle = Failure{Status::skipped, skipped}};
    if (use == Use::variant) refuse_timed_copies(calls);
    can_run_ = true;
    instance_ = use == Use::setup       ? setup_instance
                : use == Use::reference ? reference_instance
                                        : next_variant_instance_++;
    Steps bound;
    codes_.clear();
    found_.clear();
    for (const plan::Call& call : calls) {
      call.python ? add_python(call, use, bound) : add_compiled(call, calls, use, bound);
      bound.traits.merge(traits_of(call, point_.sampling));
    }
    bound.obstacle ? bound.calls.clear() : traits_.merge(bound.traits);
    return bound;
  }

  // A derived variant never makes the experiment invalid, and is no reason to run it.
  Task::Variant variant(const plan::Variant& given) {
    const std::size_t used = used_.size();
    const bool could_run = can_run_;
    Steps bound;
    exceeds_device_ = false;
    try {
      bound = steps(given.calls, Use::variant, given.skipped);
    } catch (const InputError& error) {
      if (given.role == Role::declared) throw;
      const char* where = given.role == Role::revision ? "at that revision" : "once rewritten";
      bound.obstacle = {Status::skipped, fmt::format("{}, {}", where, error.problem())};
    }
    if (exceeds_device_ && given.name != given.family) bound.obstacle->status = Status::skipped;
    if (given.role != Role::declared) {
      used_.resize(used);
      can_run_ = could_run;
    }
    std::vector<KernelInfo> kernels;
    kernels.reserve(given.calls.size());
    for (const plan::Call& call : given.calls) {
      kernels.push_back({call.function, call.launch, describe(call.args, point_.buffers),
                         bound.obstacle ? std::nullopt : codes_[kernels.size()]});
    }
    for (std::size_t k = 0; k < bound.calls.size() && bound.traits.runs_host_code; ++k) {
      const Location& location = bound.calls[k].location;
      if (codes_[k]) facts_[location.module].kernels[location.symbol] = *codes_[k];
    }
    // What host code launches shows only when it runs.
    if (std::ranges::count(given.calls, CallKind::kernel, &plan::Call::kind) < std::ssize(kernels))
      kernels.clear();
    Task::Variant variant{given.name,         given.family,   given.params,     given.role,
                          given.origin,       given.baseline, given.cache,      given.work,
                          std::move(kernels), given.is_timed, std::move(bound), given.rules,
                          given.buffers};
    variant.work_from_buffers = given.work_from_buffers;
    variant.remark = given.remark;
    variant.may_be_stale = given.may_be_stale;
    if (!variant.steps.obstacle) add_own_checks(given, variant);
    return variant;
  }

  bool can_run() const { return can_run_; }

  // Each library of a variant or of the reference has globals of its own, such as a cuBLAS handle,
  // for the host functions of `setup` to make.
  std::vector<Steps> copies_of(const Steps& setup) const {
    std::vector<Steps> copies(setup.calls.size(), {.traits = setup.traits});
    for (std::size_t k = 0; k < copies.size(); ++k) {
      for (const auto& [library, to_set_up] : to_set_up_) {
        const auto& [module, functions] = to_set_up;
        if (setup.calls[k].kind != CallKind::host || !functions.contains(setup.calls[k].function))
          continue;
        Call& copy = copies[k].calls.emplace_back(setup.calls[k]);
        copy.location = module->entries.at(copy.function).location;
        copy.variables = module->variables;
        set_instance(copy, library.second);
      }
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
          "the source has no __constant__ or __device__ variable '{}'; check the name and its "
          "namespace, {}",
          symbol.name,
          has_lower_case(symbol.name)
              ? "and that the first file in `source` declares it"
              : fmt::format("or for a macro, write `defines: {{{}: VALUE}}`", symbol.name));
    }
  }

 private:
  // A variant's own reference answers for the buffers that it is given. If it cannot run, those are
  // not known, and the variant must not be held to the experiment's answer in its place.
  void add_own_checks(const plan::Variant& given, Task::Variant& variant) {
    for (const plan::Call& test : given.tests)
      variant.tests.push_back(steps({&test, 1}, Use::reference, given.checks_skipped));
    if (given.reference.empty()) return;
    variant.reference = steps(given.reference, Use::reference, given.checks_skipped);
    for (Rule& rule : variant.rules) rule.by_own_reference = variant.reference.obstacle.has_value();
    for (const Call& call : variant.reference.calls) {
      for (const PointerPatch& patch : call.patches)
        variant.rules[patch.buffer].by_own_reference = true;
      for (const Symbol& symbol : point_.symbols) {
        if (symbol.buffer && contains(call.variables, symbol.name, &Variable::name))
          variant.rules[*symbol.buffer].by_own_reference = true;
      }
      if (!call.python) continue;
      for (const auto* tensors : {&call.python->buffers, &call.python->returns}) {
        for (const Tensor& tensor : *tensors) variant.rules[tensor.buffer].by_own_reference = true;
      }
    }
  }

  void add_compiled(const plan::Call& call, std::span<const plan::Call> calls, Use use,
                    Steps& bound) {
    const Modules::Built*& found = found_[{call.kind, call.source, call.function}];
    if (found == nullptr) {
      found = &modules_.built[modules_.index_of.at(modules_.unit_of(call, calls, point_.symbols))];
      used_.push_back(found);
    }
    const Modules::Built& module = *found;
    if (module.error.empty()) {
      bound.calls.push_back(bind(call, module, /*may_widen=*/use == Use::reference));
    } else if (module.missing == call.function || !fs::exists(call.source.file)) {
      refuse_missing(call);
    } else if (!bound.obstacle) {
      exceeds_device_ = module.exceeds_device;
      bound.obstacle = module.skipped.empty() ? Failure{Status::compile_error, module.error}
                                              : Failure{Status::skipped, module.skipped};
    }
  }

  void add_python(const plan::Call& call, Use use, Steps& bound) {
    if (!call.source.file.empty() && !fs::exists(call.source.file)) refuse_missing(call);
    const std::string unusable = backend::python::why_unusable(modules_.device.traits);
    if (!unusable.empty()) bound.obstacle = {Status::skipped, unusable};
    if (const auto extension = extension_of(call)) {
      add_compiled(*extension, {&*extension, 1}, use, bound);
    } else {
      bound.calls.emplace_back();
      codes_.emplace_back();
    }
    if (bound.obstacle) return;
    bound.calls.back() =
        bind_python(call, point_, *modules_.fingerprints, use == Use::variant, bound.calls.back());
    set_instance(bound.calls.back(), 0);  // Python loads an extension itself, and only once
    bound.calls.back().location.instance = instance_;
  }

  Call bind(const plan::Call& call, const backend::Module& module, bool may_widen) {
    const auto entry = module.entries.find(call.function);
    if (entry == module.entries.end()) refuse_missing(call);
    Call bound{call.kind, call.function, module.identity, entry->second.location, call.launch};
    lay_out_arguments(call, entry->second.parameters, point_.buffers, may_widen, bound);
    for (const Symbol& symbol : point_.symbols) {
      const auto type = module.symbols.find(symbol.name);
      if (type == module.symbols.end()) continue;
      symbol.buffer ? validate_holder(symbol, type->second, point_.buffers[*symbol.buffer])
                    : validate_symbol(symbol, type->second);
    }
    if (entry->second.code) bound.code_bytes = entry->second.code->code_bytes;
    bound.variables = module.variables;
    bound.unset = module.unset;
    std::erase_if(bound.unset,
                  [&](const std::string& name) { return module.symbols.contains(name); });
    codes_.push_back(entry->second.code);
    if (call.kind != CallKind::kernel || module.facts.sites)
      facts_.try_emplace(bound.location.module, module.facts);
    if (call.kind == CallKind::host) set_instance(bound, instance_);
    if (!call.set_up_by.empty())
      to_set_up_[{bound.location.module, instance_}] = {&module, call.set_up_by};
    return bound;
  }

  const plan::Point& point_;
  const Modules& modules_;
  CallTraits traits_;
  std::size_t next_variant_instance_ = first_variant_instance;
  std::vector<const backend::Module*> used_;  // leaves out the modules of derived variants
  bool can_run_ = false;                      // some declared variant is within the device's limits
  std::map<std::string, ModuleFacts> facts_;
  // For each module and instance that `setup` must prepare, the functions that it calls there.
  std::map<std::pair<std::string, std::size_t>,
           std::pair<const backend::Module*, std::set<std::string>>>
      to_set_up_;

  // These members describe the last steps bound. `found_` saves lookups in a long loop.
  std::vector<std::optional<CodeFacts>> codes_;
  std::map<std::tuple<CallKind, Source, std::string>, const Modules::Built*> found_;
  bool exceeds_device_ = false;
  std::size_t instance_ = 0;
};

}  // namespace

Task bind(plan::Point point, const Modules& modules) {
  Task task{.experiment = point.experiment,
            .params = point.params,
            .baseline = point.baseline,
            .claims = point.claims,
            .reference_buffers = point.reference_buffers,
            .sampling = point.sampling};
  Binder binder(point, modules);
  for (const plan::Variant& variant : point.variants)
    task.variants.push_back(binder.variant(variant));
  if (binder.can_run()) {
    task.setup = binder.steps(point.setup, Binder::Use::setup);
    task.reference = binder.steps(point.reference, Binder::Use::reference, point.reference_skipped);
    task.setup_copies = binder.copies_of(task.setup);
    task.modules = binder.take_facts();
    if (!point.has_one_variant_of_many) binder.refuse_unknown_symbols();
    for (plan::Point& check : point.checks)
      task.traits.merge(task.checks.emplace_back(compile::bind(std::move(check), modules)).traits);
  }
  task.traits.merge(binder.traits());
  task.buffers = std::move(point.buffers);
  task.symbols = std::move(point.symbols);
  task.shows = std::move(point.shows);
  return task;
}

}  // namespace gpuexp::compile
