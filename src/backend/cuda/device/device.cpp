#include <cuda_profiler_api.h>
#include <fmt/core.h>

#include "backend/cuda/device/counters.h"
#include "backend/cuda/device/loader.h"
#include "backend/cuda/device/nvml.h"
#include "backend/cuda/device/stopwatch.h"
#include "backend/cuda/discovery/gpus.h"
#include "backend/cuda/host_calls/host_code.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

class CudaDevice : public Device {
 public:
  explicit CudaDevice(const DeviceInfo& info)
      : info_(info),
        pass_blocks_(8 * info.sm_count),
        tallies_(allocate_mapped(std::int64_t{passes_at_once * sizeof(Tally)} * pass_blocks_)),
        filler_(allocate_on_device(3 * info.l2_bytes)),
        loader_(info) {
    rested_clock_mhz = stopwatch_.read_clocks().sm_mhz;
  }

  Timer timer() const override { return stopwatch_.timer(); }

  Memory allocate(std::int64_t size_bytes) override {
    if (Memory memory = try_to_allocate(size_bytes)) return memory;
    const std::string problem = fmt::format("needs {} more of the GPU's memory, and {} is free",
                                            format_bytes(size_bytes), format_bytes(free_bytes()));
    // A desktop's display holds some memory for good. More than that is another job's, which will
    // end.
    if (info_.memory_bytes - free_at_start_bytes_ < std::int64_t{2} << 30)
      throw Unsupported(problem +
                        "; use smaller buffers, since copies of them are kept for checking");
    throw MachineError("the experiment " + problem +
                       "; other processes hold some (nvidia-smi lists them), so wait for them, or "
                       "choose another GPU with --device N");
  }

  void transfer(void* to, const void* from, std::int64_t size_bytes) override {
    check(cudaMemcpyAsync(to, from, size_bytes, cudaMemcpyDefault, stream()));
    wait();
  }

  void enqueue(const Pass& pass) override { launch_pass(pass, pass_blocks_, nullptr, stream()); }

  std::vector<Tally> tally_each(std::span<const Pass> passes) override {
    auto* parts = reinterpret_cast<Tally*>(tallies_.get());
    std::vector<Tally> totals;
    while (totals.size() < passes.size()) {
      std::vector<std::span<Tally>> launched;
      for (const Pass& pass : passes.subspan(totals.size())) {
        Tally* own = parts + launched.size() * pass_blocks_;
        launched.emplace_back(own, launch_pass(pass, pass_blocks_, own, stream()));
        if (launched.size() == passes_at_once) break;
      }
      check(cudaGetLastError());
      wait();
      for (const std::span<Tally> own : launched) {
        Tally& total = totals.emplace_back();
        for (const Tally& part : own) total.merge(part);
      }
    }
    return totals;
  }

  // The cache is evicted by reading: writing would leave dirty lines that the next kernel pays to
  // write back. Twice the L2's size evicts small data, and dirty lines that fill it take three
  // times.
  void evict_cache(std::span<const Bytes> in_use) override {
    std::vector<Bytes> all = host_allocations();
    all.insert(all.end(), in_use.begin(), in_use.end());
    std::int64_t used_bytes = 0;
    for (const Bytes& memory : all) used_bytes += memory.size;
    // Hopper is known to give up a whole line for one sector, which takes less traffic.
    const int stride = info_.arch == "sm_90" ? 128 : 32;
    const Bytes filler{reinterpret_cast<unsigned char*>(filler_.get()),
                       2 * info_.l2_bytes + std::min(4 * used_bytes, info_.l2_bytes)};
    launch_flush(all, filler, stride, stream());
  }

  ContextSettings settings() override {
    cudaFuncCache preference{};
    check(cudaDeviceGetCacheConfig(&preference));
    return {device_limit(cudaLimitPersistingL2CacheSize),
            device_limit(cudaLimitMaxL2FetchGranularity), preference};
  }

  bool apply(const ContextSettings& wanted) override {
    const ContextSettings now = settings();
    if (now == wanted) return false;
    wait();
    if (now.persisting_l2_bytes != wanted.persisting_l2_bytes)
      check(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, wanted.persisting_l2_bytes));
    if (now.l2_fetch_bytes != wanted.l2_fetch_bytes)
      check(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, wanted.l2_fetch_bytes));
    check(cudaDeviceSetCacheConfig(static_cast<cudaFuncCache>(wanted.cache_preference)));
    return true;
  }

  void load_into_cache(const Bytes& buffer) override { launch_read(buffer, stream()); }

  void perturb_state(int /*check*/) override {
    launch_poison_shared(info_.sm_count, static_cast<int>(info_.max_shared_bytes_per_block),
                         stream());
  }

  void* address_of(const Variable& variable) override { return loader_.address_of(variable); }

  std::unique_ptr<LoadedCall> load(const Call& call, std::span<void* const> buffers) override {
    return loader_.load(call, buffers);
  }

  void finish() override { check(cudaDeviceSynchronize()); }
  std::unique_ptr<TimedGraph> record(const Enqueue& work, const Enqueue& warmup) override {
    return directly_ ? stopwatch_.call_directly(work, warmup) : stopwatch_.record(work, warmup);
  }

  std::vector<double> collect_ns() override {
    check(cudaGetLastError());  // every sample rests on gpuexp's own launches
    return stopwatch_.collect_ns();
  }

  void reset() override {
    profiler_.reset();
    reset_host_functions();
    apply(settings_at_start_);
  }

  void time_directly(bool directly) override {
    directly_ = directly;
    call_host_functions_directly(directly);
  }

  std::optional<GpuState> watch(double seconds) override {
    const ClockReading reading = stopwatch_.read_clocks(seconds);
    return GpuState{reading.sm_mhz, reading.stolen_share};
  }

  std::vector<std::string> other_processes() override { return nvml::other_processes(); }

  std::optional<double> watts_during(const std::function<void()>& work) override {
    return nvml::watts_during(work);
  }

  void mark_profiled(bool inside) override {
    check(inside ? cudaProfilerStart() : cudaProfilerStop());
  }

  std::vector<double> count(const Enqueue& work, const std::vector<std::string>& metrics,
                            const std::function<void()>& prepare) override {
    if (!profiler_) profiler_.emplace(metrics);
    return profiler_->read(prepare, work);
  }

 private:
  static std::int64_t free_bytes() {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return static_cast<std::int64_t>(free);
  }

  static constexpr std::size_t passes_at_once = 8;

  DeviceInfo info_;
  std::int64_t free_at_start_bytes_ = free_bytes();
  ContextSettings settings_at_start_ = CudaDevice::settings();
  int pass_blocks_;
  Memory tallies_;
  Memory filler_;
  Loader loader_;
  Stopwatch stopwatch_{info_};
  bool directly_ = false;
  std::optional<Profiler> profiler_;  // kept from one variant to the next
};

}  // namespace

std::unique_ptr<Device> open(int gpu) {
  require(cudaSetDevice(gpu), fmt::format("use GPU {}", gpu));
  return std::make_unique<CudaDevice>(describe(gpu));
}

}  // namespace gpuexp::backend::cuda
