#include "measure/worker.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "compile/serialise.h"
#include "measure/measure_point.h"
#include "results/file.h"

namespace gpuexp::measure {
namespace {

std::string name_of_place(device::Id id) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}:{}", host.data(), id ? std::to_string(*id) : "cpu");
}

// Counts nothing, so that a bad name or a refusal shows before any point is measured.
Counters try_counters(device::Device& device, const std::vector<std::string>& metrics) {
  try {
    if (!metrics.empty()) device.count({}, metrics, [] {});
    return {metrics};
  } catch (const device::Unsupported& error) {
    return {metrics, error.what()};
  }
}

void work(const Job& job, std::size_t slot, const Channel& supervisor) {
  // The supervisor compiles as soon as it knows the device, while the context is being made here.
  const std::vector<device::Id> ids = device::select(job.devices);
  results::Header header{.device = device::describe(ids.at(slot))};
  supervisor.send(Message{Topic::found}.put(ids.size()).put_text(results::to_line(header)));
  const plan::Plan plan = job.plan(header.device);
  const auto device = device::open(ids[slot]);
  const Counters counters = try_counters(*device, job.metrics);
  header.timer = device->timer();
  supervisor.send(Message{Topic::ready}.put_text(results::to_line(header)));

  const Watch watch = [&](const Activity& activity) {
    supervisor.send(Message{Topic::activity}.put(activity));
  };
  compile::Modules modules;
  Task task;
  while (auto message = supervisor.receive()) {
    if (message->topic == Topic::modules) {
      modules = compile::parse_modules(message->body);
    } else if (message->topic == Topic::failure) {
      Failure& failure = task.failures[message->take<Actor>()];
      failure.status = message->take<Status>();
      failure.reason = message->body;
    } else {
      task.index = message->take<std::size_t>();
      results::Point record =
          measure_point(*device, plan.point(task.index), modules, task, counters, watch);
      record.gpu = name_of_place(ids[slot]);
      std::fflush(stdout);  // what the kernels printed
      supervisor.send(Message{Topic::point}.put_text(results::to_line(record)));
      task = {};
    }
  }
}

}  // namespace

void serve(const Job& job, std::size_t slot, const Channel& supervisor) {
  const auto report = [&](Message message, const std::exception& error) {
    std::fflush(stdout);
    supervisor.send(message.put_text(error.what()));
  };
  try {
    work(job, slot, supervisor);
  } catch (const device::Crash& error) {
    report(Message{Topic::spoilt}.put(Status::crashed), error);
  } catch (const StrayWrite& error) {
    report(Message{Topic::spoilt}.put(Status::wrong), error);
  } catch (const InputError& error) {
    report({Topic::input_error}, error);
  } catch (const std::exception& error) {
    report({Topic::machine_error}, error);
  }
}

}  // namespace gpuexp::measure
