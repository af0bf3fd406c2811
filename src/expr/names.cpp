#include "expr/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace gpuexp::expr {
namespace {

using Kind = Term::Kind;

// Says what to write for a name that C or NumPy has, or returns "".
std::string_view instead_of_name(std::string_view name) {
  const std::string lower = to_lower(name);
  if (lower == "rand_max") return "rand() is already uniform in [0, 1), so leave RAND_MAX out";
  if (lower == "pi" || lower == "m_pi") return "write 3.141592653589793";
  if (lower == "flt_max") return "write 3.4028234e38";
  if (lower == "inf" || lower == "infinity")
    return "no expression is infinite, so write a large number, such as 3.4e38 for a float";
  if (lower == "nan")
    return "no expression is NaN, so read such data from a file, as in `init: {file: x.npy}`";
  return {};
}

struct NameChecker {
  const Expression& expression;
  Use use;
  const Names& names;

  [[noreturn]] void refuse(const Term& term, std::string_view message) const {
    throw InputError(expression.position_of(term), message);
  }

  bool is_buffer(const Term& term) const {
    return std::ranges::count(names.buffers, term.name) > 0;
  }

  bool is_known(const Term& term) const {
    return names.params.contains(term.name) || truth_of(term.name).has_value() ||
           std::ranges::count(device_names, to_lower(term.name)) > 0 ||
           (use == Use::contents && term.name == "i");
  }

  bool may_hold_word(const Term& term) const {
    return term.kind == Kind::choice || names.params.contains(term.name);
  }

  void check_name(const Term& term, bool may_be_pointer) const {
    if (is_known(term)) return;
    if (use == Use::argument && (is_buffer(term) || is_null(term.name))) {
      if (may_be_pointer) return;
      if (!is_buffer(term))
        refuse(term, fmt::format("'{}' is a pointer to nothing; write it alone", term.name));
      refuse(term, fmt::format("'{0}' is a pointer, not a number; `args` can only offset it, as in "
                               "`{0} + 4`, so use a parameter for its length",
                               term.name));
    }
    if (is_buffer(term) && use == Use::figure) {
      refuse(term,
             fmt::format("'{0}' is a buffer, not a number; write its length or bytes like n or n * "
                         "sizeof(float), or for its values, sum({0}), min({0}) or max({0})",
                         term.name));
    }
    if (is_buffer(term)) {
      const std::string reading =
          use == Use::contents ? fmt::format("write \"{}[i]\" for an element, or ", term.name) : "";
      refuse(term,
             fmt::format(
                 "'{}' is a buffer, not a number; {}for its length, repeat what its `size` says",
                 term.name, reading));
    }
    std::vector<std::string> known(names.params.begin(), names.params.end());
    if (term.name == "i") {
      refuse(term,
             "'i' is an element's index: only `init` and `equals` have it; write a number or a "
             "parameter here" +
                 (known.empty()
                      ? ""
                      : "\nThe parameters and loop variables here are: " + join(known, ", ")));
    }
    if (const std::string_view advice = instead_of_name(term.name); !advice.empty())
      refuse(term, fmt::format("unknown name '{}'; {}", term.name, advice));
    if (use == Use::argument) known.insert(known.end(), names.buffers.begin(), names.buffers.end());
    if (use == Use::contents) known.emplace_back("i");
    known.insert(known.end(), device_names.begin(), device_names.end());
    const bool is_like_macro = term.name.size() > 1 && !has_lower_case(term.name);
    const char* otherwise =
        is_like_macro ? "The source's macros and constants are not visible here; write the number"
        : use == Use::argument ? "Declare a buffer under `buffers`"
        : use == Use::contents ? "Write rand() or randn() for random data, i for the element's "
                                 "index, a number for a constant"
                               : "Write a number";
    refuse_name(expression, term, std::move(known),
                fmt::format("{}, or declare a parameter, as in `params: {{{}: VALUE}}`", otherwise,
                            term.name));
  }

  void check_buffer(const Term& term) const {
    if (is_buffer(term)) return;
    refuse(term,
           fmt::format("unknown buffer '{}'{}", term.name, suggest(term.name, names.buffers)));
  }

  std::string instead_of_element(const Term& term) const {
    if (use == Use::figure)
      return fmt::format("here, write sum({0}), min({0}) or max({0})", term.name);
    if (use == Use::argument)
      return fmt::format("in `args`, a place in a buffer is written `{} + INDEX`, in elements",
                         term.name);
    return "write a number or a parameter here, and choose among several with `?:`";
  }

  void check(const Term& term, bool may_be_word, bool may_be_pointer) const {
    if (term.kind == Kind::name && !may_be_word) check_name(term, may_be_pointer);
    if (term.kind == Kind::random && use != Use::contents) {
      refuse(term,
             "only `init` and `equals` can use random numbers; write a fixed number here, or list "
             "several under `params`");
    }
    if (term.op == Op::remainder && term.operands[0].op == Op::rand &&
        !term.operands[1].has_point) {
      refuse(term,
             "rand() is from 0 to 1, unlike C's, so % leaves it as it is; for whole numbers from 0 "
             "to N - 1, write floor(N * rand())");
    }
    const bool reads = term.kind == Kind::element || term.kind == Kind::aggregate;
    if (reads && names.params.contains(term.name) && !is_buffer(term)) {
      refuse(term, fmt::format("'{0}' is a parameter, not a buffer, and has one of its values at a "
                               "time; write {0} alone, or the number that you mean",
                               term.name));
    }
    if (term.kind == Kind::size_of && term.operands[0].kind == Kind::element &&
        use != Use::contents)
      refuse(term.operands[0],
             "sizeof takes a type, not an element; write the buffer's type, as in sizeof(float)");
    if (term.kind == Kind::element && use != Use::contents)
      refuse(term, "only `init` and `equals` can read an element; " + instead_of_element(term));
    if (term.kind == Kind::aggregate && use != Use::figure) {
      refuse(
          term,
          fmt::format(
              "only `show`, `bytes`, `flops` and `items` can take min, max or sum of a buffer; {}",
              use == Use::contents ? "check such a result with `reference: {cpu: FUNCTION}`, or "
                                     "compute such an input in `setup`"
                                   : "write the number here, or a parameter"));
    }
    if (reads) check_buffer(term);
    for (std::size_t k = 0; k < term.operands.size(); ++k) {
      const bool is_branch = term.kind == Kind::choice && k > 0;
      const bool is_compared = term.op >= Op::less && may_hold_word(term.operands[1 - k]);
      const Term& operand = term.operands[k];
      const bool is_offset =
          (term.op == Op::add || (term.op == Op::subtract && k == 0)) && !is_null(operand.name);
      check(operand, (is_branch && may_be_word) || is_compared || term.kind == Kind::size_of,
            may_be_pointer && (is_branch || is_offset));
    }
  }
};

}  // namespace

void check_names(const Expression& expression, Use use, const Names& names) {
  NameChecker{expression, use, names}.check(*expression.root, use == Use::value,
                                            use == Use::argument);
}

void refuse_name(const Expression& expression, const Term& term, std::vector<std::string> known,
                 std::string_view advice) {
  std::ranges::sort(known);
  known.erase(std::ranges::unique(known).begin(), known.end());
  // Any name of one or two letters is near another.
  if (term.name.size() > 2 && did_you_mean(term.name, known)) advice = "";
  throw InputError(expression.position_of(term),
                   fmt::format("unknown name '{}'{}{}{}", term.name, suggest(term.name, known),
                               advice.empty() ? "" : "\n", advice));
}

std::optional<bool> truth_of(std::string_view word) {
  const std::string lower = to_lower(word);
  if (lower != "true" && lower != "false") return std::nullopt;
  return lower == "true";
}

bool is_null(std::string_view word) {
  const std::string lower = to_lower(word);
  return lower == "null" || lower == "nullptr";
}

std::optional<int> size_of_type(std::string_view word) {
  if (const auto type = parse_element_type(word)) return size_of(*type);
  const auto vector = parse_vector_type(word);
  return vector ? std::optional(size_of(vector->element) * vector->lanes) : std::nullopt;
}

}  // namespace gpuexp::expr
