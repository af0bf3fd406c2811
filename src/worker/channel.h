// Messages between the supervisor and a worker.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "backend/select.h"
#include "measure/trial_report.h"
#include "support/files.h"

namespace gpuexp::worker {

// The supervisor sends a Job, and then Assignments.
struct Job {
  backend::Choice devices;
  std::vector<std::string> metrics;
  std::size_t slot = 0;             // which of the devices the worker opens
  std::optional<std::size_t> once;  // a variant to run for a profiler, in place of each trial
};
struct Assignment {
  std::string packed_task;
  measure::Evidence crashes;  // of the earlier attempts at the task
};

// The worker sends Found, and its Timer once the device is open. For each task it then sends
// Activities and a Done. Before it exits, it may send the Failure of a user's code, or a Fault.
struct Found {
  std::size_t devices = 0;
  DeviceInfo info;
};
struct Done {
  measure::TrialReport report;
  bool needs_replacing = false;  // the next task needs a new worker
};
struct Fault {
  bool of_input = false;  // false for a fault of the machine
  std::string message;
};

using Message =
    std::variant<Job, Assignment, Found, Timer, measure::Activity, Done, Failure, Fault>;
std::string pack(const Message& message);
Message unpack_message(std::string_view bytes);

class Channel {
 public:
  static std::pair<Channel, Channel> make_pair();
  explicit Channel(int fd) : socket_(fd) {}

  int fd() const { return socket_.get(); }

  // Sending to an end that is gone does nothing; `receive` reports it.
  void send(const Message& message) const;

  // Waits for a message, and gives nullopt once the other end is gone.
  std::optional<Message> receive() const;

 private:
  Descriptor socket_;
};

}  // namespace gpuexp::worker
