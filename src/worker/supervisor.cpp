#include "worker/supervisor.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>

#include "support/hash.h"
#include "support/interrupt.h"

namespace gpuexp::worker {
namespace {

[[noreturn]] void throw_worker_failed(const Failure& failure) {
  throw MachineError(
      fmt::format("the worker process failed: {}; no variant is to blame, so mend any error "
                  "printed above, or else try the device with `gpuexp devices --test`",
                  failure.reason));
}

}  // namespace

Supervisor::Supervisor(Job job, const std::string& python_experiment, StartWorker start_worker)
    : job_(std::move(job)), start_worker_(std::move(start_worker)), slots_(1) {
  start(0, python_experiment);
}

fs::path Supervisor::remembered_device_file() const {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return cache_directory() /
         (hash_of(pack(Job{job_.devices}) + (visible != nullptr ? visible : "all") +
                  hash_of_file("/proc/sys/kernel/random/boot_id")) +
          ".device");
}

std::optional<DeviceInfo> Supervisor::likely_device() const {
  const auto bytes = read_sealed(remembered_device_file());
  return bytes ? std::optional(std::get<Found>(unpack_message(*bytes)).info) : std::nullopt;
}

const DeviceInfo& Supervisor::device() {
  if (found_.devices > 0) return found_.info;
  while (found_.devices == 0) listen();
  slots_.resize(found_.devices);
  for (std::size_t slot = 1; slot < slots_.size(); ++slot) start(slot, slots_[0].python_experiment);
  if (likely_device() != found_.info) write_sealed(remembered_device_file(), pack(found_));
  return found_.info;
}

Timer Supervisor::timer() {
  device();
  while (!std::ranges::all_of(slots_, &Slot::ready)) listen();
  return timer_;
}

void Supervisor::measure(std::deque<std::size_t> indices,
                         const std::function<Task(std::size_t)>& task_of,
                         const Finished& finished) {
  const auto pass_on = [&] {
    for (auto& [attempt, report] : std::exchange(finished_, {}))
      finished(attempt.index, *attempt.task, std::move(report));
  };
  for (bool busy = true; busy;) try {
      for (std::size_t i = 0; i < slots_.size(); ++i) {
        Slot& slot = slots_[i];
        if (!slot.attempt && !indices.empty()) {
          slot.attempt = Attempt{indices.front()};
          indices.pop_front();
        }
        if (!slot.attempt || slot.task_sent) continue;
        if (!slot.attempt->task) slot.attempt->task = task_of(slot.attempt->index);
        const Task& task = *slot.attempt->task;
        const std::string python_experiment = task.traits.needs_interpreter ? task.experiment : "";
        if (slot.needs_replacing || slot.python_experiment != python_experiment)
          start(i, python_experiment);
        if (!slot.ready) continue;
        slot.worker->channel().send(Assignment{pack(*slot.attempt->task), slot.attempt->crashes});
        slot.task_sent = true;
      }
      pass_on();
      busy = std::ranges::any_of(slots_, [](const Slot& slot) { return slot.attempt.has_value(); });
      if (busy) listen();
    } catch (...) {  // whatever stops the run, the tasks that are done still count
      pass_on();
      throw;
    }
}

void Supervisor::retire_workers() {
  for (Slot& slot : slots_) slot.needs_replacing = true;
}

void Supervisor::start_replacements() {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].needs_replacing) start(i, "");
  }
}

void Supervisor::dismiss() const {
  for (const Slot& slot : slots_) slot.worker->kill();
}

void Supervisor::start(std::size_t i, std::string python_experiment) {
  // This assignment ends the old worker before the new one starts.
  slots_[i] = {.python_experiment = std::move(python_experiment),
               .attempt = std::move(slots_[i].attempt)};
  slots_[i].worker = start_worker_(!slots_[i].python_experiment.empty());
  slots_[i].worker->channel().send(Job{job_.devices, job_.metrics, i, job_.once});
}

// Waits a moment for the workers, and handles their messages, deaths and timeouts.
void Supervisor::listen() {
  std::vector<pollfd> watched;
  watched.reserve(slots_.size());
  for (const Slot& slot : slots_) watched.push_back({slot.worker->channel().fd(), POLLIN, 0});
  const auto start = std::chrono::steady_clock::now();
  const bool heard = poll(watched.data(), watched.size(), interrupt_poll_ms) >= 0;
  throw_if_interrupted();
  // A far longer wait means that the run was suspended, which must not count against a kernel.
  const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
  const double waited_s = std::min(waited.count(), 4e-3 * interrupt_poll_ms);
  for (std::size_t i = 0; heard && i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    slot.waited_s += waited_s;
    const double limit_s = slot.activity.limit_s;
    if (watched[i].revents != 0) {
      auto message = slot.worker->channel().receive();
      message ? handle(i, std::move(*message)) : handle_death(i);
    } else if (limit_s > 0 && slot.waited_s > limit_s) {
      blame(i, {Status::timeout,
                fmt::format("still running after {:.3g} s; if it needs longer, raise `timeout` (in "
                            "seconds) in the experiment, or else look for an endless loop",
                            limit_s)});
    }
  }
}

void Supervisor::handle(std::size_t i, Message message) {
  Slot& slot = slots_[i];
  if (const auto* found = std::get_if<Found>(&message)) {
    if (found_.devices == 0) found_ = *found;
  } else if (const auto* timer = std::get_if<Timer>(&message)) {
    timer_ = *timer;
    slot.ready = true;
  } else if (const auto* activity = std::get_if<measure::Activity>(&message)) {
    slot.activity = *activity;
    slot.waited_s = 0;
  } else if (auto* done = std::get_if<Done>(&message)) {
    const auto has_failed = [](const measure::Observation& seen) {
      return seen.outcome != measure::Outcome::passed;
    };
    if (std::ranges::any_of(done->report.evidence, has_failed) && retry_if_modules_are_gone(i))
      return;
    finished_.emplace_back(*std::exchange(slot.attempt, {}), std::move(done->report));
    slot.task_sent = false;
    slot.needs_replacing = done->needs_replacing;
  } else if (const auto* failure = std::get_if<Failure>(&message)) {
    blame(i, *failure);
  } else if (const Fault& fault = std::get<Fault>(message); fault.of_input) {
    throw InputError(fault.message);
  } else {
    throw MachineError(fault.message);
  }
}

void Supervisor::handle_death(std::size_t i) {
  const int status = slots_[i].worker->end();
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  // SIGKILL comes from a person, a scheduler or a lack of memory, and is no variant's fault.
  if (signal == SIGKILL) {
    throw MachineError(
        "the worker process was killed, perhaps for lack of host memory; free some or use smaller "
        "buffers, and run again");
  }
  const std::string reason =
      signal == SIGSEGV || signal == SIGBUS ? "an illegal memory access (segmentation fault)"
      : signal != 0 ? fmt::format("ended the process by a signal ({})", strsignal(signal))
                    : fmt::format("ended the process with exit code {}", WEXITSTATUS(status));
  constexpr int loader_gave_up = 127;
  const bool is_undefined = signal == 0 && WEXITSTATUS(status) == loader_gave_up;
  blame(i, {Status::crashed, reason,
            is_undefined ? Failure::Kind::undefined_function : Failure::Kind::process_ended});
}

// Notes whose code ended the worker. A new worker measures the task again, without that code.
void Supervisor::blame(std::size_t i, Failure failure) {
  Slot& slot = slots_[i];
  if (!slot.task_sent) throw_worker_failed(failure);
  if (retry_if_modules_are_gone(i)) return;
  constexpr auto not_captured = Failure::Kind::not_captured;
  const measure::Activity& activity = slot.activity;
  measure::Evidence& crashes = slot.attempt->crashes;
  if (!activity.capturing && failure.kind == not_captured) failure.kind = Failure::Kind::other;
  // Whatever goes wrong in a capture, the function gets one more chance, without a capture.
  const bool had_that_chance =
      std::erase_if(crashes, [&](const measure::Observation& crash) {
        return crash.subject == activity.owner && crash.failure.kind == not_captured;
      }) > 0;
  if (had_that_chance && failure.kind == not_captured) failure.kind = Failure::Kind::other;
  if (!had_that_chance && activity.capturing && failure.kind != not_captured) {
    failure = {failure.status, fmt::format("fails when it is captured ({})", failure.reason),
               not_captured};
  }
  // If the same owner is to blame twice, looking closer has found no culprit, and the point fails.
  const measure::Owner culprit =
      find_crash(crashes, activity.owner) != nullptr ? measure::nobody : activity.owner;
  if (find_crash(crashes, culprit) != nullptr) throw_worker_failed(failure);
  crashes.push_back({.subject = culprit,
                     .check = measure::Check::crash,
                     .failure = std::move(failure),
                     .check_at = activity.check_at});
  start(i, slot.python_experiment);
}

// Code that cannot be loaded because the cache was deleted is not at fault.
bool Supervisor::retry_if_modules_are_gone(std::size_t i) {
  Attempt& attempt = *slots_[i].attempt;
  if (has_its_modules(*attempt.task)) return false;
  if (attempt.rebuilds == max_rebuilds) throw_cache_keeps_disappearing();
  attempt = {.index = attempt.index, .rebuilds = attempt.rebuilds + 1};
  start(i, slots_[i].python_experiment);
  return true;
}

}  // namespace gpuexp::worker
