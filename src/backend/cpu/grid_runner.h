#pragma once

#include <array>
#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "backend/cpu/fiber.h"
#include "backend/device.h"
#include "runtime/cpu/link.h"

namespace gpuexp::backend::cpu {

namespace link = ::gpuexp::cpu;

// Runs a grid one block at a time. A thread runs until it must wait for other threads, and only a
// waiting thread keeps a fiber of its own.
class GridRunner final : link::Scheduler {
 public:
  // Throws Unsupported and Crash.
  void run(const Call& kernel, void** arguments);

  // A perturbed launch runs each block's last thread first, which reveals a missing barrier. It
  // also switches threads between a load and a store to the same address, which reveals a missing
  // atomic.
  bool perturbed = false;

 private:
  enum class State {
    ready,
    yielded,
    preempted,
    at_block_barrier,
    at_warp_barrier,
    converging,
    exited
  };
  struct Thread {
    link::Index index{};
    State state = State::ready;
    std::unique_ptr<Fiber> fiber;
    unsigned key = 0;  // the lane mask or the source line at which the thread waits
    unsigned long long value = 0;
    unsigned arrived_lanes = 0;  // the lanes that were released together with this thread
  };
  using Warp = std::span<Thread>;
  struct SharedArray {
    const char* name;
    unsigned char* start;
    unsigned long size_bytes;
  };

  int sync_block(bool vote) override;
  link::LaneValues sync_lanes(unsigned mask, unsigned long long value) override;
  unsigned converge(int line) override;
  void yield() override { wait(State::yielded); }
  void use_shared(const void* declaration, unsigned long size_bytes) override;
  void watch_shared(const char* name, void* array, unsigned long size_bytes) override;
  void before_load(const void* address) override;
  void before_store(const void* address) override;
  void needs_gpu(const char* what) override;
  void fail(const char* why) override;

  void run_block();
  Warp warp_at(std::size_t number);
  void run_warp(Warp warp);
  void resume(Thread& thread);
  void run_current();
  void wait(State state, unsigned key = 0, unsigned long long value = 0);
  bool release_lanes(Warp warp);
  bool release_converging(Warp warp);
  void release(Warp warp, unsigned lanes);
  void release_block();
  void stop(const auto& error);

  // These members describe the current launch.
  link::Link* link_ = nullptr;
  void (*function_)(void**) = nullptr;
  void** arguments_ = nullptr;
  std::int64_t shared_bytes_ = 0;
  std::vector<const void*> shared_declarations_;
  std::vector<SharedArray> shared_arrays_;
  std::exception_ptr error_;

  std::vector<Thread> threads_;
  Thread* current_ = nullptr;
  std::vector<std::unique_ptr<Fiber>> idle_;
  std::array<const void*, 8> recent_loads_{};
  std::size_t loads_ = 0;
  int preemptions_ = 0;
  int votes_ = 0;
  std::array<unsigned long long, link::warp_size> lane_values_{};
};

}  // namespace gpuexp::backend::cpu
