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

// Runs a grid one block at a time. A thread runs until it must wait for others, so it needs a fiber
// of its own only from then on.
class GridRunner final : link::Scheduler {
 public:
  // Throws Unsupported and Crash.
  void run(const Call& kernel, void** arguments);

  bool reversed = false;  // a block's last thread goes first, which shows a missing barrier

 private:
  enum class State { ready, yielded, at_block, at_lanes, converging, exited };
  struct Thread {
    link::Index index{};
    State state = State::ready;
    std::unique_ptr<Fiber> fiber;
    unsigned key = 0;  // the mask or the line at which it waits
    unsigned long long value = 0;
    unsigned met = 0;  // the lanes that it then met
  };
  using Warp = std::span<Thread>;
  struct SharedArray {
    const char* name;
    unsigned char* start;
    unsigned long size_bytes;
  };

  int meet_block(bool vote) override;
  link::Meeting meet_lanes(unsigned mask, unsigned long long value) override;
  unsigned converge(int line) override;
  void yield() override;
  void use_shared(const void* declaration, unsigned long size_bytes) override;
  void watch_shared(const char* name, void* array, unsigned long size_bytes) override;
  void needs_gpu(const char* what) override;
  void fail(const char* why) override;

  void run_grid(const Launch& launch);
  void run_block();
  void run_warp(Warp warp);
  void resume(Thread& thread);
  void run_current();
  void wait(State state, unsigned key = 0, unsigned long long value = 0);
  bool release_lanes(Warp warp);
  bool release_converging(Warp warp);
  void release(Warp warp, unsigned lanes);
  void release_block();
  template <class Error>
  void stop(const std::string& message);

  // Of the call in hand.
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
  int votes_ = 0;
  std::array<unsigned long long, link::warp_size> lane_values_{};
};

}  // namespace gpuexp::backend::cpu
