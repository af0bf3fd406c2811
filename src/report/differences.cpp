#include "report/differences.h"

#include <fmt/core.h>

#include <array>

#include "core_types/counters.h"
#include "results/instructions.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using results::Row;

constexpr double slight = Difference::slight;
constexpr double major = Difference::major;
constexpr double decisive = Difference::decisive;

// These instruction kinds can replace a loop or write a result, without being plain stores.
constexpr std::array other_work{"tensor",  "bulk",    "async copy", "matrix",
                                "texture", "surface", "atomic"};

struct Code {
  const Row& row;
  results::Instructions instructions;

  // Returns the static count of the instructions whose kind contains `part`.
  std::size_t count(std::string_view part) const {
    std::size_t sum = 0;
    for (const auto& [kind, number] : instructions) {
      if (contains(kind, part)) sum += number;
    }
    return sum;
  }

  double max_of(std::int64_t CodeFacts::* member) const {
    std::int64_t largest = 0;
    for (const KernelInfo& kernel : row.kernels) largest = std::max(largest, *kernel.code.*member);
    return static_cast<double>(largest);
  }
};

// Whether the compiler removed work from `a`: with the same launch, it has less code and no loop.
bool has_lost_work(const Code& a, const Code& b) {
  if (is_removed(a.row) || is_removed(b.row)) return !is_removed(b.row);
  return a.count("loops") == 0 && b.count("loops") > 0 && b.count("cas loop") == 0 &&
         a.count("store") < b.count("store") && a.count("instructions") < b.count("instructions") &&
         std::ranges::all_of(
             other_work, [&](const char* kind) { return a.count(kind) <= b.count(kind); }) &&
         std::ranges::equal(a.row.kernels, b.row.kernels, {}, &KernelInfo::launch,
                            &KernelInfo::launch);
}

std::string work_in(const Code& code) {
  const std::size_t loops = code.count("loops");
  const std::size_t stores = code.count("store");
  if (loops + stores > 0) return counted(loops, "loop") + " and " + counted(stores, "store");
  const bool works =
      std::ranges::any_of(other_work, [&](const char* kind) { return code.count(kind) > 0; });
  return works ? counted(code.count("instructions"), "instruction") : "no loop or store left";
}

struct TensorUse {
  std::size_t count = 0;
  std::string kinds;       // text such as " (bf16 wgmma)"
  double cost = INFINITY;  // the rough relative cost of the fastest kind
};

// Halving the operands' width doubles the rate, and `mma` cannot saturate newer tensor cores.
TensorUse tensor_use(const Code& code) {
  TensorUse use;
  std::vector<std::string> kinds;
  for (const auto& [kind, count] : code.instructions) {
    const auto words = split(kind, ' ');
    if (words.size() != 3 || words[0] != "tensor") continue;
    const std::string_view type = words[2];
    const int bits = parse_count(type.substr(type.find_last_not_of("0123456789") + 1)).value_or(16);
    use.count += count;
    use.cost = std::min(
        use.cost, bits * (words[1] == "mma" ? 2.0 : 1) / (type.starts_with("sparse") ? 2 : 1));
    kinds.push_back(fmt::format("{} {}", type, words[1]));
  }
  if (!kinds.empty()) use.kinds = " (" + join(kinds, ", ") + ")";
  return use;
}

// Returns the widest global load in bits, or 0 if there is none or data may arrive another way.
int widest_load(const Code& code) {
  const bool from_wmma =
      code.count("matrix load") > 0 && code.row.kernels[0].code->read_from == "PTX";
  if (from_wmma || code.count("bulk load") + code.count("texture") + code.count("surface load") > 0)
    return 0;
  for (int bits = 256; bits >= 8; bits /= 2) {
    if (code.instructions.contains(fmt::format("global load {}", bits))) return bits;
  }
  return 0;
}

class CodeDifferences {
 public:
  CodeDifferences(const Code& own, const Code& other) : own_(own), other_(other) {
    add_lost_work();
    if (is_removed(own.row) || is_removed(other.row)) return;
    add_tensor_cores();
    add_atomics();
    add_local_memory();
    add_data_paths();
    add_presence("barriers", "barrier", Difference::min_notable);
  }

  std::vector<Difference> all() && { return std::move(found_); }

 private:
  bool add(Difference difference) {
    return found_.emplace_back(std::move(difference)).stands_out();
  }

  // Adds a difference if only one row has this kind of instruction, since unrolling makes the
  // counts meaningless. `cost` is the cost ratio of having the instruction.
  void add_presence(std::string_view kind, std::string_view noun, double cost,
                    bool either_way = false) {
    const std::size_t own = own_.count(kind);
    const std::size_t other = other_.count(kind);
    if ((own == 0) == (other == 0)) return;
    add({own > 0 ? cost : 1 / cost,
         fmt::format("{} in the code, against {}", counted(own, noun), other), 1, either_way});
  }

  void add_lost_work() {
    const bool lost = has_lost_work(own_, other_);
    if (!lost && !has_lost_work(other_, own_)) return;
    add({lost ? 1 / major : major,
         fmt::format("{} in the code, against {}", work_in(own_), work_in(other_))});
  }

  void add_tensor_cores() {
    const TensorUse own = tensor_use(own_);
    const TensorUse other = tensor_use(other_);
    add({cost_ratio(own.cost, other.cost),
         fmt::format("{}{} in the code, against {}{}",
                     counted(own.count, "tensor-core instruction"), own.kinds, other.count,
                     other.kinds),
         2});
  }

  void add_atomics() {
    const bool own_loop = own_.count("cas loop") > 0;
    if (own_loop != (other_.count("cas loop") > 0)) {
      const Code& looping = own_loop ? own_ : other_;
      const std::string_view space = looping.count("shared atomic cas loop") > 0 ? "shared " : "";
      const std::string_view other = (own_loop ? other_ : own_).count("atomic") > 0
                                         ? "single-instruction atomics"
                                         : "no atomic";
      add({own_loop ? decisive : 1 / decisive,
           own_loop
               ? fmt::format("the {}atomic is a compare-and-swap loop, against {}", space, other)
               : fmt::format("{}, against a {}atomic that is a compare-and-swap loop", other,
                             space)});
    } else if (own_.count("global atomic") + other_.count("global atomic") == 0) {
      add_presence("shared atomic", "shared atomic", slight);
    }
    // The L2 counters, where they were read, describe global atomics better.
    if (!counter(own_.row, metric::l2_reduction_sectors)) {
      add_presence("global atomic", "global atomic", 2 * slight);
    }
  }

  void add_local_memory() {
    for (const auto& [member, what] : {std::pair{&CodeFacts::spill_bytes, "of register spills"},
                                       {&CodeFacts::local_bytes, "of local memory per thread"}}) {
      const double own = own_.max_of(member);
      const double other = other_.max_of(member);
      if (add({cost_ratio(own, other, major),
               fmt::format("{} bytes {}, against {}", own, what, other)})) {
        break;  // local memory includes the spills
      }
    }
  }

  void add_data_paths() {
    const int own = widest_load(own_);
    const int other = widest_load(other_);
    if (own > 0 && other > 0) {
      add({cost_ratio(other, own), fmt::format("{}-bit global loads, against {}-bit", own, other),
           0.5});
    }
    add_presence("bulk load", "bulk (TMA) load", 1 / (2 * slight));
    add_presence("bulk store", "bulk (TMA) store", 1 / slight);
    add_presence("bulk reduction", "bulk (TMA) reduction", 1 / slight);
    if (own_.count("bulk load") + other_.count("bulk load") == 0) {
      add_presence("async copy", "asynchronous load", 1 / slight);
    }
    if (own_.count("tensor mma") > 0 && other_.count("tensor mma") > 0) {
      add_presence("matrix load", "matrix load", 1 / slight);
    }
    add_presence("texture", "texture load", slight, true);
    add_presence("surface", "surface instruction", slight, true);
    add_presence("cluster", "distributed-shared-memory instruction", slight, true);
  }

  const Code& own_;
  const Code& other_;
  std::vector<Difference> found_;
};

}  // namespace

std::optional<double> counter(const Row& row, const char* metric) {
  const auto found = std::ranges::find(
      row.counters, metric, [](const auto& read) { return metric::usual_name(read.first); });
  return found != row.counters.end() && std::isfinite(found->second) ? std::optional(found->second)
                                                                     : std::nullopt;
}

bool is_removed(const Row& row) {
  return !row.kernels.empty() && std::ranges::all_of(row.kernels, [](const KernelInfo& k) {
    return k.code && k.code->removed;
  });
}

std::vector<Difference> differences_in_code(const Row& row, const Row& rival) {
  const auto own = results::instructions_of(row);
  const auto other = results::instructions_of(rival);
  if (!own || !other) return {};
  return CodeDifferences({row, *own}, {rival, *other}).all();
}

}  // namespace gpuexp::report
