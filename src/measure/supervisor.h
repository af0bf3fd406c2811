#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "compile/modules.h"
#include "measure/measure_point.h"
#include "measure/worker.h"
#include "measure/worker_process.h"

namespace gpuexp::measure {

// Keeps one worker on each device, hands out points, and replaces a worker that crashes or hangs,
// so that such a failure costs one row. Every function may throw Interrupted, or a worker's
// InputError or MachineError.
class Supervisor {
 public:
  // Starts the workers, and returns once the kind of device is known.
  explicit Supervisor(Job job);

  const DeviceInfo& device() const { return device_; }

  // Waits until the devices are open.
  Timer timer();

  // Measures those points of the plan, and gives each to `finished`, in no fixed order. Then it
  // tells the workers to end; the destructor waits for that.
  void measure(const compile::Modules& modules, std::deque<std::size_t> indices,
               const std::function<void(results::Point)>& finished);

 private:
  struct Slot {
    std::unique_ptr<WorkerProcess> process;
    bool ready = false;
    bool has_modules = false;
    std::optional<Task> task;
    bool task_sent = false;
    Activity activity;
    double waited_s = 0;  // since it was announced
  };

  void start(std::size_t slot);
  void send_task(Slot& slot);
  void listen();
  void handle(std::size_t slot, Message message);
  void handle_death(std::size_t slot);
  void blame(std::size_t slot, Failure failure);

  Job job_;
  DeviceInfo device_;
  Timer timer_;
  std::size_t device_count_ = 0;
  std::deque<Slot> slots_;
  std::string modules_;
  std::function<void(results::Point)> finished_;
};

}  // namespace gpuexp::measure
