#include "plan/point.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <type_traits>

namespace gpuexp::plan {
namespace {

// Writes values so that different ones never read alike. Each struct is taken apart by a
// structured binding, which stops compiling when the struct gains a member.
class Fingerprint {
 public:
  std::string text;

  template <typename... T>
  void all(const T&... values) {
    (add(values), ...);
  }

 private:
  template <typename T>
    requires std::is_scalar_v<T>
  void add(T value) {
    using Printed = std::conditional_t<std::is_enum_v<T>, int, T>;
    fmt::format_to(std::back_inserter(text), "{} ", static_cast<Printed>(value));
  }
  void add(const std::string& word) {
    fmt::format_to(std::back_inserter(text), "{}:{} ", word.size(), word);
  }
  void add(const Dim3& size) { all(size[0], size[1], size[2]); }

  template <typename T>
  void add(const std::vector<T>& values) {
    add(values.size());
    for (const T& value : values) add(value);
  }
  template <typename T>
  void add(const std::optional<T>& value) {
    add(value.has_value());
    if (value) add(*value);
  }
  template <typename A, typename B>
  void add(const std::pair<A, B>& pair) {
    all(pair.first, pair.second);
  }
  template <typename... T>
  void add(const std::variant<T...>& value) {
    std::visit([&](const auto& held) { all(value.index(), held); }, value);
  }

  void add(const Argument::Null& /*null*/) {}
  void add(const Argument::Pointer& pointer) { all(pointer.buffer, pointer.offset); }
  void add(const expr::Instruction& instruction) {
    all(instruction.operation, instruction.operand);
  }
  void add(const expr::Program& program) { all(program.code, program.seed); }
  void add(const DataFile& file) { all(file.offset_bytes, file.type); }
  void add(const Symbol& symbol) { all(symbol.name, symbol.init); }
  void add(const Show::Aggregate& aggregate) { all(aggregate.of, aggregate.buffer); }
  void add(const Show& show) { all(show.name, show.aggregates, show.program); }
  void add(const Work& work) { all(work.bytes, work.flops, work.items); }
  void add(const Argument& argument) { all(argument.value, argument.type); }
  void add(const Source& source) {
    const auto& [file, defines, include_directories, flags] = source;
    all(defines, include_directories.size(), flags);
  }
  void add(const Launch& launch) {
    const auto& [grid, block, shared_bytes, cooperative] = launch;
    all(grid, block, shared_bytes, cooperative);
  }
  void add(const Call& call) {
    const auto& [kind, source, function, launch, args, at, args_at] = call;
    all(kind, source, function, launch, args);
  }
  void add(const Buffer& buffer) {
    const auto& [name, type, size, init] = buffer;
    all(name, type, size, init);
  }
  void add(const Rule& rule) {
    const auto& [as, rtol, atol, nan_ok, answer] = rule;
    all(as, rtol, atol, nan_ok, answer);
  }
  void add(const Variant& variant) {
    const auto& [name, family, params, calls, rules, cache, work, skipped, baseline, old] = variant;
    all(name, family, params, calls, rules, cache, work, skipped, baseline, old);
  }
  void add(const Claim& claim) {
    const auto& [index, says, variant, is, than, by] = claim;
    all(index, says, variant, is, than, by);
  }
  void add(const Sampling& sampling) {
    const auto& [warmup, repetitions, budget_s, timeout_s, margin, seed] = sampling;
    all(warmup, repetitions, budget_s, timeout_s, margin, seed);
  }
};

}  // namespace

bool has_host_function(std::span<const Call> steps) {
  return std::ranges::count(steps, CallKind::host, &Call::kind) > 0;
}

std::int64_t memory_needed_bytes(const Point& point) {
  std::int64_t total = 0;
  for (std::size_t k = 0; k < point.buffers.size(); ++k) {
    const Buffer& buffer = point.buffers[k];
    const bool is_restored = buffer.init || !point.setup.empty();
    const bool is_checked = std::ranges::any_of(point.variants, [&](const Variant& variant) {
      return variant.rules[k].as != Rule::As::skip;
    });
    const int bytes_per_element =
        size_of(buffer.type) * (1 + (is_restored ? 1 : 0) + (is_checked ? 1 : 0));
    if (buffer.size > (INT64_MAX - total) / bytes_per_element) return INT64_MAX;
    total += buffer.size * bytes_per_element;
  }
  return total;
}

std::string fingerprint(const Point& point) {
  const auto& [experiment, params, buffers, symbols, setup, reference, variants, baseline, shows,
               claims, sampling] = point;
  Fingerprint print;
  print.all(experiment, params, buffers, symbols, setup, reference, variants, baseline, shows,
            claims, sampling);
  return print.text;
}

}  // namespace gpuexp::plan
