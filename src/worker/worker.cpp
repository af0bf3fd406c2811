#include "worker/worker.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <set>

#include "backend/python/expression.h"
#include "measure/profiled_run.h"
#include "measure/trial.h"
#include "worker/channel.h"

namespace gpuexp::worker {
namespace {

using measure::Counters;

std::string host_and_device(const DeviceInfo& device, int number) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}:{}", host.data(),
                     device.traits.reports_gpu_time ? std::to_string(number) : device.name);
}

// Counts an empty piece of work, so that a bad name or a refusal shows before any point is
// measured.
Counters try_counters(backend::Device& device, const std::vector<std::string>& metrics) {
  try {
    if (!metrics.empty()) device.count([] {}, metrics, [] {});
    return {metrics};
  } catch (const backend::Unsupported& error) {
    return {metrics, error.what()};
  }
}

// Runs one variant for a profiler, unless an earlier attempt has crashed.
measure::TrialReport try_once(backend::Device& device, const Task& task, std::size_t variant,
                              const measure::Evidence& crashes) {
  measure::TrialReport report = measure::starting_report(task);
  report.evidence.insert(report.evidence.end(), crashes.begin(), crashes.end());
  try {
    if (crashes.empty()) measure::run_once(device, task, variant);
  } catch (const backend::Unsupported& error) {
    report.evidence.push_back({.failure = error.failure()});
  }
  return report;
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

  const auto announce = [&](const measure::Activity& now) { supervisor.send(now); };
  std::set<std::string> loaded_modules;  // a module is never unloaded
  while (const auto message = supervisor.receive()) {
    const auto& [packed_task, crashes] = std::get<Assignment>(*message);
    const Task task = unpack_task(packed_task);
    measure::TrialReport report = job.once ? try_once(*device, task, *job.once, crashes)
                                           : run_trial(*device, task, crashes, counters, announce);
    report.gpu = host_and_device(info, number);
    if (task.traits.needs_interpreter) report.python_files = backend::python::files_looked_at();
    std::fflush(stdout);  // the kernels may have printed
    for (const Task::Variant& variant : task.variants) {
      for (const Call& call : variant.steps.calls) loaded_modules.insert(call.location.module);
    }
    constexpr std::size_t max_modules = 1000;
    supervisor.send(
        Done{std::move(report), task.traits.taints_process || loaded_modules.size() > max_modules});
  }
}

}  // namespace

void serve() {
  prctl(PR_SET_NAME, "gpuexp");
  const Channel supervisor(channel_fd);
  Message last_message;
  try {
    work(supervisor);
    _exit(0);
  } catch (const backend::Uncapturable& error) {
    last_message = Failure{Status::crashed, error.what(), Failure::Kind::not_captured};
  } catch (const backend::Crash& error) {
    last_message = Failure{Status::crashed, error.what()};
  } catch (const measure::OutOfBoundsWrite& error) {
    last_message = Failure{Status::wrong, error.what()};
  } catch (const measure::ScratchWrite& error) {
    last_message = Failure{Status::wrong, error.what(), Failure::Kind::scratch_written};
  } catch (const InputError& error) {
    last_message = Fault{true, error.what()};
  } catch (const std::exception& error) {
    last_message = Fault{false, error.what()};
  }
  std::fflush(stdout);
  supervisor.send(last_message);
  _exit(0);  // a corrupted driver may never let the destructors finish
}

}  // namespace gpuexp::worker
