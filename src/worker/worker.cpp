#include "worker/worker.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <set>

#include "measure/profiled_run.h"
#include "measure/trial.h"
#include "worker/channel.h"

namespace gpuexp::worker {
namespace {

using measure::Counters;

std::string name_of_place(const DeviceInfo& device, int number) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}:{}", host.data(),
                     device.traits.reports_gpu_time ? std::to_string(number) : device.name);
}

// Counts nothing, so that a bad name or a refusal shows before any point is measured.
Counters try_counters(backend::Device& device, const std::vector<std::string>& metrics) {
  try {
    if (!metrics.empty()) device.count([] {}, metrics, [] {});
    return {metrics};
  } catch (const backend::Unsupported& error) {
    return {metrics, error.what()};
  }
}

// A host function keeps its statics. And in a process that had run CUB's histogram, every kernel of
// every later point took 0.3 µs longer on an H100; instrumented code gets no chance to do the like.
bool leaves_traces(const Task& task) {
  return any_steps(task, has_host_function) || task.first_delays > 0;
}

// Gives a record whose one row says how it went.
results::Point try_once(backend::Device& device, const Task& task, std::size_t variant,
                        const measure::Failures& failures) {
  Failure outcome = failures.empty() ? Failure{Status::ok} : failures.begin()->second;
  try {
    if (failures.empty()) measure::run_once(device, task, variant);
  } catch (const backend::Unsupported& error) {
    outcome = error.failure();
  }
  return {.rows = {{.status = outcome.status, .reason = outcome.reason}}};
}

void work(const Channel& supervisor) {
  const Job job = std::get<Job>(supervisor.receive().value());
  const auto [backend, numbers] = backend::select(job.devices);
  const int number = numbers.at(job.slot);
  const DeviceInfo info = backend.describe(number);
  supervisor.send(Found{numbers.size(), info});  // so that it can compile while the device opens
  const auto device = backend.open(number);
  const Counters counters = try_counters(*device, job.metrics);
  supervisor.send(device->timer());

  const measure::Watch watch = [&](const measure::Activity& now) { supervisor.send(now); };
  measure::Failures failures;
  std::set<std::string> loaded;  // a module stays so
  while (const auto message = supervisor.receive()) {
    if (const auto* blame = std::get_if<Blame>(&*message)) {
      failures[blame->owner] = blame->failure;
      continue;
    }
    const Task task = unpack_task(std::get<PackedTask>(*message).bytes);
    results::Point record = job.once ? try_once(*device, task, *job.once, failures)
                                     : run_trial(*device, task, failures, counters, watch);
    failures.clear();
    record.gpu = name_of_place(info, number);
    std::fflush(stdout);  // what the kernels printed
    for (const Task::Variant& variant : task.variants) {
      for (const Call& call : variant.steps.calls) loaded.insert(call.location.module);
    }
    constexpr std::size_t most_modules = 1000;
    supervisor.send(
        Measured{std::move(record), leaves_traces(task) || loaded.size() > most_modules});
  }
}

}  // namespace

void serve() {
  prctl(PR_SET_NAME, "gpuexp");
  const Channel supervisor(channel_fd);
  Message last_words;
  try {
    work(supervisor);
    _exit(0);
  } catch (const backend::Uncapturable& error) {
    last_words = Failure{Status::crashed, error.what(), Failure::Kind::not_captured};
  } catch (const backend::Crash& error) {
    last_words = Failure{Status::crashed, error.what()};
  } catch (const measure::StrayWrite& error) {
    last_words = Failure{Status::wrong, error.what()};
  } catch (const InputError& error) {
    last_words = Fault{true, error.what()};
  } catch (const std::exception& error) {
    last_words = Fault{false, error.what()};
  }
  std::fflush(stdout);
  supervisor.send(last_words);
  _exit(0);  // a spoilt driver may never let the destructors finish
}

}  // namespace gpuexp::worker
