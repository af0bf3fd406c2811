#include "measure/timing/launched_kernels.h"

#include <algorithm>

#include "support/hash.h"
#include "support/signature.h"

namespace gpuexp::measure {
namespace {

std::string short_name(const std::string& symbol) {
  constexpr std::size_t max_characters = 160;
  const std::string name = Signature(symbol).name;
  return name.size() > max_characters ? name.substr(0, name.find('<')) + "<...>" : name;
}

std::set<const ModuleFacts*> modules_of(const Task& task, std::span<const Call> calls) {
  std::set<const ModuleFacts*> modules;
  for (const Call& call : calls) {
    if (const auto found = task.modules.find(call.location.module); found != task.modules.end())
      modules.insert(&found->second);
  }
  return modules;
}

// Returns null for a library's kernel, or where two modules have different code of that name.
const CodeFacts* compiled_as(const std::string& symbol,
                             const std::set<const ModuleFacts*>& modules) {
  const CodeFacts* code = nullptr;
  for (const ModuleFacts* module : modules) {
    const auto found = module->kernels.find(symbol);
    if (found == module->kernels.end()) continue;
    if (found->second.hash.empty() || (code != nullptr && code->hash != found->second.hash))
      return nullptr;
    code = &found->second;
  }
  return code;
}

bool has_handles(const Call& call) {
  return std::ranges::any_of(call.patches,
                             [](const PointerPatch& patch) { return patch.handle.has_value(); });
}

}  // namespace

void read_launched_kernels(Runner& runner, const Runnable& runnable, Measurements& measured) {
  const Task& task = runner.task();
  const std::vector<Call>& calls = task.variants[runnable.owner.variant].steps.calls;
  const auto modules = modules_of(task, calls);
  std::vector<backend::Bytes> buffers = runner.workspace().all_memory();
  buffers.resize(task.buffers.size());
  backend::Launched launched = runnable.graph->launched(buffers);
  if (launched.lacks_libraries && launched.kernels.empty() && runnable.seems_idle &&
      !runnable.traits.needs_interpreter) {
    runner.announce(runnable.owner);
    throw backend::Crash(
        "enqueues nothing to time: it launches no kernel, and changes no buffer; look for an early "
        "return, or a launch that fails");
  }
  // A list that lacks a library's kernels would mislead, so the row gets none.
  if (launched.lacks_libraries && (runnable.traits.needs_interpreter ||
                                   std::ranges::any_of(modules, &ModuleFacts::calls_libraries)))
    return;

  bool is_plain = !launched.fingerprint.empty() && std::ranges::none_of(calls, has_handles) &&
                  std::ranges::none_of(modules, &ModuleFacts::has_hidden_state);
  for (KernelInfo& kernel : launched.kernels) {
    const CodeFacts* code = compiled_as(kernel.name, modules);
    is_plain &= code != nullptr;
    if (code != nullptr) launched.fingerprint += (kernel.code = *code)->hash;
    kernel.name = short_name(kernel.name);
  }
  measured.kernels = std::move(launched.kernels);
  measured.runs_overlap = launched.starts_early && runnable.cache == Cache::loop;
  if (is_plain) measured.launches_hash = hash_of(launched.fingerprint);
}

}  // namespace gpuexp::measure
