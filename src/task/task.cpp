#include "task/task.h"

#include "support/hash.h"
#include "task/fields.h"

namespace gpuexp {

void CallTraits::merge(const CallTraits& other) {
  runs_host_code |= other.runs_host_code;
  needs_interpreter |= other.needs_interpreter;
  taints_process |= other.taints_process;
  loading_s = std::max(loading_s, other.loading_s);
  compiling_s = std::max(compiling_s, other.compiling_s);
}

std::size_t Task::index_of(const std::string& name) const {
  return std::ranges::find(variants, name, &Variant::name) - variants.begin();
}

bool has_its_modules(const Task& task) {
  const auto is_on_disk = [](const Steps& steps) {
    return std::ranges::all_of(steps.calls, [](const Call& call) {
      return call.location.module.empty() || fs::exists(call.location.module);
    });
  };
  const auto has_modules = [&](const Task::Variant& variant) {
    return is_on_disk(variant.steps) && is_on_disk(variant.reference) &&
           std::ranges::all_of(variant.tests, is_on_disk);
  };
  return is_on_disk(task.setup) && is_on_disk(task.reference) &&
         std::ranges::all_of(task.variants, has_modules) &&
         std::ranges::all_of(task.checks, has_its_modules);
}

std::string identity_of(const Steps& steps) { return hash_of(codec::pack(steps, true)); }
std::string identity_of(const Task& task) { return hash_of(codec::pack(task, true)); }
std::string identity_of_inputs(const Task& task) {
  std::vector<Buffer> declared = task.buffers;
  std::erase_if(declared, [](const Buffer& buffer) { return buffer.converted_from.has_value(); });
  return hash_of(codec::pack(declared, true) + codec::pack(task.symbols, true) +
                 identity_of(task.setup));
}

std::string pack(const Task& task) { return codec::pack(task); }
Task unpack_task(std::string_view bytes) { return codec::unpack<Task>(bytes); }

}  // namespace gpuexp
