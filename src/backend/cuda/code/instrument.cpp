#include "backend/cuda/code/instrument.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "backend/cuda/code/accesses.h"
#include "runtime/gpuexp/inspection.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

bool mentions(const Statement& statement, std::string_view part) {
  return statement.text.find(part) != std::string_view::npos;
}

int change_of_depth(const Statement& statement) {
  return int(statement.kind == Statement::Kind::open) -
         int(statement.kind == Statement::Kind::close);
}

// "tex", or "cp.reduce.async.bulk".
std::string name_of(std::string_view opcode) {
  constexpr std::string_view bulk = ".bulk";
  const std::size_t at = opcode.find(bulk);
  return std::string(opcode.substr(0, at == opcode.npos ? opcode.find('.') : at + bulk.size()));
}

// What must precede an instruction at which lanes meet, since the delays may have parted them.
std::string for_parted_lanes(const Statement& instruction, std::string_view guard) {
  const bool is_barrier = instruction.word.starts_with("barrier.");
  if (!(is_barrier || mentions(instruction, ".sync")) || mentions(instruction, ".aligned"))
    return "";
  // ptxas asks whether a warp is together only once in a basic block, even if a call follows. A
  // trap that is never taken starts a new block.
  const std::string new_block =
      "{ .reg .b64 %gpuexp_now; .reg .pred %gpuexp_go; mov.u64 %gpuexp_now, %clock64;"
      " setp.eq.u64 %gpuexp_go, %gpuexp_now, -1; @%gpuexp_go trap; }\n";
  // Such a barrier, as in `cg::sync`, waits for the whole warp anyway. But on an H100, parted lanes
  // get through it out of step in a loop, unless they meet first.
  return is_barrier ? fmt::format("{}{} bar.warp.sync -1; ", new_block, guard) : new_block;
}

// Follows the `.loc` directives to the innermost line that is the user's, or else the outermost.
class Places {
 public:
  struct Place {
    std::size_t file = 0;
    int line = 0;
    bool is_users = false;
  };

  void add_file(std::string_view number, const NamedFile& file, std::vector<std::string>& files) {
    const auto known = std::ranges::find(files, file.path);
    files_[number] = {static_cast<std::size_t>(known - files.begin()), 0, file.is_users};
    if (known == files.end()) files.push_back(file.path);
  }

  // ".loc 4 107 3, function_name $L__info_string2, inlined_at 7 6 30"
  void move_to(const Statement& loc) {
    const auto words = words_in(loc.text);
    if (words.size() < 4 || !files_.contains(words[1])) return;
    Place place = files_[words[1]];
    place.line = parse_count(words[2]).value_or(0);
    if (!place.is_users && mentions(loc, "inlined_at")) {
      const auto caller = seen_.find({words.end()[-3], words.end()[-2], words.end()[-1]});
      if (caller != seen_.end()) place = caller->second;
    }
    seen_[{words[1], words[2], words[3]}] = place;
    if (place.line > 0) now_ = place;
  }

  const Place& now() const { return now_; }

 private:
  std::map<std::string_view, Place> files_;
  std::map<std::array<std::string_view, 3>, Place> seen_;
  Place now_;
};

class Instrumenter {
 public:
  Instrumenter(std::string_view ptx, Sites& sites)
      : ptx_(ptx), statements_(read_statements(ptx)), sites_(sites) {}

  std::string run(const std::function<NamedFile(std::string_view)>& find_file) && {
    for (const Statement& statement : statements_) {
      const auto quoted = split(statement.text, '"');
      if (statement.word == ".file" && quoted.size() > 2)
        places_.add_file(words_in(quoted[0]).back(), find_file(quoted[1]), sites_.files);
      if (statement.kind == Statement::Kind::directive) find_probes(statement);
    }
    if (access_probe_.empty() || lanes_probe_.empty()) return std::string(ptx_);
    if (sites_.files.empty()) sites_.files.emplace_back();
    int depth = 0;
    bool is_users = false;  // the function
    for (const Statement& statement : statements_) {
      if (depth == 0 && statement.kind == Statement::Kind::open) count_mentions(&statement);
      depth += change_of_depth(statement);
      if (depth == 0) end_block();
      if (statement.kind == Statement::Kind::directive) declare(statement);
      if (depth == 0 && statement.kind == Statement::Kind::directive)
        is_users = !mentions(statement, "gpuexp_probe_") && statement.word != ".section";
      if (depth > 0 && is_users) read_in_function(statement);
    }
    end_block();
    return text_ += ptx_.substr(copied_);
  }

 private:
  struct Step {
    const Statement* instruction;
    Places::Place place;
    std::vector<MemoryAccess> accesses;
  };

  void find_probes(const Statement& directive) {
    if (!mentions(directive, ".func")) return;
    for (const std::string_view word : words_in(directive.text)) {
      const bool is_access = word.starts_with("gpuexp_probe_access");
      std::string_view& probe = is_access ? access_probe_ : lanes_probe_;
      if (!(is_access || word.starts_with("gpuexp_probe_lanes")) || !probe.empty()) continue;
      probe = word;
      prototypes_ +=
          fmt::format("\n{}{}", directive.text, directive.text.ends_with(';') ? "" : ";");
      break;
    }
  }

  void declare(const Statement& directive) {
    if (directive.word == ".address_size")
      replace(directive, fmt::format("{}{}", directive.text, prototypes_));
    if (directive.word == ".loc") places_.move_to(directive);
    const bool is_function = mentions(directive, ".func") || mentions(directive, ".entry");
    // Such as malloc, or what launches a child.
    if (directive.word == ".extern" && is_function)
      sites_.has_own_memory |=
          !mentions(directive, "vprintf") && !mentions(directive, "__assertfail");
    if (is_function || !directive.text.ends_with(';')) return;
    const auto words = words_in(directive.text.substr(0, directive.text.find_first_of("[=<")));
    if (words.empty()) return;
    if (mentions(directive, ".pred")) predicates_.insert(words.begin(), words.end());
    if (mentions(directive, ".shared")) variables_[words.back()] = false;
    if (mentions(directive, ".global") || mentions(directive, ".const"))
      variables_[words.back()] = mentions(directive, ".global") || names_own_memory(directive);
  }

  bool names_own_memory(const Statement& statement) const {
    return std::ranges::any_of(words_in(statement.text), [&](std::string_view name) {
      const auto variable = variables_.find(name);
      return variable != variables_.end() && variable->second;
    });
  }

  // Of the function that starts there.
  void count_mentions(const Statement* statement) {
    mentions_.clear();
    for (int depth = 0; statement <= &statements_.back(); ++statement) {
      depth += change_of_depth(*statement);
      if (depth == 0) break;
      if (statement->kind != Statement::Kind::instruction) continue;
      for (const std::string_view word : words_in(statement->text)) ++mentions_[word];
    }
  }

  void read_in_function(const Statement& statement) {
    const Statement* next = &statement == &statements_.back() ? &statement : &statement + 1;
    // A call's prototype and a table of branches have labels too.
    if (statement.kind == Statement::Kind::label && next->word != ".callprototype" &&
        next->word != ".calltargets" && next->word != ".branchtargets")
      end_block();
    if (statement.kind != Statement::Kind::instruction) return;
    const std::string_view word = statement.word;
    sites_.has_own_memory |= word.starts_with("cvta.const") || word.starts_with("cvta.param") ||
                             mentions(statement, "%envreg") || names_own_memory(statement);
    block_.push_back({&statement, places_.now(), accesses_of(statement)});
    for (MemoryAccess& access : block_.back().accesses)
      mark_unused(access, [&](std::string_view name) { return mentions_[name] > 1; });
    if (word.starts_with("bra") || word.starts_with("brx") || word.starts_with("ret") ||
        word.starts_with("exit"))
      end_block();
  }

  void end_block() {
    if (block_.empty()) return;
    std::vector<MemoryAccess*> accesses;
    std::map<std::pair<std::size_t, int>, int> instructions;
    for (Step& step : block_) {
      ++instructions[{step.place.file, step.place.line}];
      for (MemoryAccess& access : step.accesses) accesses.push_back(&access);
    }
    mark_runs(accesses);
    for (const auto& [place, count] : instructions)
      sites_.all.push_back({Site::Kind::block, sites_.numbers, place.first, place.second, count});
    std::string opening = count_lanes("");
    for (const Step& step : block_)
      replace(*step.instruction, std::exchange(opening, "") + with_probes(step));
    block_.clear();
  }

  std::string count_lanes(const std::string& guard) {
    return fmt::format(
        "{{ .param .b32 gpuexp_0; st.param.b32 [gpuexp_0], {}; {} call {}, (gpuexp_0); }}\n",
        sites_.numbers++, guard, lanes_probe_);
  }

  std::string with_probes(const Step& step) {
    const Statement& instruction = *step.instruction;
    // A probe needs registers too, which a warp that gives up its own might lack.
    if (instruction.word.starts_with("setmaxnreg")) return "";
    const std::string guard =
        instruction.guard.empty() ? "" : fmt::format("@{}", instruction.guard);
    if (step.accesses.empty())
      return for_parted_lanes(instruction, guard) + std::string(instruction.text);
    std::string text = "{ .reg .b64 %gpuexp_at; .reg .b32 %gpuexp_n; .reg .pred %gpuexp_go;\n";
    bool may_be_left_out = false;
    for (const MemoryAccess& access : step.accesses) {
      const bool is_seen = access.kind != Site::Kind::unseen;
      sites_.all.push_back({access.kind, sites_.numbers, step.place.file, step.place.line, 0,
                            is_seen ? "" : name_of(instruction.word)});
      text += is_seen ? probe(access, instruction.guard) : count_lanes(guard);
      may_be_left_out = is_seen && (access.how & inspection::in_shared) == 0 &&
                        !mentions(instruction, ".aligned");
    }
    if (!may_be_left_out) return fmt::format("{}{} }}", text, instruction.text);
    return fmt::format("{}setp.ne.and.u32 %gpuexp_go, %gpuexp_n, 0, %gpuexp_go; @%gpuexp_go {} }}",
                       text,
                       instruction.text.substr(instruction.word.data() - instruction.text.data()));
  }

  // Leaves the lanes that take part in %gpuexp_go, and the probe's answer in %gpuexp_n.
  std::string probe(const MemoryAccess& access, std::string_view guard) {
    const bool is_register = !variables_.contains(access.base) && !is_digit(access.base[0]);
    const bool in_shared = (access.how & inspection::in_shared) != 0;
    const bool is_short = is_register && in_shared;
    const bool is_negated = access.limit.starts_with('!');
    const std::string_view limit = trim(access.limit.substr(is_negated ? 1 : 0));
    const bool is_switch =
        predicates_.contains(limit) ||
        predicates_.contains(limit.substr(0, limit.find_last_not_of("0123456789") + 1));
    const std::string taking_part =
        access.lanes < 32
            ? fmt::format("mov.u32 %gpuexp_n, %laneid; setp.lt{}.u32 %gpuexp_go, %gpuexp_n, {}",
                          guard.empty() ? "" : ".and", access.lanes)
            : fmt::format("setp.eq{}.u32 %gpuexp_go, 0, 0", guard.empty() ? "" : ".and");
    return fmt::format(
        "{}{}{}; {} %gpuexp_at, {}; add.s64 %gpuexp_at, %gpuexp_at, {}; {};\n"
        "{{ .param .b32 gpuexp_0; .param .b64 gpuexp_1; .param .b32 gpuexp_2; .param .b32 gpuexp_3;"
        " .param .b32 gpuexp_4; st.param.b32 [gpuexp_0], {}; st.param.b64 [gpuexp_1], %gpuexp_at;"
        " st.param.b32 [gpuexp_2], %gpuexp_n; st.param.b32 [gpuexp_3], {};\n"
        "@%gpuexp_go call (gpuexp_4), {}, (gpuexp_0, gpuexp_1, gpuexp_2, gpuexp_3);"
        " ld.param.b32 %gpuexp_n, [gpuexp_4]; }}\n",
        taking_part, guard.empty() ? "" : ", ", guard, is_short ? "cvt.u64.u32" : "mov.u64",
        access.base, access.offset,
        limit.empty() ? fmt::format("mov.u32 %gpuexp_n, {}", access.bytes)
        : is_switch   ? fmt::format("selp.u32 %gpuexp_n, {}, {}, {}", is_negated ? access.bytes : 0,
                                  is_negated ? 0 : access.bytes, limit)
                      : fmt::format("mov.u32 %gpuexp_n, {}", limit),
        sites_.numbers++, access.how | (in_shared ? 0 : access.spare_bytes << 8), access_probe_);
  }

  void replace(const Statement& statement, const std::string& with) {
    const std::size_t at = statement.text.data() - ptx_.data();
    if (at < copied_) return;
    text_.append(ptx_.substr(copied_, at - copied_)).append(with);
    copied_ = at + statement.text.size();
  }

  std::string_view ptx_;
  std::vector<Statement> statements_;
  Sites& sites_;
  Places places_;
  std::string_view access_probe_, lanes_probe_;
  std::string prototypes_;  // of those two, which may be defined after their first use
  std::set<std::string_view> predicates_;
  std::map<std::string_view, bool> variables_;  // and whether each is, or points to, global memory
  std::map<std::string_view, int> mentions_;    // of each word, in this function's instructions
  std::vector<Step> block_;
  std::string text_;
  std::size_t copied_ = 0;
};

}  // namespace

std::string instrument(std::string_view ptx,
                       const std::function<NamedFile(std::string_view)>& find_file, Sites& sites) {
  return Instrumenter(ptx, sites).run(find_file);
}

}  // namespace gpuexp::backend::cuda
