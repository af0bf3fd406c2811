// A fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "backend/cpu/fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <map>

#include "support/error.h"
#include "support/text.h"

namespace gpuexp::backend::cpu {
namespace {

constexpr std::size_t guard_page_bytes = 256 << 10;

// The size of each mapping, by the address that allocate_fenced returned.
std::map<void*, std::size_t> mapped_bytes;

void release(void* memory) {
  munmap(static_cast<std::byte*>(memory) - guard_page_bytes, mapped_bytes.extract(memory).mapped());
}

Fiber* starting = nullptr;  // makecontext can pass only ints to the function that it starts.

}  // namespace

Memory allocate_fenced(std::size_t size_bytes) {
  const std::size_t total = size_bytes + 2 * guard_page_bytes;
  const auto failure = [&] { return "cannot allocate " + format_bytes(size_bytes); };
  void* start = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw_errno(failure());
  Memory memory(static_cast<std::byte*>(start) + guard_page_bytes, release);
  mapped_bytes[memory.get()] = total;
  if (mprotect(memory.get(), size_bytes, PROT_READ | PROT_WRITE) != 0) throw_errno(failure());
  return memory;
}

Fiber::Fiber(std::size_t stack_bytes, std::function<void()> body)
    : body_(std::move(body)), stack_bytes_(stack_bytes), stack_(allocate_fenced(stack_bytes)) {}

// Only the first entry uses ucontext, because each ucontext switch costs a system call.
void Fiber::resume() {
  if (_setjmp(outside_) != 0) return;
  if (started_) _longjmp(inside_, 1);
  started_ = true;
  starting = this;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack_.get(), .ss_flags = 0, .ss_size = stack_bytes_};
  context.uc_link = nullptr;
  makecontext(&context, start, 0);
  setcontext(&context);
}

void Fiber::suspend() {
  if (_setjmp(inside_) == 0) _longjmp(outside_, 1);
}

void Fiber::start() {
  for (Fiber* const self = starting;; self->suspend()) self->body_();
}

}  // namespace gpuexp::backend::cpu
