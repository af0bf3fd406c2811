#include "backend/cuda/host_calls/host_code.h"

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "backend/cuda/device/arguments.h"
#include "backend/cuda/device/launches.h"
#include "backend/cuda/host_calls/side_streams.h"
#include "backend/library.h"
#include "backend/python/expression.h"
#include "runtime/gpuexp/observer.h"

namespace gpuexp::backend::cuda {
namespace {

// Host functions may call this observer from any thread.
struct HostState final : Observer {
  using Lock = std::lock_guard<std::recursive_mutex>;

  void gpuexp_made(cudaStream_t made, bool is_blocking_stream) override {
    const Lock lock(mutex);
    streams.add(made, is_blocking_stream);
  }
  void gpuexp_allocated(void* memory, unsigned long bytes) override {
    const Lock lock(mutex);
    allocations[memory] = bytes;
    if (is_in_host_function) owned_by_libraries.insert(memory);
  }
  void gpuexp_destroy(cudaStream_t gone) override {
    const Lock lock(mutex);
    destroyed.push_back(gone);
    if (directly) release();
  }
  void gpuexp_free(void* memory) override {
    const Lock lock(mutex);
    freed.push_back(memory);
    if (directly) release();
  }
  void gpuexp_releases() override {
    if (streams.is_capturing())
      streams.give_up(
          "destroys a handle or frees memory that its work may use; make that once, and keep it in "
          "a static");
  }
  bool gpuexp_is_capturing() override { return streams.is_capturing(); }
  // A graph would use the same pages in every run, where each real call must fault in fresh ones.
  void gpuexp_shares_memory() override {
    shares_memory = true;
    if (streams.is_capturing())
      streams.give_up(
          "allocates pinned or managed memory at each call; allocate it once, and keep it in a "
          "static");
  }
  bool gpuexp_before_work(cudaStream_t on, bool is_dependent) override {
    const Lock lock(mutex);
    streams.before_work(on, is_dependent);
    return launch_log != nullptr;
  }
  void gpuexp_launched(CUkernel kernel, const unsigned (&sizes)[9],  // NOLINT(*-c-arrays)
                       unsigned long shared_bytes) override {
    const Lock lock(mutex);
    KernelLaunch made{.launch = {{sizes[0], sizes[1], sizes[2]},
                                 {sizes[3], sizes[4], sizes[5]},
                                 static_cast<std::int64_t>(shared_bytes)}};
    if (sizes[6] * sizes[7] * sizes[8] > 1) made.launch.cluster = {sizes[6], sizes[7], sizes[8]};
    if (kernel != nullptr && DRIVER(cuKernelGetFunction)(&made.kernel, kernel) == CUDA_SUCCESS)
      launch_log->push_back(made);
  }
  void gpuexp_before_stream_waits() override {
    const Lock lock(mutex);
    streams.note_streams_of_nodes();
  }
  bool gpuexp_wait_in_graph(cudaStream_t on, cudaEvent_t event) override {
    const Lock lock(mutex);
    return streams.wait_in_graph(on, event, shares_memory);
  }

  void release() {
    for (cudaStream_t gone : std::exchange(destroyed, {})) streams.destroy(gone);
    for (void* memory : std::exchange(freed, {})) {
      allocations.erase(memory);
      owned_by_libraries.erase(memory);
      cudaFree(memory);
    }
    cudaGetLastError();  // a bad free is not the next call's fault
  }

  std::recursive_mutex mutex;
  SideStreams streams;
  bool directly = false;  // no graph is made, so nothing need outlast its use
  std::atomic<bool> shares_memory = false;
  std::map<void*, std::size_t> allocations;
  std::set<void*> owned_by_libraries;  // the allocations of host functions, and not of extensions
  std::atomic<bool> is_in_host_function = false;
  std::vector<cudaStream_t> destroyed;
  std::vector<void*> freed;
};

HostState& state() {
  static HostState only;
  return only;
}

class HostFunction final : public LoadedCall {
 public:
  HostFunction(const Call& call, std::span<void* const> buffers)
      : location_(call.location), arguments_(call, buffers) {}

  void enqueue() override {
    if (has_window()) set_window(window_);
    // Where the host's time counts, only the first call pays for noting the function's settings.
    std::exchange(called_, true) && state().directly ? call() : call_and_note_settings();
    if (has_window()) set_window({});
  }

 private:
  static constexpr auto window_attribute = cudaStreamAttributeAccessPolicyWindow;
  void call() {
    arguments_.reset_tables();
    state().streams.around(location_.instance, [&] {
      state().is_in_host_function = true;
      call_in_library(location_, arguments_.pointers());
      state().is_in_host_function = false;
      auto* take_error =
          reinterpret_cast<const char* (*)()>(find_in_library(location_, "gpuexp_take_error"));
      if (const char* error = take_error()) throw Crash(error);
    });
  }

  void call_and_note_settings() {
    cudaGraph_t graph = graph_in_capture();
    if (graph == nullptr) check(cudaDeviceSynchronize());  // the function may use an unknown stream
    const bool passes_tables = graph != nullptr && arguments_.has_tables();
    const std::size_t nodes_before = passes_tables ? nodes_of(graph).size() : 0;
    call();
    if (passes_tables && graph_in_capture() != nullptr) {
      const auto nodes = nodes_of(graph);
      arguments_.hand_tables_to(std::span(nodes).subspan(nodes_before));
    }
    if (cudaStreamGetAttribute(stream(), window_attribute, &window_) != cudaSuccess)
      cudaGetLastError();  // a GPU without windows
  }

  bool has_window() const { return window_.accessPolicyWindow.num_bytes > 0; }
  static void set_window(const cudaStreamAttrValue& window) {
    check(cudaStreamSetAttribute(stream(), window_attribute, &window));
  }

  Location location_;
  DeviceArguments arguments_;
  cudaStreamAttrValue
      window_{};  // the L2 access policy that the function set, in force only for it
  bool called_ = false;
};

// An extension may make streams, as a host function does.
class PythonCode final : public LoadedCall {
 public:
  PythonCode(const Call& call, std::span<void* const> buffers)
      : expression_(python::load(call, buffers, is_capturing)) {}

  void enqueue() override {
    state().streams.around(/*owner=*/0, [&] { expression_->enqueue(); });
  }
  void prepare_direct_call() override { expression_->prepare_direct_call(); }
  AroundCheck around_check() override { return expression_->around_check(); }
  std::optional<bool> truth() const override { return expression_->truth(); }
  void seed(unsigned seed) override { expression_->seed(seed); }

 private:
  static bool is_capturing() {
    cudaStreamCaptureStatus status{};
    check(cudaStreamIsCapturing(stream(), &status));
    if (status == cudaStreamCaptureStatusNone) check(cudaDeviceSynchronize());
    return status != cudaStreamCaptureStatusNone;
  }

  std::unique_ptr<LoadedCall> expression_;
};

}  // namespace

std::unique_ptr<LoadedCall> load_python(const Call& call, std::span<void* const> buffers) {
  return std::make_unique<PythonCode>(call, buffers);
}

std::unique_ptr<LoadedCall> load_host_function(const Call& call, std::span<void* const> buffers) {
  return std::make_unique<HostFunction>(call, buffers);
}

std::vector<Bytes> host_allocations() {
  std::vector<Bytes> all = python::allocations();
  for (const auto& [memory, bytes] : state().allocations)
    all.push_back({static_cast<unsigned char*>(memory), static_cast<std::int64_t>(bytes)});
  return all;
}

void reset_host_functions() {
  state().release();
  state().freed.assign(state().owned_by_libraries.begin(), state().owned_by_libraries.end());
  state().release();  // no code is left that could use this memory
  state().shares_memory = false;
  forget_host_libraries();
  python::reset();
}

void call_host_functions_directly(bool directly) { state().directly = directly; }

}  // namespace gpuexp::backend::cuda

gpuexp::Observer* gpuexp_observer() { return &gpuexp::backend::cuda::state(); }
