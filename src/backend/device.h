#pragma once

#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "backend/pass.h"
#include "task/task.h"

namespace gpuexp::backend {

// A call cannot run on this device, which is unharmed: the row is skipped, unless it is given
// another status.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  explicit Unsupported(const Failure& failure)
      : runtime_error(failure.reason), status_(failure.status) {}
  Failure failure() const { return {status_, what()}; }

 private:
  Status status_ = Status::skipped;
};

// A user's code failed. The device may be spoilt, so the process that holds it must end.
class Crash : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A host function's work cannot be recorded. The message says what the function does.
class Uncapturable : public Crash {
 public:
  using Crash::Crash;
};

using Memory = std::unique_ptr<std::byte, void (*)(void*)>;

// What is done, untimed, around a run that is checked, for code with results in memory of its own.
struct AroundCheck {
  std::function<void()> before = [] {};
  std::function<void()> after = [] {};  // brings them into the buffers
};

// Whatever puts work on a device: a kernel, a host function, a Python expression.
class LoadedCall {
 public:
  virtual ~LoadedCall() = default;
  virtual void enqueue() = 0;  // while a bracket is being recorded too; throws Unsupported
  virtual AroundCheck around_check() { return {}; }  // of the latest `enqueue`, and its replays
  virtual std::optional<Occupancy> occupancy() { return std::nullopt; }
  // The L2 that it has asked to be set aside for persisting lines, if it has.
  virtual std::optional<std::size_t> persisting_bytes() const { return std::nullopt; }
};
using Enqueue = std::function<void()>;  // calls some of those

// A call's arguments, with the addresses of the buffers in their holes, and its tables in host
// memory.
class Arguments {
 public:
  Arguments(const Call& call, std::span<void* const> buffers) : bytes_(call.arguments) {
    for (const Table& table : call.tables) bytes_.push_back(table.bytes);
    for (std::string& bytes : bytes_) pointers_.push_back(bytes.data());
    for (const PointerPatch& patch : call.patches) put(patch, address_for(patch, buffers));
    for (std::size_t k = 0; k < call.tables.size(); ++k)
      put(call.tables[k], pointers_[call.arguments.size() + k]);
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  void** pointers() { return pointers_.data(); }  // one for each parameter, and then each table

 protected:
  static void* address_for(const PointerPatch& patch, std::span<void* const> buffers) {
    return static_cast<char*>(buffers[patch.buffer]) + patch.offset_bytes;
  }
  void put(const auto& place, const auto& value) {
    std::memcpy(&bytes_[place.argument][place.at_byte], &value, sizeof value);
  }

 private:
  std::vector<std::string> bytes_;
  std::vector<void*> pointers_;
};

// The kernels in some work, whoever launched them.
struct Launched {
  std::vector<KernelInfo> kernels;  // named by their symbols, with what the driver knows of them
  // Their launches and arguments, if the work is nothing but those kernels one after another, and
  // they are given no memory but the buffers.
  std::string fingerprint;
  bool lacks_libraries = false;  // whose kernels could not be seen
};

// Work, made ready to be timed.
class TimedGraph {
 public:
  virtual ~TimedGraph() = default;
  virtual void enqueue() = 0;
  // For after it has run.
  virtual Launched launched(std::span<const Bytes> /*buffers*/) const { return {}; }

  std::vector<AroundCheck> around_check;  // of its steps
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

  // Runs the pass over all of its indices; a tally waits.
  virtual void enqueue(const Pass& pass) = 0;
  virtual std::vector<Tally> tally_each(std::span<const Pass> passes) = 0;
  Tally tally(const Pass& pass) { return tally_each({&pass, 1}).front(); }

  // Leaves nothing of the user's in L2, and no dirty lines, whatever priority the
  // memory `in_use` has been given there.
  virtual void evict_cache(std::span<const Bytes> /*in_use*/) {}
  // With nothing, as it was at first. True if that took a change.
  virtual bool set_persisting_l2_limit(std::optional<std::size_t> /*persisting_bytes*/) {
    return false;
  }
  virtual void load_into_cache(const Bytes& /*buffer*/) {}

  // Takes from the next bracket what a wrong kernel might be lucky with, such as shared memory as
  // its rival left it, or one order of threads. Each check of a point has another number.
  virtual void perturb_state(int /*check*/) {}

  // Null for one that the compiler made for itself.
  virtual void* address_of(const Variable& variable) = 0;

  // The call must outlast the result. Throws Unsupported, with the limit that the call passes.
  virtual std::unique_ptr<LoadedCall> load(const Call& call, std::span<void* const> buffers) = 0;

  // Waits for all work, wherever it was enqueued.
  virtual void finish() {}

  // With no work, this is the empty bracket. `lead` runs first, untimed. `Bracket::enqueue` may
  // throw Unsupported.
  virtual std::unique_ptr<TimedGraph> record(const Enqueue& work, const Enqueue& warmup) = 0;

  // The times of the brackets enqueued since the last call, at most `max_brackets`, in order.
  virtual std::vector<double> collect_ns() = 0;
  static constexpr std::size_t max_queued_graphs = 4096;

  // No bracket is left, and the next point is about to start.
  virtual void reset() {}
  // From now on a bracket calls its work each time it runs, and the host's time counts.
  virtual void time_directly(bool /*directly*/) {}

  // What only a GPU has.
  virtual std::optional<double> clock_mhz() { return std::nullopt; }

  // Tells an outside profiler where the part to look at starts and ends.
  virtual void mark_profiled(bool /*inside*/) {}

  // One value for each metric, over all the work. It may be run several times, each after
  // `prepare`. Throws Unsupported where counters cannot be read, and InputError for a bad name.
  virtual std::vector<double> count(const Enqueue& /*work*/,
                                    const std::vector<std::string>& /*metrics*/,
                                    const std::function<void()>& /*prepare*/) {
    throw Unsupported("counters need a GPU");
  }
};

}  // namespace gpuexp::backend
