#include "measure/bench.h"

#include <algorithm>
#include <cstring>

#include "compile/arguments.h"
#include "device/library.h"

namespace gpuexp::measure {
namespace {

// A library such as cuBLAS loads its kernels at the first call.
constexpr double first_call_allowance_s = 20;

void add_buffers(std::span<const plan::Argument> arguments, Regions& buffers) {
  for (const plan::Argument& argument : arguments) {
    if (const auto* pointer = std::get_if<plan::Argument::Pointer>(&argument.value))
      buffers.insert(pointer->buffer);
    if (const auto* fields = std::get_if<plan::Argument::Fields>(&argument.value))
      add_buffers(*fields, buffers);
  }
}

}  // namespace

Bench::Bench(device::Device& device, const plan::Point& point, const compile::Modules& modules,
             Watch watch, bool guarded)
    : device_(device),
      point_(point),
      modules_(modules),
      watch_(std::move(watch)),
      workspace_(device, point, guarded) {}

void Bench::announce(Actor actor, double extra_s) const {
  watch_({actor, point_.sampling.timeout_s + extra_s});
}

Contender Bench::bind(Actor actor, std::span<const plan::Call> steps, Cache cache) {
  announce(actor, first_call_allowance_s);  // loading a library runs its constructors
  Contender contender{.actor = actor, .cache = cache, .steps = steps};
  for (const plan::Call& call : steps) {
    const compile::Module& module = modules_.of(point_, steps, call);
    const compile::Entry& entry = module.entries.at(call.function);
    workspace_.add(module);
    contender.calls.push_back(
        {call.kind, &entry, call.launch,
         lay_out_arguments(call, entry, point_.buffers, workspace_.buffer_addresses())});
    add_buffers(call.args, contender.uses);
  }
  return contender;
}

void Bench::run_untimed(const Contender& contender) {
  workspace_.restore();
  announce(contender.actor, plan::has_host_function(contender.steps) ? first_call_allowance_s : 0);
  for (std::size_t i = 0; i < contender.calls.size(); ++i) {
    if (contender.calls[i].kind == plan::CallKind::cpu) {
      run_on_host_copies(contender.steps[i], contender.calls[i]);
    } else {
      device_.run(contender.calls[i]);
    }
  }
  announce_idle();
}

void Bench::run_on_host_copies(const plan::Call& call, device::Invocation invocation) {
  // The copies have the buffers' guard zones around them, and take any stray write back.
  Regions used;
  add_buffers(call.args, used);
  std::vector<std::vector<std::byte>> copies(point_.buffers.size());
  std::vector<void*> addresses(copies.size());
  for (const std::size_t i : used) {
    const device::Bytes whole = workspace_.with_guards(i);
    copies[i].resize(whole.size);
    device_.transfer(copies[i].data(), whole.data, whole.size);
    addresses[i] = copies[i].data() + (bytes_of(workspace_.live(i)).data - whole.data);
  }
  invocation.arguments = lay_out_arguments(call, *invocation.entry, point_.buffers, addresses);
  device::call_in_library(invocation);
  workspace_.disown_changed_variables();
  for (const std::size_t i : used) {
    device_.transfer(workspace_.with_guards(i).data, copies[i].data(), std::ssize(copies[i]));
  }
}

void Bench::record(Contender& contender) {
  const bool capturing = plan::has_host_function(contender.steps);
  if (capturing) {  // its first call may allocate
    run_untimed(contender);
    workspace_.find_changes();
  }
  watch_({contender.actor, point_.sampling.timeout_s + first_call_allowance_s, capturing});
  contender.bracket = device_.record(contender.calls);
}

void Bench::stage(const Contender& contender) {
  workspace_.restore();
  device_.evict_cache();  // for a warm run too, so that it does not depend on what ran before
  stage_after_empty(contender);
}

void Bench::stage_after_empty(const Contender& contender) {
  if (contender.cache == Cache::warm) {
    for (const std::size_t buffer : contender.uses) {
      device_.load_into_cache(bytes_of(workspace_.live(buffer)));
    }
  }
  workspace_.mark_changed(contender.changes);
}

void Bench::run_alone(Contender& contender) {
  announce(contender.actor);
  contender.bracket->enqueue();
  contender.run_s = device_.collect_ns().front() / 1e9;
  announce_idle();
}

double Bench::restoring_s(const Contender& contender) const {
  constexpr double slow_copy_bytes_per_s = 10e9;
  double total_s = 0;
  for (const std::size_t region : contender.changes)
    total_s += workspace_.live(region).size_bytes() / slow_copy_bytes_per_s;
  return total_s;
}

void Bench::refuse_stray_writes(Actor actor) const {
  if (const auto stray = workspace_.find_stray_write()) {
    announce(actor);
    throw StrayWrite(*stray);
  }
}

}  // namespace gpuexp::measure
