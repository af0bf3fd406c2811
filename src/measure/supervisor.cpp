#include "measure/supervisor.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>

#include "compile/serialise.h"
#include "results/file.h"
#include "support/interrupt.h"

namespace gpuexp::measure {

Supervisor::Supervisor(Job job) : job_(std::move(job)), slots_(1) {
  start(0);
  while (device_count_ == 0) listen();
  slots_.resize(device_count_);
  for (std::size_t slot = 1; slot < slots_.size(); ++slot) start(slot);
}

Timer Supervisor::timer() {
  while (!std::ranges::all_of(slots_, &Slot::ready)) listen();
  return timer_;
}

void Supervisor::measure(const compile::Modules& modules, std::deque<std::size_t> indices,
                         const std::function<void(results::Point)>& finished) {
  modules_ = compile::serialise(modules);
  finished_ = finished;
  while (true) {
    for (Slot& slot : slots_) {
      if (!slot.task && !indices.empty()) {
        slot.task = Task{indices.front()};
        indices.pop_front();
      }
      if (slot.task && slot.ready && !slot.task_sent) send_task(slot);
    }
    if (std::ranges::none_of(slots_, [](const Slot& slot) { return slot.task.has_value(); })) break;
    listen();
  }
  for (const Slot& slot : slots_) slot.process->kill();
}

void Supervisor::start(std::size_t slot) {
  slots_[slot] = {.task =
                      std::move(slots_[slot].task)};  // the old worker ends before the new starts
  slots_[slot].process =
      std::make_unique<WorkerProcess>([&](const Channel& channel) { serve(job_, slot, channel); });
}

void Supervisor::send_task(Slot& slot) {
  const Channel& channel = slot.process->channel();
  if (!std::exchange(slot.has_modules, true)) channel.send({Topic::modules, modules_});
  for (const auto& [actor, failure] : slot.task->failures) {
    channel.send(Message{Topic::failure}.put(actor).put(failure.status).put_text(failure.reason));
  }
  channel.send(Message{Topic::task}.put(slot.task->index));
  slot.task_sent = true;
}

// Waits a moment for the workers, and deals with what they say or fail to.
void Supervisor::listen() {
  std::vector<pollfd> watched;
  watched.reserve(slots_.size());
  for (const Slot& slot : slots_) watched.push_back({slot.process->channel().fd(), POLLIN, 0});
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
      auto message = slot.process->channel().receive();
      message ? handle(i, std::move(*message)) : handle_death(i);
    } else if (limit_s > 0 && slot.waited_s > limit_s) {
      blame(i, {Status::timeout,
                fmt::format("still running after {:.3g} s; if it needs longer, raise `timeout`",
                            limit_s)});
    }
  }
}

void Supervisor::handle(std::size_t i, Message message) {
  Slot& slot = slots_[i];
  switch (message.topic) {
    case Topic::found:
      device_count_ = message.take<std::size_t>();
      if (i == 0) device_ = results::parse_header(message.body).device;
      return;
    case Topic::ready:
      timer_ = results::parse_header(message.body).timer;
      slot.ready = true;
      return;
    case Topic::activity:
      slot.activity = message.take<Activity>();
      slot.waited_s = 0;
      return;
    case Topic::point:
      slot.task.reset();
      slot.task_sent = false;
      return finished_(results::parse_point(message.body));
    case Topic::spoilt:
      return blame(i, {message.take<Status>(), message.body});
    case Topic::input_error:
      throw InputError(message.body);
    default:
      throw MachineError(message.body);
  }
}

void Supervisor::handle_death(std::size_t i) {
  const int status = slots_[i].process->end();
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  // No kernel sends this: it is a person, a scheduler or a lack of memory, and no row's fault.
  if (signal == SIGKILL) {
    throw MachineError(
        "the worker process was killed, perhaps for lack of memory; --resume continues the run");
  }
  std::string reason =
      signal == SIGSEGV || signal == SIGBUS ? "an illegal memory access (segmentation fault)"
      : signal != 0 ? fmt::format("ended the process by a signal ({})", strsignal(signal))
                    : fmt::format("ended the process with exit code {}", WEXITSTATUS(status));
  if (slots_[i].activity.capturing) {
    reason +=
        " while being captured for timing, which fails if it synchronises; name a function that "
        "only enqueues work";
  }
  blame(i, {Status::crashed, reason});
}

// The point is measured again from its start, without the culprit.
void Supervisor::blame(std::size_t i, Failure failure) {
  Slot& slot = slots_[i];
  if (!slot.task_sent) throw MachineError("the worker process failed: " + failure.reason);
  Failures& failures = slot.task->failures;
  // Where looking closer has found no one, the whole point fails.
  const Actor culprit = failures.contains(slot.activity.actor) ? nobody : slot.activity.actor;
  if (!failures.emplace(culprit, failure).second)
    throw MachineError("the worker process failed: " + failure.reason);
  start(i);
}

}  // namespace gpuexp::measure
