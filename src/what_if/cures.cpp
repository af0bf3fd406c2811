#include <fmt/core.h>

#include <algorithm>

#include "support/cpp_tokens.h"
#include "support/text.h"
#include "what_if/proposals.h"

namespace gpuexp::what_if {
namespace {

namespace costs = results::costs;
using measure::CountedInstruction;
using results::SourceLine;
using Kind = results::WhatIf::Kind;

constexpr std::size_t max_cures = 16;
constexpr std::size_t max_ceilings = 8;
constexpr auto result_is_used = "the code uses an atomic's result, which may steer it";

bool is_wasteful(const results::Cost& cost) { return cost.used > 1.15 * cost.needed; }
bool is_global(const CountedInstruction& each) { return each.kind.starts_with("global"); }
bool is_shared(const CountedInstruction& each) { return each.kind.starts_with("shared"); }
bool is_atomic(const CountedInstruction& each) { return each.site.kind == Site::Kind::atomic; }
bool is_broadcast(const LanePattern& pattern) { return pattern.group > 1 && pattern.stride == 0; }

// Whether moving whole groups of lanes would coalesce the access.
bool has_curable_stride(const CountedInstruction& each) {
  constexpr std::int64_t max_stride = 1 << 25;  // the cure computes in 32 bits
  return each.pattern.group > 1 && std::abs(each.pattern.stride) < max_stride;
}

// A proposal, with a rough guess at what it may gain, for choosing among too many.
struct Weighed {
  Proposal proposal;
  double weight = 0;
};

class LineProposer {
 public:
  LineProposer(const measure::CountedRun& counted, const SourceLine& line,
               std::vector<Weighed>& out)
      : counted_(counted), line_(line), out_(out) {}

  void propose() {
    propose_for_accesses();
    propose_for_arithmetic();
    if (const double barriers = line_.cost(costs::barriers).requests; barriers > 0)
      add(Cure::no_barrier, "no barrier", "it had no barrier", 8 * barriers);
    const auto accesses = select([](auto& each) { return is_global(each) || is_shared(each); });
    if (accesses.empty()) return;
    Proposal& ceiling =
        add(Cure::removed, "removed", "its accesses were left out", weight_of(accesses));
    ceiling.what_if.kind = Kind::ceiling;
    refuse_used_results(accesses, ceiling);
  }

 private:
  using Instructions = std::vector<const CountedInstruction*>;

  template <class Predicate>
  Instructions select(Predicate is_wanted) const {
    Instructions found;
    for (const CountedInstruction& each : counted_.instructions) {
      if (each.site.line == line_.number && fs::path(each.path).filename() == line_.file &&
          is_wanted(each))
        found.push_back(&each);
    }
    return found;
  }

  // One address takes its atomics one after another, so few of them can be most of a kernel's time.
  static double weight_of(const Instructions& instructions) {
    double weight = 0;
    for (const auto* each : instructions) weight += each->cost.used * (is_atomic(*each) ? 1e3 : 1);
    return weight;
  }

  // Returns "loads", "stores", "atomics" or "accesses".
  static std::string noun_for(const Instructions& accesses) {
    const std::string& kind = accesses.front()->kind;
    return std::ranges::count(accesses, kind, &CountedInstruction::kind) == std::ssize(accesses)
               ? kind.substr(kind.find(' ') + 1)
               : "accesses";
  }

  static void refuse_used_results(const Instructions& instructions, Proposal& proposal) {
    if (std::ranges::any_of(instructions, [](auto* each) { return each->site.returns_value; }))
      proposal.what_if.row.reason = result_is_used;
  }

  Proposal& add(Cure cure, std::string change, std::string supposing, double weight) {
    out_.push_back(
        {{{Kind::cure, std::move(change), line_.file, line_.number, std::move(supposing)},
          {{cure, line_.file, line_.number}}},
         weight});
    return out_.back().proposal;
  }

  // In `supposing`, {} stands for the kind of the instructions. If there are none, nothing is
  // added.
  void add(Cure cure, const char* change, const char* supposing, const Instructions& instructions) {
    if (instructions.empty()) return;
    Proposal& proposal =
        add(cure, change, fmt::format(fmt::runtime(supposing), noun_for(instructions)),
            weight_of(instructions));
    for (const auto* each : instructions) {
      LanePattern& pattern = proposal.edits[0].instructions[each->site.name] = each->pattern;
      // The higher bits of an address change from run to run, and would defeat the cache.
      const std::uint64_t kept = cure == Cure::constant_divisor    ? ~0ULL
                                 : cure == Cure::uniform_constants ? 0xFFFF
                                 : cure == Cure::coalesced         ? 511
                                                                   : 0;
      pattern.constant_bits &= kept;
      pattern.varying_bits &= kept;
      // With a short stride, a last, partial warp moves no further than a buffer may be overrun. If
      // other warps break the pattern too, the study sees it.
      pattern.is_always |= cure == Cure::coalesced && std::abs(pattern.stride) <= 16;
      if (cure != Cure::coalesced && !is_broadcast(pattern)) pattern.stride = 0, pattern.group = 1;
    }
    if (is_for_atomics(cure)) refuse_used_results(instructions, proposal);
  }

  void propose_for_accesses() {
    Instructions strided = select([](auto& each) {
      return is_global(each) && is_wasteful(each.cost) && !is_broadcast(each.pattern);
    });
    const bool is_curable =
        std::ranges::any_of(strided, [](auto* each) { return has_curable_stride(*each); });
    if (is_curable) std::erase_if(strided, [](auto* each) { return !has_curable_stride(*each); });
    add(Cure::coalesced, "coalesced", "its {} were coalesced", strided);
    if (!strided.empty() && !is_curable) {
      out_.back().proposal.what_if.row.reason =
          "its addresses follow no stride, so no order of the same elements is known to coalesce";
    }
    add(Cure::no_bank_conflicts, "no bank conflicts", "its {} had no bank conflicts",
        select([](auto& each) { return is_shared(each) && is_wasteful(each.cost); }));
    add(Cure::uniform_constants, "uniform reads", "all lanes read the same constant",
        select([](auto& each) {
          return each.kind == costs::constant_loads && is_wasteful(each.cost);
        }));
    add(Cure::plain_store, "plain store", "its atomics were plain stores", select(is_atomic));
    add(Cure::plain_add, "plain add", "its atomics were a plain +=", select([](auto& each) {
          return is_atomic(each) && !is_wasteful(each.collisions) &&
                 is_plain_addition(split(each.site.name, ' ')[0]);
        }));
    add(Cure::one_lane, "one lane", "one lane for each address made its atomics",
        select([](auto& each) { return is_atomic(each) && is_wasteful(each.collisions); }));

    // The footprint shows whether a block's warps all write one global address. In shared memory,
    // that is known only of an address that never varies.
    const Instructions repeated = select([](auto& each) {
      return each.site.kind == Site::Kind::store && is_broadcast(each.pattern) &&
             each.pattern.group == 32;
    });
    if (std::ranges::all_of(repeated, [](auto* each) {
          return is_global(*each) || each->pattern.varying_bits == 0;
        })) {
      add(Cure::one_thread, "one thread", "one thread made the write that all repeat", repeated);
    } else {
      add(Cure::one_lane, "one lane", "one lane made the write that all repeat", repeated);
    }
  }

  void propose_for_arithmetic() {
    const Instructions divisions =
        select([](auto& each) { return each.site.kind == Site::Kind::divisor; });
    if (std::ranges::all_of(divisions, [](auto* each) {
          return each->pattern.varying_bits == 0 && each->pattern.constant_bits != 0;
        }))
      add(Cure::constant_divisor, "constant divisor", "its divisor were a compile-time constant",
          divisions);

    const std::vector<Token> tokens = tokenize(line_.text);
    std::vector<std::string> exact;
    for (std::size_t k = 0; k + 1 < tokens.size(); ++k) {
      if (approximation_of(tokens[k].text) && tokens[k + 1] == "(" &&
          !contains(exact, tokens[k].text))
        exact.push_back(tokens[k].text);
    }
    if (line_.cost(costs::divisions).requests > 0)
      exact.emplace_back(contains(line_.text, "sqrt") ? "square root or division" : "division");
    const double instructions = line_.cost(costs::lanes).requests;
    if (!exact.empty() && instructions > 0) {
      add(Cure::approximate, "approximate",
          fmt::format("its {} were approximate", join(exact, " and ")),
          instructions + 8 * line_.cost(costs::divisions).requests);
    }
    if (line_.cost(costs::fp64).requests > 0) propose_floats(tokens);
  }

  // The doubles may come from literals or casts on the line, or from the variables that it names.
  void propose_floats(Tokens tokens) {
    std::vector<LineEdit> declarations;
    for (const SourceLine* earlier = counted_.lines.lines.data(); earlier < &line_; ++earlier) {
      const std::vector<Token> words = tokenize(earlier->text);
      const auto is_declared_there = [&](const Token& name) {
        return has_sequence(words, {"double", name.text, "="}) ||
               has_sequence(words, {"double", name.text, ";"});
      };
      if (earlier->file == line_.file && std::ranges::any_of(tokens, is_declared_there))
        declarations.push_back({Cure::in_float, earlier->file, earlier->number});
    }
    const auto may_be_double = [](const Token& token) {
      return token == "double" || token.text.starts_with("M_") ||
             (is_digit(token.text[0]) && token.text.find_first_of(".e") != std::string::npos);
    };
    if (declarations.empty() && std::ranges::none_of(tokens, may_be_double)) return;
    auto& edits = add(Cure::in_float, "float", "it computed in float, and not in double",
                      line_.cost(costs::lanes).requests)
                      .edits;
    edits.insert(edits.end(), declarations.begin(), declarations.end());
  }

  const measure::CountedRun& counted_;
  const SourceLine& line_;
  std::vector<Weighed>& out_;
};

void keep_heaviest(std::vector<Weighed>& all, Kind kind, std::size_t count) {
  const auto weight = [&](const Weighed& each) {
    return each.proposal.what_if.kind == kind ? each.weight : INFINITY;
  };
  while (std::ranges::count_if(all, [&](auto& each) { return weight(each) < INFINITY; }) >
         static_cast<std::ptrdiff_t>(count))
    all.erase(std::ranges::min_element(all, {}, weight));
}

}  // namespace

std::vector<Proposal> propose_cures(const measure::CountedRun& counted) {
  std::vector<Weighed> weighed;
  for (const SourceLine& line : counted.lines.lines) LineProposer(counted, line, weighed).propose();
  keep_heaviest(weighed, Kind::cure, max_cures);
  keep_heaviest(weighed, Kind::ceiling, max_ceilings);
  std::vector<Proposal> proposals = collect(weighed, &Weighed::proposal);

  const auto has = [&](const char* kind) {
    return std::ranges::any_of(counted.lines.lines,
                               [&](auto& line) { return line.costs.contains(kind); });
  };
  results::WhatIf memory{.kind = Kind::limit,
                         .change = "global memory traffic removed",
                         .supposing = "its global memory traffic"};
  if (!counted.lines.gaps.empty())
    memory.row.reason = "gpuexp cannot rewrite " + counted.lines.gaps[0];
  if (std::ranges::any_of(counted.instructions,
                          [](auto& each) { return is_global(each) && each.site.returns_value; }))
    memory.row.reason = result_is_used;
  proposals.push_back({memory, {{Cure::no_global_memory}}});
  if ((has(costs::fp32) || has(costs::fp64)) && !has(costs::tensor)) {
    proposals.push_back({{.kind = Kind::limit,
                          .change = "arithmetic removed",
                          .supposing = "its floating-point arithmetic"},
                         {{Cure::no_arithmetic}}});
  }
  return proposals;
}

}  // namespace gpuexp::what_if
