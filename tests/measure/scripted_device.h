#pragma once

#include <algorithm>
#include <cstring>
#include <map>

#include "backend/device.h"

namespace gpuexp::measure {

// A device in host memory whose kernels are lambdas, which take the first argument as a buffer of
// ints and return the time that they are to have taken.
class ScriptedDevice : public backend::Device {
 public:
  static constexpr double empty_graph_ns = 768;
  std::map<std::string, std::function<double(int*)>> kernels;
  std::vector<std::string> log;  // "evict", "warm", and each graph's kernel ("" if empty)

  backend::ContextSettings context;

  backend::ContextSettings settings() override { return context; }
  bool apply(const backend::ContextSettings& wanted) override {
    return std::exchange(context, wanted) != wanted;
  }
  Timer timer() const override { return {"scripted", 32}; }
  backend::Memory allocate(std::int64_t size_bytes) override {
    return {static_cast<std::byte*>(std::aligned_alloc(256, (size_bytes / 256 + 1) * 256)),
            std::free};
  }
  void transfer(void* to, const void* from, std::int64_t size_bytes) override {
    std::memcpy(to, from, size_bytes);
  }
  void enqueue(const backend::Pass& pass) override { run_on_host(pass); }
  std::vector<backend::Tally> tally_each(std::span<const backend::Pass> passes) override {
    std::vector<backend::Tally> tallies(passes.size());
    std::ranges::transform(passes, tallies.begin(), backend::run_on_host);
    return tallies;
  }
  void evict_cache(std::span<const backend::Bytes> /*in_use*/) override {
    log.emplace_back("evict");
  }
  void load_into_cache(const backend::Bytes& /*buffer*/) override { log.emplace_back("warm"); }
  void* address_of(const Variable& /*variable*/) override { return nullptr; }
  std::vector<double> collect_ns() override { return std::exchange(times_ns_, {}); }

  std::unique_ptr<backend::LoadedCall> load(const Call& call,
                                            std::span<void* const> buffers) override {
    return std::make_unique<Action<backend::LoadedCall>>([this, &call, out = buffers.front()] {
      log.push_back(call.function);
      clock_ns_ += kernels.at(call.function)(static_cast<int*>(out));
    });
  }

  std::unique_ptr<backend::TimedGraph> record(const backend::Enqueue& work,
                                              const backend::Enqueue& warmup) override {
    return std::make_unique<Action<backend::TimedGraph>>([this, work, warmup] {
      if (warmup) warmup();
      clock_ns_ = empty_graph_ns;
      work ? work() : log.push_back("");
      times_ns_.push_back(clock_ns_);
    });
  }

 private:
  template <class Interface>
  struct Action : Interface {
    explicit Action(backend::Enqueue given) : action(std::move(given)) {}
    void enqueue() override { action(); }
    backend::Enqueue action;
  };

  double clock_ns_ = 0;
  std::vector<double> times_ns_;
};

}  // namespace gpuexp::measure
