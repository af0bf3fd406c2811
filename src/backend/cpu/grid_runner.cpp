#include "backend/cpu/grid_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "backend/library.h"
#include "support/text.h"

namespace gpuexp::backend::cpu {
namespace {

constexpr std::size_t kernel_stack_bytes = 576 << 10;  // A GPU thread has up to 512 KiB.

// This byte reads as NaN or -1, so a result that uses unwritten shared memory fails its check.
constexpr unsigned char poison = 0xff;

// All bytes are poison if the first byte is, and each byte equals the next.
bool is_all_poison(const unsigned char* bytes, std::size_t count) {
  return count == 0 || (*bytes == poison && std::memcmp(bytes, bytes + 1, count - 1) == 0);
}

link::Index to_index(const Dim3& size) {
  return {static_cast<unsigned>(size[0]), static_cast<unsigned>(size[1]),
          static_cast<unsigned>(size[2])};
}

link::Index nth_index(std::int64_t n, const Dim3& size) {
  return to_index({n % size[0], n / size[0] % size[1], n / size[0] / size[1]});
}

unsigned lanes_where(auto warp, const auto& condition) {
  unsigned lanes = 0;
  for (std::size_t lane = 0; lane < warp.size(); ++lane) {
    if (condition(warp[lane])) lanes |= 1U << lane;
  }
  return lanes;
}

}  // namespace

void GridRunner::run(const Call& kernel, void** arguments) {
  const Location& location = kernel.location;
  link_ = static_cast<link::Link*>(find_in_library(location, "gpuexp_cpu_link"));
  function_ = reinterpret_cast<void (*)(void**)>(find_in_library(location, location.symbol));
  arguments_ = arguments;
  const std::unique_ptr<link::Link, void (*)(link::Link*)> attached(link_, [](link::Link* link) {
    link->scheduler = nullptr;
    link->watches_accesses = false;
  });
  link_->scheduler = this;
  link_->watches_accesses = perturbed;
  preemptions_ = 0;

  const Launch& launch = kernel.launch;
  shared_bytes_ = launch.shared_bytes;
  shared_declarations_.clear();
  shared_arrays_.clear();
  std::memset(link_->dynamic_shared, poison, link::max_shared_bytes);
  link_->grid_size = to_index(launch.grid);
  link_->block_size = to_index(launch.block);
  threads_.clear();
  for (std::int64_t n = 0; n < volume(launch.block); ++n)
    threads_.push_back({.index = nth_index(n, launch.block)});

  for (std::int64_t n = 0; n < volume(launch.grid); ++n) {
    link_->block = nth_index(n, launch.grid);
    run_block();
  }

  for (const auto& [name, start, size_bytes] : shared_arrays_) {
    const bool wrote_past = !is_all_poison(start + size_bytes, link::guard_bytes);
    if (wrote_past || !is_all_poison(start - link::guard_bytes, link::guard_bytes)) {
      throw Crash(fmt::format(
          "wrote outside the {} bytes of its shared array {}, {}", size_bytes, name,
          wrote_past
              ? fmt::format(
                    "past its end, in a block of {}; enlarge the array, or check its indices",
                    counted(threads_.size(), "thread"))
              : "before its start; look for a negative index"));
    }
  }
  if (!is_all_poison(link_->dynamic_shared + launch.shared_bytes,
                     link::max_shared_bytes - launch.shared_bytes)) {
    std::size_t reached_bytes = link::max_shared_bytes;
    while (link_->dynamic_shared[reached_bytes - 1] == poison) --reached_bytes;
    throw Crash(
        fmt::format("wrote past its {} bytes of dynamic shared memory; set `shared` (in bytes) in "
                    "its `launch` to at least {}, or check its indices",
                    launch.shared_bytes,
                    (reached_bytes + 3) / 4 * 4));  // a number's last bytes may equal poison
  }
}

void GridRunner::run_block() {
  for (Thread& thread : threads_) thread.state = State::ready;
  const auto count = [&](State state) {
    return std::ranges::count(threads_, state, &Thread::state);
  };
  while (count(State::exited) < std::ssize(threads_)) {
    const std::size_t warps = (threads_.size() - 1) / link::warp_size + 1;
    for (std::size_t k = 0; k < warps; ++k) {
      run_warp(warp_at(perturbed ? warps - 1 - k : k));
    }
    if (count(State::yielded) + count(State::preempted) == 0) release_block();
    for (Thread& thread : threads_) {
      if (thread.state == State::yielded || thread.state == State::preempted)
        thread.state = State::ready;
    }
  }
}

// Returns when no lane of the warp can continue until other warps have run.
GridRunner::Warp GridRunner::warp_at(std::size_t number) {
  const std::size_t first = number * link::warp_size;
  return {&threads_[first], std::min<std::size_t>(link::warp_size, threads_.size() - first)};
}

void GridRunner::run_warp(Warp warp) {
  for (bool released = true; released;) {
    bool waiting = false;
    for (std::size_t k = 0; k < warp.size(); ++k) {
      Thread& thread = warp[perturbed ? warp.size() - 1 - k : k];
      if (thread.state == State::ready) resume(thread);
      waiting |= thread.state == State::at_warp_barrier || thread.state == State::converging;
    }
    released = waiting && (release_lanes(warp) || release_converging(warp));
  }
}

void GridRunner::resume(Thread& thread) {
  if (!thread.fiber) {
    if (idle_.empty())
      idle_.push_back(std::make_unique<Fiber>(kernel_stack_bytes, [this] { run_current(); }));
    thread.fiber = std::move(idle_.back());
    idle_.pop_back();
  }
  current_ = &thread;
  link_->thread = thread.index;
  link_->lane = (current_ - threads_.data()) % link::warp_size;
  thread.fiber->resume();
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  if (thread.state == State::exited) idle_.push_back(std::move(thread.fiber));
}

void GridRunner::run_current() {
  try {
    function_(arguments_);
  } catch (const std::exception& error) {
    error_ = std::make_exception_ptr(Crash(std::string("threw an exception: ") + error.what()));
  }
  current_->state = State::exited;
}

bool GridRunner::release_lanes(Warp warp) {
  const unsigned live = lanes_where(warp, [](Thread& t) { return t.state != State::exited; });
  unsigned seen = 0;
  bool released = false;
  for (std::size_t lane = 0; lane < warp.size(); ++lane) {
    if (warp[lane].state != State::at_warp_barrier || (seen >> lane & 1) != 0) continue;
    const unsigned mask = warp[lane].key;
    const unsigned arrived = lanes_where(
        warp, [&](Thread& t) { return t.state == State::at_warp_barrier && t.key == mask; });
    seen |= arrived;
    if ((mask & live & ~arrived) != 0) continue;
    release(warp, arrived);
    released = true;
  }
  return released;
}

// Lanes at the earliest line go first, so lanes in a branch catch up with those waiting after it.
bool GridRunner::release_converging(Warp warp) {
  if (std::ranges::count(warp, State::preempted, &Thread::state) > 0) return false;
  unsigned line = ~0U;
  for (const Thread& thread : warp) {
    if (thread.state == State::converging) line = std::min(line, thread.key);
  }
  const unsigned lanes =
      lanes_where(warp, [&](Thread& t) { return t.state == State::converging && t.key == line; });
  release(warp, lanes);
  return lanes != 0;
}

void GridRunner::release(Warp warp, unsigned lanes) {
  for (std::size_t lane = 0; lane < warp.size(); ++lane) {
    if ((lanes >> lane & 1) == 0) continue;
    lane_values_[lane] = warp[lane].value;
    warp[lane].arrived_lanes = lanes;
    warp[lane].state = State::ready;
  }
}

// Every thread has exited or is waiting, so a thread that waits for other lanes is deadlocked.
void GridRunner::release_block() {
  votes_ = 0;
  for (Thread& thread : threads_) {
    if (thread.state == State::exited) continue;
    if (thread.state == State::at_warp_barrier) {
      const link::Index block = link_->block;
      const Warp warp = warp_at((&thread - threads_.data()) / link::warp_size);
      const unsigned absent = lanes_where(warp, [&](Thread& t) {
        return t.state != State::exited &&
               (t.state != State::at_warp_barrier || t.key != thread.key);
      });
      throw Crash(
          fmt::format("a shuffle or other warp-wide call can never complete: thread ({}, {}, {}) "
                      "of block ({}, {}, {}) makes it with the mask {:#010x}, but lanes {:#010x} "
                      "do not; move the call out of any branch that they skip, or correct the mask",
                      thread.index.x, thread.index.y, thread.index.z, block.x, block.y, block.z,
                      thread.key, thread.key & absent));
    }
    votes_ += static_cast<int>(thread.value);
    thread.state = State::ready;
  }
}

void GridRunner::wait(State state, unsigned key, unsigned long long value) {
  current_->state = state;
  current_->key = key;
  current_->value = value;
  current_->fiber->suspend();
}

// The thread is never resumed, because an exception cannot pass through a noexcept function.
void GridRunner::stop(const auto& error) {
  error_ = std::make_exception_ptr(error);
  wait(State::exited);
}

void GridRunner::before_load(const void* address) {
  recent_loads_[loads_++ % recent_loads_.size()] = address;
}

// Switching threads is slow, so only a launch's first updates outside a thread's stack are
// preempted.
void GridRunner::before_store(const void* address) {
  constexpr int max_preemptions = 100'000;
  const auto above_frame = reinterpret_cast<std::uintptr_t>(address) -
                           reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (above_frame < kernel_stack_bytes / 4 || std::ranges::count(recent_loads_, address) == 0)
    return;
  if (++preemptions_ <= max_preemptions) wait(State::preempted);
}

void GridRunner::needs_gpu(const char* what) {
  stop(Unsupported(std::string("needs a GPU: ") + what));
}
void GridRunner::fail(const char* why) { stop(Crash(why)); }

int GridRunner::sync_block(bool vote) {
  wait(State::at_block_barrier, 0, vote ? 1 : 0);
  return votes_;
}

link::LaneValues GridRunner::sync_lanes(unsigned mask, unsigned long long value) {
  wait(State::at_warp_barrier, mask, value);
  return {current_->arrived_lanes, lane_values_.data()};
}

unsigned GridRunner::converge(int line) {
  wait(State::converging, line);
  return current_->arrived_lanes;
}

void GridRunner::use_shared(const void* declaration, unsigned long size_bytes) {
  if (std::ranges::find(shared_declarations_, declaration) != shared_declarations_.end()) return;
  shared_declarations_.push_back(declaration);
  shared_bytes_ += static_cast<std::int64_t>(size_bytes);
  if (shared_bytes_ <= link::max_shared_bytes) return;
  stop(Unsupported(
      fmt::format("needs {} bytes of static and dynamic shared memory, past the limit of {} for a "
                  "block; shrink its __shared__ arrays, or `shared` (in bytes) in its `launch`",
                  shared_bytes_, link::max_shared_bytes)));
}

void GridRunner::watch_shared(const char* name, void* array, unsigned long size_bytes) {
  auto* start = static_cast<unsigned char*>(array);
  if (std::ranges::count(shared_arrays_, start, &SharedArray::start) > 0) return;
  shared_arrays_.push_back({name, start, size_bytes});
  std::memset(start - link::guard_bytes, poison, size_bytes + 2UL * link::guard_bytes);
}

}  // namespace gpuexp::backend::cpu
