#include "compile/compile.h"

#include <algorithm>
#include <mutex>

#include "backend/backend.h"
#include "backend/python/installation.h"
#include "compile/cache.h"
#include "compile/diagnostics.h"
#include "compile/python.h"
#include "init/declarations.h"
#include "support/files.h"
#include "support/interrupt.h"
#include "support/parallel.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

using backend::Module;
using Batch = std::span<const Unit>;

std::string without_arguments(const std::string& name) { return name.substr(0, name.find('<')); }

// Whether the name, without namespaces or template arguments, appears in the source.
bool is_mentioned(const Source& source, const std::string& name) {
  const std::string plain = without_arguments(name);
  return fs::exists(source.file) && init::mentions(source.file, source.include_directories,
                                                   plain.substr(plain.rfind(':') + 1));
}

class Builder {
 public:
  // Units of one source compile together, since starting the compiler costs as much as dozens of
  // small kernels. Beyond this many units, using another core is quicker.
  std::size_t largest_batch = 32;

  Builder(Modules start, Progress progress)
      : progress_(std::move(progress)), modules_(std::move(start)) {}

  void want(const plan::Point& point) {
    for (const plan::Variant& variant : point.variants) {
      // A device that cannot run host code skips such a variant, which must not hide this mistake.
      if (variant.role == Role::declared && !variant.skipped.empty()) note_host_code(variant.calls);
    }
    if (std::ranges::count(point.variants, "", &plan::Variant::skipped) == 0) return;
    for (const plan::Variant& variant : point.variants) {
      for (const auto steps : variant.all_steps()) want(steps, point.symbols, variant.role);
    }
    for (const plan::Point& check : point.checks) want(check);
    want(point.setup, point.symbols);
    has_setup_ |= !point.setup.empty();
    if (point.reference_skipped.empty()) want(point.reference, point.symbols);
  }

  Modules finish() && {
    for (auto& [shared, units] : wanted_) {
      std::erase_if(units, [&](const Unit& unit) { return take_from_earlier_batch(unit); });
      for (const std::string& name : shared.exports.symbols) {
        if (is_mentioned(shared.source, name)) mentioned_symbols_.insert(name);
      }
      for (std::size_t i = 0; i < units.size(); i += largest_batch) {
        add(Batch(units).subspan(i, std::min(largest_batch, units.size() - i)));
      }
    }
    while (!waiting_.empty()) {
      const std::vector<Batch> round = std::exchange(waiting_, {});
      parallel_for(round.size(), [&](std::size_t i) { build(round[i]); });
    }
    return std::move(modules_);
  }

 private:
  void want(std::span<const plan::Call> steps, std::span<const Symbol> symbols,
            Role role = Role::declared) {
    for (const plan::Call& call : steps) {
      if (!call.python) find_toolchain(call.kind);
    }
    if (role == Role::declared) note_host_code(steps);
    std::set<std::tuple<CallKind, Source, std::string>> seen;  // a loop has thousands of steps
    for (const plan::Call& call : steps) {
      if (!seen.emplace(call.kind, call.source, call.function).second) continue;
      if (call.python) {
        modules_.uses_interpreter = true;
        if (const auto extension = extension_of(call)) want({&*extension, 1}, symbols, role);
        continue;
      }
      Unit unit = modules_.unit_of(call, steps, symbols);
      if (!modules_.index_of.try_emplace(unit).second) continue;
      wanted_[{unit.toolchain, unit.source, {.symbols = unit.exports.symbols}}].push_back(unit);
    }
  }

  void note_host_code(std::span<const plan::Call> steps) {
    for (const plan::Call& call : steps) {
      if (!call.python && call.kind != CallKind::kernel &&
          host_code_.emplace(call.source.file, call.function).second)
        refuse_kernel_as_host_code(call);
    }
  }

  void find_toolchain(CallKind kind) {
    if (modules_.toolchains.contains(kind)) return;
    std::shared_ptr<const backend::Toolchain> toolchain =
        backend::backend_of(modules_.device).toolchain(kind, modules_.device);
    for (const auto& [other_kind, other] : modules_.toolchains) {
      if (other->identity() == toolchain->identity()) toolchain = other;
    }
    modules_.toolchains[kind] = toolchain;
  }

  bool take_from_earlier_batch(const Unit& unit) {
    const auto entry = cache_.batch_of(unit);
    if (!entry) return false;
    const auto [known, is_new] = earlier_batches_.try_emplace(*entry);
    if (auto module = is_new ? cache_.find(*entry) : std::nullopt) {
      if (has_setup_ && !module->variables.empty()) return false;  // `setup` must share it
      known->second = modules_.built.size();
      modules_.built.push_back({std::move(*module), unit.toolchain});
    }
    if (known->second) modules_.index_of[unit] = *known->second;
    return known->second.has_value();
  }

  void add(Batch batch) {
    waiting_.push_back(batch);
    ++total_;
  }

  // One bad template instance fails its whole batch, so the batch is halved until it is alone.
  void build(Batch batch) {
    Unit all = batch.front();
    for (const Unit& unit : batch)
      all.exports.functions.insert(unit.exports.functions.begin(), unit.exports.functions.end());
    bool divisible = false;
    Module module = try_to_build(all, divisible);
    const std::string skipped = lacks_torch(module)
                                    ? why_no_extensions(modules_.device.traits, *all.toolchain)
                                    : needs_other_gpu(all.source, module.error);
    if (lacks_torch(module) && skipped.empty()) {
      all.source = backend::python::as_extension(all.source);
      module = try_to_build(all, divisible);
    }
    for (const std::string& name : all.exports.functions) {
      if (divisible && batch.size() == 1 && !module.exceeds_device && is_missing(all, name))
        module.missing = name;
    }
    const bool is_as_asked =
        all.source == batch.front().source && module.symbols.size() == all.exports.symbols.size();
    for (const Unit& unit : batch) {
      if (batch.size() > 1 && module.error.empty() && is_as_asked) cache_.note_batch(unit, all);
    }

    const std::lock_guard lock(mutex_);
    if (divisible && batch.size() > 1) {
      add(batch.first(batch.size() / 2));
      add(batch.subspan(batch.size() / 2));
    } else {
      for (const Unit& unit : batch) modules_.index_of[unit] = modules_.built.size();
      modules_.built.push_back({std::move(module), all.toolchain, skipped});
    }
    if (progress_) progress_(++done_, total_);
  }

  // Sets `divisible` if the build fails although the file compiles without these functions.
  Module try_to_build(Unit unit, bool& divisible) {
    const Source& source = unit.source;
    if (!fs::exists(source.file))
      return {.error = "no such file", .missing = source.file.filename()};
    // A variant with a source of its own need not have the symbols that another source has.
    std::erase_if(unit.exports.symbols, [&](const std::string& name) {
      return mentioned_symbols_.contains(name) && !is_mentioned(source, name);
    });
    Module module = cache_.get(unit);
    const bool exports_nothing = unit.exports == backend::Exports{{extension_entry}};
    if (module.error.empty() || exports_nothing) return module;
    if (Module bare = cache_.get({unit.toolchain, source}); !bare.error.empty()) return bare;
    // A symbol's name may stand in the file as something else, such as a parameter.
    const auto is_no_variable = [&](const std::string& name) {
      return !cache_.get({unit.toolchain, source, {.symbols = {name}}}).error.empty();
    };
    if (std::erase_if(unit.exports.symbols, is_no_variable) > 0)
      return try_to_build(unit, divisible);
    divisible = true;
    return module;
  }

  // Whether a unit failed because the source has no function of that name, which is the
  // experiment's mistake and not the source's. Reading the text misses headers and macros, so the
  // compiler is asked.
  bool is_missing(const Unit& unit, const std::string& name) {
    const std::string plain = without_arguments(name);
    const auto kernels = init::find_kernels(unit.source.file, unit.source.include_directories);
    const auto found = std::ranges::find(kernels, plain, &init::KernelDeclaration::name);
    if (found != kernels.end()) return plain == name && !found->template_parameters.empty();
    const bool is_host_code = host_code_.contains({unit.source.file, name});
    if (is_mentioned(unit.source, name) && (is_host_code || plain == name)) return !is_host_code;
    return !cache_.get({.toolchain = unit.toolchain, .source = unit.source, .probed = plain})
                .error.empty();
  }

  Progress progress_;
  Modules modules_;
  std::map<Unit, std::vector<Unit>> wanted_;  // grouped by all but their functions
  std::set<std::pair<fs::path, std::string>> host_code_;
  std::set<std::string> mentioned_symbols_;
  bool has_setup_ = false;
  std::map<fs::path, std::optional<std::size_t>> earlier_batches_;  // to their indices in `built`
  ModuleCache cache_{cache_directory(), *modules_.fingerprints};
  std::mutex mutex_;
  std::vector<Batch> waiting_;
  std::size_t done_ = 0;
  std::size_t total_ = 0;
};

// Builds again if the cache is deleted meanwhile.
Modules until_on_disk(const std::function<Modules()>& build) {
  for (int rebuilds = 0; rebuilds <= max_rebuilds; ++rebuilds) {
    if (Modules modules = build(); modules.are_on_disk()) return modules;
  }
  throw_cache_keeps_disappearing();
}

}  // namespace

Unit Modules::unit_of(const plan::Call& call, std::span<const plan::Call> steps,
                      std::span<const Symbol> symbols) const {
  const auto is_odd = [](const fs::path& file) {
    return file.native().find_first_of("\"\n") != std::string::npos;
  };
  if (is_odd(call.source.file) || std::ranges::any_of(call.source.linked, is_odd)) {
    throw InputError(call.at,
                     "C++ cannot include a path with a quote or a line break; rename the file in "
                     "`source`, or the folder above it that has one");
  }
  Unit unit{toolchains.at(call.kind).get(), call.source};
  for (const Symbol& symbol : symbols) unit.exports.symbols.insert(symbol.name);
  for (const plan::Call& step : steps) {
    if (!step.python && step.source == call.source &&
        toolchains.at(step.kind).get() == unit.toolchain) {
      unit.exports.functions.insert(step.function);
      unit.exports.functions.insert(step.set_up_by.begin(), step.set_up_by.end());
    }
  }
  return unit;
}

std::vector<const Modules::Built*> Modules::used_by(const plan::Point& point,
                                                    std::size_t variant) const {
  std::vector<const Built*> used;
  const auto add = [&](const plan::Call& call, std::span<const plan::Call> steps) {
    if (!toolchains.contains(call.kind)) return;
    const auto found = index_of.find(unit_of(call, steps, point.symbols));
    if (found != index_of.end()) used.push_back(&built[found->second]);
  };
  for (const auto steps : point.variants[variant].all_steps()) {
    for (const plan::Call& call : steps) {
      if (!call.python) add(call, steps);
      if (const auto extension = call.python ? extension_of(call) : std::nullopt)
        add(*extension, {&*extension, 1});
    }
  }
  for (const plan::Point& check : point.checks)
    std::ranges::copy(used_by(check, variant), std::back_inserter(used));
  used.erase(std::ranges::unique(used).begin(), used.end());
  return used;
}

bool Modules::are_on_disk() const {
  return std::ranges::all_of(built, [](const Module& module) {
    return module.entries.empty() || fs::exists(module.entries.begin()->second.location.module);
  });
}

std::string Modules::compiler() const {
  std::vector<std::string> versions{
      built.empty() ? "" : built.front().toolchain->version(),
      uses_interpreter ? backend::python::installation().version : ""};
  std::erase(versions, "");
  return join(versions, ", ");
}

Modules compile_modules(const plan::Plan& plan, const Progress& progress) {
  return until_on_disk([&] {
    Builder builder({.device = plan.device()}, progress);
    for (std::size_t i = 0; i < plan.size(); ++i) {
      throw_if_interrupted();
      builder.want(plan.point(i));
    }
    return std::move(builder).finish();
  });
}

Modules compile_modules(const plan::Point& point, const Modules& earlier) {
  return until_on_disk([&] {
    Builder builder({earlier.device, earlier.toolchains, earlier.fingerprints}, {});
    const auto has_variables = [](const Module& module) { return !module.variables.empty(); };
    builder.largest_batch =
        !point.setup.empty() && std::ranges::any_of(earlier.built, has_variables)
            ? SIZE_MAX / 2  // one module, so that all see what `setup` leaves in its variables
            : std::clamp<std::size_t>(2 * point.variants.size() / core_count() + 1, 4,
                                      builder.largest_batch);
    builder.want(point);
    return std::move(builder).finish();
  });
}

}  // namespace gpuexp::compile
