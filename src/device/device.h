#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "compile/module.h"
#include "device/pass.h"
#include "plan/point.h"
#include "values/code_facts.h"
#include "values/device_info.h"
#include "values/terms.h"

namespace gpuexp::device {

// A call cannot run on this device, which is unharmed: the row is skipped.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A user's code failed. The device may be spoilt, so the process that holds it must end.
class Crash : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Memory = std::unique_ptr<std::byte, void (*)(void*)>;

// A function with its arguments in place.
struct Invocation {
  plan::CallKind kind = plan::CallKind::kernel;
  const compile::Entry* entry = nullptr;
  Launch launch;
  std::vector<std::vector<std::byte>> arguments;  // one for each parameter

  std::vector<void*> argument_pointers() const {
    std::vector<void*> pointers;
    pointers.reserve(arguments.size());
    for (const auto& bytes : arguments) pointers.push_back(const_cast<std::byte*>(bytes.data()));
    return pointers;
  }
};

// Calls, made ready to be timed together.
class Bracket {
 public:
  virtual ~Bracket() = default;
  virtual void enqueue() = 0;
};

// Work happens in the order asked, but perhaps not until a function that returns a result waits
// for it. Any function may throw Crash, or MachineError.
class Device {
 public:
  virtual ~Device() = default;

  virtual Timer timer() const = 0;

  // Aligned to 256 bytes. Throws Unsupported if the device is too small.
  virtual Memory allocate(std::int64_t size_bytes) = 0;

  // Between host and device memory, either way. Waits.
  virtual void transfer(void* to, const void* from, std::int64_t size_bytes) = 0;

  // Runs the pass over all of its indices; `tally` waits.
  virtual void enqueue(const Pass& pass) = 0;
  virtual Tally tally(const Pass& pass) = 0;

  // Leaves nothing of the user's in the cache, and no dirty lines.
  virtual void evict_cache() = 0;
  virtual void load_into_cache(const Bytes& /*buffer*/) {}

  virtual void* address_of(const compile::Variable& variable) = 0;

  // Runs a kernel or a host function, untimed. Waits. Throws Unsupported.
  virtual void run(const Invocation& call) = 0;

  // With no calls, this is the empty bracket. Throws Unsupported, as may `Bracket::enqueue`.
  virtual std::unique_ptr<Bracket> record(std::span<const Invocation> calls) = 0;

  // The times of the brackets enqueued since the last call, at most `max_brackets`, in order.
  virtual std::vector<double> collect_ns() = 0;
  static constexpr std::size_t max_brackets = 4096;

  // No bracket is left, and the next point is about to start.
  virtual void reset() {}

  // What only a GPU has.
  virtual std::optional<double> clock_mhz() { return std::nullopt; }
  virtual std::optional<Occupancy> occupancy(const Invocation&) { return std::nullopt; }

  // Tells an outside profiler where the part to look at starts and ends.
  virtual void mark_profiled(bool /*inside*/) {}

  // One value for each metric, over all the calls. They may be run several times, each after
  // `prepare`. Throws Unsupported where counters cannot be read, and InputError for a bad name.
  virtual std::vector<double> count(std::span<const Invocation> /*calls*/,
                                    const std::vector<std::string>& /*metrics*/,
                                    const std::function<void()>& /*prepare*/) {
    throw Unsupported("counters need a GPU");
  }
};

}  // namespace gpuexp::device
