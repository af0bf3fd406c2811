#include "compile/compile.h"

#include <algorithm>
#include <mutex>

#include "compile/cache.h"
#include "compile/source/declarations.h"
#include "compile/validate.h"
#include "support/files.h"
#include "support/interrupt.h"
#include "support/parallel.h"

namespace gpuexp::compile {
namespace {

// Units of one source compile together, since starting the compiler costs as much as dozens of
// small kernels. Past this many, using another core is quicker.
constexpr std::size_t largest_batch = 32;

using Batch = std::span<const Unit>;

Unit without_functions(Unit unit) {
  unit.functions.clear();
  return unit;
}

// The units that the plan needs, by the source that they share.
std::map<std::string, std::vector<Unit>> gather(const plan::Plan& plan) {
  const DeviceKind device = plan.device().kind;
  std::set<std::string> seen;
  std::set<std::pair<fs::path, std::string>> host_code;
  std::map<std::string, std::vector<Unit>> units;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    throw_if_interrupted();
    const plan::Point point = plan.point(i);
    for (const Steps& steps : steps_to_compile(point, device)) {
      const bool is_past = steps.variant != nullptr && steps.variant->from_revision;
      for (const plan::Call& call : steps.calls) {
        if (call.kind != plan::CallKind::kernel && !is_past &&
            host_code.emplace(call.source.file, call.function).second) {
          refuse_kernel_as_host_code(call);
        }
        const Unit unit = Unit::of(call, steps.calls, point.symbols, device);
        if (seen.insert(unit.key()).second) units[without_functions(unit).key()].push_back(unit);
      }
    }
  }
  return units;
}

class Builder {
 public:
  Builder(const DeviceInfo& device, const Progress& progress)
      : arch_(device.arch), progress_(progress) {
    modules_.device = device.kind;
  }

  void add(Batch batch) {
    const Target target = batch.front().target;
    if (auto& toolchain = toolchains_[target]; !toolchain) {
      toolchain = target == Target::cubin          ? cubin_toolchain(arch_)
                  : target == Target::host_library ? library_toolchain(arch_)
                                                   : cpu_toolchain();
      modules_.compiler = toolchain->version();
    }
    waiting_.push_back(batch);
    ++total_;
  }

  Modules finish() && {
    while (!waiting_.empty()) {
      const std::vector<Batch> round = std::exchange(waiting_, {});
      parallel_for(round.size(), [&](std::size_t i) { build(round[i]); });
    }
    return std::move(modules_);
  }

 private:
  // One bad template instance fails its whole batch, so that is halved until the bad one is alone.
  void build(Batch batch) {
    Unit all = batch.front();
    for (const Unit& unit : batch)
      all.functions.insert(unit.functions.begin(), unit.functions.end());
    bool divisible = false;
    Module module = try_to_build(all, divisible);

    const std::lock_guard lock(mutex_);
    if (divisible && batch.size() > 1) {
      add(batch.first(batch.size() / 2));
      add(batch.subspan(batch.size() / 2));
    } else {
      for (const Unit& unit : batch) modules_.index_by_unit[unit.key()] = modules_.built.size();
      modules_.built.push_back(std::move(module));
    }
    if (progress_) progress_(++done_, total_);
  }

  // Sets `divisible` if it fails although the file compiles without these functions.
  Module try_to_build(Unit unit, bool& divisible) {
    const plan::Source& source = unit.source;
    if (!fs::exists(source.file))
      return {.error = "no such file", .missing = source.file.filename()};
    // A variant with a source of its own need not have the experiment's symbols.
    std::erase_if(unit.symbols,
                  [&](const std::string& name) { return !is_mentioned(source, name); });
    const Toolchain& toolchain = *toolchains_.at(unit.target);
    Module module = cache_.get(unit, toolchain);
    if (module.error.empty()) return module;
    if (Module bare = cache_.get({unit.target, source}, toolchain); !bare.error.empty())
      return bare;
    // A symbol's name may stand in the file as something else, such as a parameter.
    const auto is_no_variable = [&](const std::string& name) {
      return !cache_.get({unit.target, source, {name}}, toolchain).error.empty();
    };
    if (std::erase_if(unit.symbols, is_no_variable) > 0) return try_to_build(unit, divisible);
    divisible = true;
    for (const std::string& name : unit.functions) {
      if (!is_declared(unit, name)) module.missing = name;
    }
    return module;
  }

  // Without namespaces or template arguments.
  static bool is_mentioned(const plan::Source& source, std::string_view name) {
    name = name.substr(0, name.find('<'));
    return mentions(source.file, source.include_directories, name.substr(name.rfind(':') + 1));
  }

  static bool is_declared(const Unit& unit, const std::string& name) {
    const std::string plain = name.substr(0, name.find('<'));
    const auto kernels = find_kernels(unit.source.file, unit.source.include_directories);
    const auto found = std::ranges::find(kernels, plain, &KernelDeclaration::name);
    if (found != kernels.end()) return plain != name || found->template_parameters.empty();
    return unit.target == Target::host_library && is_mentioned(unit.source, name);
  }

  std::string arch_;
  const Progress& progress_;
  ModuleCache cache_{cache_directory()};
  std::map<Target, std::unique_ptr<Toolchain>> toolchains_;
  std::mutex mutex_;
  std::vector<Batch> waiting_;
  std::size_t done_ = 0;
  std::size_t total_ = 0;
  Modules modules_;
};

}  // namespace

Modules compile(const plan::Plan& plan, const Progress& progress) {
  const auto units = gather(plan);
  Builder builder(plan.device(), progress);
  for (const auto& [source, list] : units) {
    for (std::size_t i = 0; i < list.size(); i += largest_batch) {
      builder.add(Batch(list).subspan(i, std::min(largest_batch, list.size() - i)));
    }
  }
  Modules modules = std::move(builder).finish();
  for (std::size_t i = 0; i < plan.size(); ++i) {
    throw_if_interrupted();
    validate(plan.point(i), modules);
  }
  return modules;
}

}  // namespace gpuexp::compile
