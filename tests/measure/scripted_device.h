#pragma once

#include <cstring>
#include <map>

#include "device/device.h"

namespace gpuexp::measure {

// A device in host memory whose kernels are lambdas, which take the first argument as a buffer of
// ints and return the time that they are to have taken.
class ScriptedDevice : public device::Device {
 public:
  static constexpr double empty_bracket_ns = 768;
  std::map<std::string, std::function<double(int*)>> kernels;
  std::vector<std::string> log;  // "evict", "warm", and each bracket's kernel ("" if empty)

  Timer timer() const override { return {"scripted", 32}; }
  device::Memory allocate(std::int64_t size_bytes) override {
    return {static_cast<std::byte*>(std::aligned_alloc(256, (size_bytes / 256 + 1) * 256)),
            std::free};
  }
  void transfer(void* to, const void* from, std::int64_t size_bytes) override {
    std::memcpy(to, from, size_bytes);
  }
  void enqueue(const device::Pass& pass) override { run_on_host(pass); }
  device::Tally tally(const device::Pass& pass) override { return run_on_host(pass); }
  void evict_cache() override { log.emplace_back("evict"); }
  void load_into_cache(const device::Bytes& /*buffer*/) override { log.emplace_back("warm"); }
  void* address_of(const compile::Variable& /*variable*/) override { return nullptr; }
  void run(const device::Invocation& call) override { time_ns(call); }
  std::vector<double> collect_ns() override { return std::exchange(times_ns_, {}); }

  std::unique_ptr<device::Bracket> record(std::span<const device::Invocation> calls) override {
    return std::make_unique<Bracket>(*this, calls);
  }

 private:
  struct Bracket : device::Bracket {
    Bracket(ScriptedDevice& owner, std::span<const device::Invocation> steps)
        : device(owner), calls(steps) {}
    void enqueue() override {
      device.log.push_back(calls.empty() ? "" : calls.front().entry->location.symbol);
      device.times_ns_.push_back(empty_bracket_ns +
                                 (calls.empty() ? 0 : device.time_ns(calls.front())));
    }
    ScriptedDevice& device;
    std::span<const device::Invocation> calls;
  };

  double time_ns(const device::Invocation& call) {
    return kernels.at(call.entry->location.symbol)(
        *static_cast<int**>(call.argument_pointers().front()));
  }

  std::vector<double> times_ns_;
};

}  // namespace gpuexp::measure
