#pragma once

#include <cstdlib>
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

// A call cannot run on this device, which is unharmed. The variant is skipped, unless the exception
// is given another status.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  explicit Unsupported(const Failure& failure)
      : runtime_error(failure.reason), status_(failure.status) {}
  Failure failure() const { return {status_, what()}; }

 private:
  Status status_ = Status::skipped;
};

// A user's code failed. The device may be corrupted, so the process that holds it must end.
class Crash : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Host code's work cannot be recorded. The message says what the code does.
class Uncapturable : public Crash {
 public:
  using Crash::Crash;
};

using Memory = std::unique_ptr<std::byte, void (*)(void*)>;

// The untimed work around a checked run, for code that leaves its results in memory of its own.
struct AroundCheck {
  std::function<void()> before = [] {};
  std::function<void()> after = [] {};  // copies the results into the buffers
};

// A call that is ready to put work on a device: a kernel, a host function or a Python expression.
class LoadedCall {
 public:
  virtual ~LoadedCall() = default;

  // Enqueues the work, also while a graph is being captured. Throws Unsupported.
  virtual void enqueue() = 0;

  // Does ahead whatever the next calls of `enqueue` need of gpuexp, where the host's time counts.
  virtual void prepare_direct_call() {}

  // Returns what a check of the latest `enqueue`, or of a replay of it, needs.
  virtual AroundCheck around_check() { return {}; }

  // Returns what the latest run of a test gave, or nullopt if that was neither true nor false.
  virtual std::optional<bool> truth() const { return std::nullopt; }

  // Returns why the call's output may be wrong through no fault of its arithmetic, or "".
  virtual std::string doubt() const { return {}; }

  // Seeds the global random number generators that the call's code can use.
  virtual void seed(unsigned seed) { std::srand(seed); }

  virtual std::optional<Occupancy> occupancy() { return std::nullopt; }
};
using Enqueue = std::function<void()>;  // calls `enqueue` of some loaded calls

// The settings that host code can change for a whole CUDA context, and that change kernels' times.
struct ContextSettings {
  std::size_t persisting_l2_bytes = 0;
  std::size_t l2_fetch_bytes = 0;
  int cache_preference = 0;
  bool operator==(const ContextSettings&) const = default;
};

// A call's arguments, with the buffers' addresses patched in, and its tables in host memory.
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

// The kernels that some work launches, whoever launched them.
struct Launched {
  std::vector<KernelInfo> kernels;  // are named by their symbols, with what the driver knows
  // This text holds the launches and their arguments, if the work is nothing but those kernels one
  // after another, and they are given no memory but the buffers.
  std::string fingerprint;
  bool lacks_libraries = false;  // the kernels of libraries could not be seen
  bool starts_early = false;     // the first kernel is a dependent launch
};

// What a kernel of one thread saw while it spun.
struct GpuState {
  double clock_mhz = 0;     // the SMs' clock
  double stolen_share = 0;  // the share of the time in which other processes had the GPU
};

// Work between two readings of the device's clock. On a GPU it is a CUDA graph, unless the device
// has been told to time directly.
class TimedGraph {
 public:
  virtual ~TimedGraph() = default;
  virtual void enqueue() = 0;
  // Calls `prepare_calls` if the work is called directly, and says whether it did.
  virtual bool prepare() { return false; }
  // Call this only after the graph has run.
  virtual Launched launched(std::span<const Bytes> /*buffers*/) const { return {}; }

  std::vector<AroundCheck> around_check;  // one for each of its steps
  std::function<void()> prepare_calls = [] {
  };  // is untimed, and comes before work is called directly
};

// Work happens in the order asked, but perhaps not until a function that returns a result waits
// for it. Any function may throw Crash, or MachineError.
class Device {
 public:
  virtual ~Device() = default;

  virtual Timer timer() const = 0;

  // The memory is aligned to 256 bytes. Throws Unsupported if the device is too small.
  virtual Memory allocate(std::int64_t size_bytes) = 0;

  // Copies between host and device memory, either way, and waits.
  virtual void transfer(void* to, const void* from, std::int64_t size_bytes) = 0;

  // These methods run a pass over all of its indices. Those that give tallies wait for them.
  virtual void enqueue(const Pass& pass) = 0;
  virtual std::vector<Tally> tally_each(std::span<const Pass> passes) = 0;
  Tally tally(const Pass& pass) { return tally_each({&pass, 1}).front(); }

  // Leaves nothing of the user's in L2, and no dirty lines, whatever priority the memory `in_use`
  // has been given there.
  virtual void evict_cache(std::span<const Bytes> /*in_use*/) {}
  virtual void load_into_cache(const Bytes& /*buffer*/) {}

  virtual ContextSettings settings() { return {}; }
  // Returns true if that changed any setting.
  virtual bool apply(const ContextSettings& /*settings*/) { return false; }

  // Takes from the next run what a wrong kernel might be lucky with, such as shared memory as its
  // rival left it, or one order of threads. Each check of a point has another number.
  virtual void perturb_state(int /*check*/) {}

  // Returns null for a variable that the compiler made for itself.
  virtual void* address_of(const Variable& variable) = 0;

  // The call must outlast the result. Throws Unsupported, with the limit that the call exceeds.
  virtual std::unique_ptr<LoadedCall> load(const Call& call, std::span<void* const> buffers) = 0;

  // Waits for all work, on whatever stream it was enqueued.
  virtual void finish() {}

  // Makes a graph that runs `warmup` untimed, and then times `work`. Either may be empty.
  // `TimedGraph::enqueue` may throw Unsupported.
  virtual std::unique_ptr<TimedGraph> record(const Enqueue& work, const Enqueue& warmup) = 0;

  // Returns the times of the graphs enqueued since the last call, in order.
  virtual std::vector<double> collect_ns() = 0;
  static constexpr std::size_t max_queued_graphs = 4096;

  // Prepares for the next point. No graph of the last one may be left.
  virtual void reset() {}
  // From now on a TimedGraph calls its work each time it runs, and the host's time counts.
  virtual void time_directly(bool /*directly*/) {}

  // Spins for at least that long, which draws little power. Only a GPU has a state to return.
  virtual std::optional<GpuState> watch(double /*seconds*/) { return std::nullopt; }
  double rested_clock_mhz = 0;  // the clock with no load, as far as it has been seen

  // Names the other processes on the GPU, as in "python3 (pid 739)", if they can be known.
  virtual std::vector<std::string> other_processes() { return {}; }

  // Calls `work`, and returns the GPU's mean power meanwhile, or nullopt if the time was too short
  // to tell. Throws Unsupported before the call if there is no meter.
  virtual std::optional<double> watts_during(const std::function<void()>& /*work*/) {
    throw Unsupported("it is measured only on a GPU; run on one, or leave out --energy");
  }

  // Tells an outside profiler where the part to look at starts and ends.
  virtual void mark_profiled(bool /*inside*/) {}

  // Returns one value for each metric, over all the work. The work may be run several times, each
  // after `prepare`. Throws Unsupported where counters cannot be read, and InputError for a bad
  // name.
  virtual std::vector<double> count(const Enqueue& /*work*/,
                                    const std::vector<std::string>& /*metrics*/,
                                    const std::function<void()>& /*prepare*/) {
    throw Unsupported("counters need a GPU; run on one, or leave out --counters");
  }
};

}  // namespace gpuexp::backend
