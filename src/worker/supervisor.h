#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "worker/process.h"

namespace gpuexp::worker {

// Keeps one worker on each device, hands out tasks, and replaces a worker that crashes or hangs,
// so that such a failure costs one row. Every function may throw Interrupted, or a worker's
// InputError or MachineError.
class Supervisor {
 public:
  using StartWorker = std::function<std::unique_ptr<Worker>(bool in_python)>;

  // Each experiment with Python gets an interpreter of its own. The first workers start at once,
  // inside the interpreter of `python_experiment` unless that is empty.
  explicit Supervisor(Job job, const std::string& python_experiment = {},
                      StartWorker start_worker = start_worker_process);

  // Returns the device that the same job found last time on this machine. A driver is slow to
  // start, so it pays to compile for that device meanwhile.
  std::optional<DeviceInfo> likely_device() const;

  const DeviceInfo& device();  // waits until the first worker has found the device
  Timer timer();               // waits until the devices are open

  // Measures the task of each index, and gives the reports to `finished` in no fixed order. If a
  // task's modules are deleted before it is done, `task_of` is asked for the task again.
  using Finished = std::function<void(std::size_t, const Task&, measure::TrialReport)>;
  void measure(std::deque<std::size_t> indices, const std::function<Task(std::size_t)>& task_of,
               const Finished& finished);

  // Makes sure that the next tasks get new workers, after tasks that left state in the present
  // ones.
  void retire_workers();
  // Starts the new workers that are due, so that they are ready for a task without Python.
  void start_replacements();

  // Tells the workers to end; the destructor waits for that.
  void dismiss() const;

  std::size_t workers() const { return slots_.size(); }

 private:
  struct Attempt {
    std::size_t index = 0;
    std::optional<Task> task;  // nullopt until `task_of` has been asked
    measure::Evidence crashes;
    int rebuilds = 0;
  };
  struct Slot {
    std::unique_ptr<Worker> worker;
    std::string python_experiment;
    bool ready = false;
    bool needs_replacing = false;
    std::optional<Attempt> attempt;
    bool task_sent = false;
    measure::Activity activity;
    double waited_s = 0;  // since the activity was announced
  };

  fs::path remembered_device_file() const;
  void start(std::size_t slot, std::string python_experiment);
  void listen();
  void handle(std::size_t slot, Message message);
  void handle_death(std::size_t slot);
  void blame(std::size_t slot, Failure failure);
  bool retry_if_modules_are_gone(std::size_t slot);

  Job job_;
  StartWorker start_worker_;
  Found found_;
  Timer timer_;
  std::deque<Slot> slots_;
  std::vector<std::pair<Attempt, measure::TrialReport>> finished_;  // and not yet passed on
};

}  // namespace gpuexp::worker
