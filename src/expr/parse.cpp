#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "expr/expression.h"
#include "expr/tokens.h"
#include "support/text.h"

namespace gpuexp::expr {
namespace {

using Kind = Term::Kind;

struct Operator {
  std::string_view text;
  int precedence;
  Op op;
};

constexpr std::array<Operator, 17> operators{{
    {"||", 1, Op::jump},
    {"&&", 2, Op::jump_if_false},
    {"|", 3, Op::bit_or},
    {"&", 4, Op::bit_and},
    {"==", 5, Op::equal},
    {"!=", 5, Op::not_equal},
    {"<", 6, Op::less},
    {"<=", 6, Op::less_equal},
    {">", 6, Op::greater},
    {">=", 6, Op::greater_equal},
    {"<<", 7, Op::shift_left},
    {">>", 7, Op::shift_right},
    {"+", 8, Op::add},
    {"-", 8, Op::subtract},
    {"*", 9, Op::multiply},
    {"/", 9, Op::divide},
    {"%", 9, Op::remainder},
}};

struct Function {
  std::string_view name;
  Kind kind;
  Op op;
  std::string_view takes;
};

constexpr std::array<Function, 18> functions{{
    {"ceil", Kind::operation, Op::ceil, "one number, as in ceil(n / 256)"},
    {"floor", Kind::operation, Op::floor, "one number"},
    {"abs", Kind::operation, Op::abs, "one number"},
    {"sqrt", Kind::operation, Op::sqrt, "one number"},
    {"log2", Kind::operation, Op::log2, "one number"},
    {"exp", Kind::operation, Op::exp, "one number"},
    {"log", Kind::operation, Op::log,
     "one number; for another base than e, write log(x) / log(BASE)"},
    {"sin", Kind::operation, Op::sin, "one number"},
    {"cos", Kind::operation, Op::cos, "one number"},
    {"tanh", Kind::operation, Op::tanh, "one number"},
    {"round", Kind::operation, Op::round, "one number"},
    {"xor", Kind::operation, Op::bit_xor, "two whole numbers"},
    {"min", Kind::aggregate, Op::min, "two or more numbers, or in `show` a buffer's name alone"},
    {"max", Kind::aggregate, Op::max, "two or more numbers, or in `show` a buffer's name alone"},
    {"sum", Kind::aggregate, Op::add, "a buffer's name alone, as in sum(x)"},
    {"sizeof", Kind::size_of, Op::whole, "a type"},
    {"rand", Kind::random, Op::rand,
     "no arguments, and is uniform in [0, 1); scale it, as in 2 * rand() - 1"},
    {"randn", Kind::random, Op::randn,
     "no arguments, and is standard normal; scale it, as in 0.02 * randn()"},
}};

constexpr std::string_view instead_of_cast =
    "there are no casts, so write 1.0 * x for a real number, or floor(x) for an integer";

// Says what to write for a function that C++ or Python has, or returns "".
std::string_view instead_of_function(std::string_view name) {
  const std::string plain = replace_all(to_lower(name), "_", "");
  const auto is = [&](auto... spellings) { return ((plain == spellings) || ...); };
  if (name.starts_with("std::")) return "leave out std::";
  if (is("pow", "powf")) return "write a power as a ** b";
  if (is("uniform", "random"))
    return "rand() is uniform in [0, 1), so write 2 * rand() - 1 for [-1, 1)";
  if (is("normal", "gauss", "gaussian")) return "write MEAN + DEVIATION * randn()";
  if (is("randint")) return "write floor(10 * rand()) for integers from 0 to 9";
  if (is("zeros", "ones", "full", "fill"))
    return "write the number alone, as in `init: 0` or `init: 1`";
  if (is("cdiv", "ceildiv", "divup", "idivup", "divceil")) return "write ceil(a / b)";
  if (is("range", "arange", "linspace", "iota"))
    return "under `params`, write a range like {from: 1, to: 100, step: 1}, and in `init`, a "
           "formula of the index i, as in `init: i`";
  if (is("tan", "tanf")) return "write sin(x) / cos(x)";
  if (is("mod", "fmod", "fmodf")) return "write a % b";
  if (is("where")) return "write a choice as \"CONDITION ? A : B\", in quotes";
  if (is("dim3")) return "write a list, as in [32, 8]";
  if (is("len", "size", "length", "numel"))
    return "for a buffer's length, repeat what its `size` says";
  if (is("mean")) return "write 1.0 * sum(BUFFER) / LENGTH";
  if (is("int", "float", "double")) return instead_of_cast;
  return {};
}

template <typename... Terms>
Term make(Kind kind, Op op, int offset, Terms... operands) {
  Term term{.kind = kind, .op = op, .offset = offset, .varies = (operands.varies || ...)};
  term.operands.reserve(sizeof...(operands));
  (term.operands.push_back(std::move(operands)), ...);
  return term;
}

// Lowers `&&` and `||` to `?:`, so that they short-circuit.
Term logical(bool is_and, int offset, Term left, Term right) {
  Term negated = make(Kind::operation, Op::logical_not, offset, std::move(right));
  Term if_true = make(Kind::operation, Op::logical_not, offset, std::move(negated));
  Term if_false{.number = truth(!is_and)};
  if (!is_and) std::swap(if_true, if_false);
  return make(Kind::choice, Op::jump, offset, std::move(left), std::move(if_true),
              std::move(if_false));
}

// The parser's nesting state. It is passed by value, so that leaving a bracket restores it.
struct Context {
  int depth = 0;
  bool in_ceil = false;
};

class Parser {
 public:
  Parser(std::string_view text, const Position& at)
      : text_(text), at_(at), tokens_(tokenise(text, at)) {}

  Term parse_all() {
    Term term = choice({});
    if (next().text == ",") refuse(next(), comma_advice(text_));
    if (next().kind != Token::Kind::end) unexpected("an operator");
    return term;
  }

 private:
  const Token& next() const { return tokens_[position_]; }

  bool take(std::string_view symbol) {
    const bool found = next().text == symbol;
    if (found) ++position_;
    return found;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) unexpected(fmt::format("'{}'", symbol));
  }

  [[noreturn]] void refuse(const Token& token, std::string_view message) const {
    throw InputError(position_within(text_, at_, token.offset), message);
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    const Token& token = next();
    if (token.kind == Token::Kind::end) {
      refuse(token, fmt::format("expected {} at the end of the expression", wanted));
    }
    if (token.text == "and" || token.text == "or") {
      refuse(token,
             fmt::format("write '{}' for '{}'", token.text == "or" ? "||" : "&&", token.text));
    }
    const std::string_view advice = advice_for_next();
    refuse(token, fmt::format("expected {}, not '{}'{}{}", wanted, token.text,
                              advice.empty() ? "" : "; ", advice));
  }

  // Says what to write in place of an unexpected token, or returns "".
  std::string_view advice_for_next() const {
    constexpr std::string_view as_list = "a list takes square brackets, as in [32, 8]";
    constexpr std::string_view one_index = "a buffer takes one index, as in a[row * cols + col]";
    const Token& token = next();
    if (token.text == "if") return "write a choice as \"CONDITION ? A : B\", in quotes";
    if (token.text == "in") return "compare with each value, as in x == 1 || x == 2";
    if (open_indices_ > 0 && (token.text == "," || token.text == ":")) return one_index;
    if (token.text == ",") return as_list;
    if (position_ == 0)
      return token.text == "&" ? "write the address of an element as BUFFER + 4" : "";
    const Token& last = tokens_[position_ - 1];
    if (last.text == "not") return "write '!' for 'not', and quote the expression";
    if (last.text == "/" && token.text == "/")
      return "one '/' divides integers as in C, and a comment starts with '#'";
    if (last.text == ")" && position_ > 1 && parse_element_type(tokens_[position_ - 2].text) &&
        (position_ < 4 || tokens_[position_ - 4].text != "sizeof"))
      return instead_of_cast;
    if (last.text == "]" && token.text == "[") return one_index;
    if (last.text == "*" && token.text == ")" && position_ > 1 &&
        parse_element_type(tokens_[position_ - 2].text))
      return "there are no pointer types, so write 8 for a pointer's bytes, and a buffer with no "
             "cast";
    if (token.text == ")" && std::ranges::count(text_, ')') > std::ranges::count(text_, '('))
      return "remove it, or add its '('";
    if (last.kind != Token::Kind::number) return {};
    if (token.kind == Token::Kind::number)
      return token.text.starts_with("00") ? number_spellings : as_list;
    if (token.text == "x") return "multiply with '*', or write a list, as in [32, 8]";
    if (token.text == "(") return "multiply with '*'";
    if (token.kind == Token::Kind::name)
      return "multiply with '*', and write no unit: 48 KiB is 48 * 2^10";
    return {};
  }

  Context deeper(Context context) const {
    if (++context.depth > max_nesting) {
      refuse(next(), fmt::format("nesting is over the limit of {} levels in an expression; make a "
                                 "part of it a parameter",
                                 max_nesting));
    }
    return context;
  }

  Term choice(Context context) {
    Term condition = binary(context, 1);
    const int offset = next().offset;
    if (!take("?")) return condition;
    Term if_true = choice(deeper(context));
    expect(":");
    return make(Kind::choice, Op::jump, offset, std::move(condition), std::move(if_true),
                choice(deeper(context)));
  }

  Term binary(Context context, int min_precedence) {
    Term left = unary(context);
    while (true) {
      const auto* found = std::ranges::find(operators, next().text, &Operator::text);
      if (found == operators.end() || found->precedence < min_precedence) return left;
      const int offset = tokens_[position_++].offset;
      Term right = binary(context, found->precedence + 1);
      const Op op = found->op == Op::divide && context.in_ceil ? Op::divide_exactly : found->op;
      left = op < Op::add ? logical(found->text == "&&", offset, std::move(left), std::move(right))
                          : make(Kind::operation, op, offset, std::move(left), std::move(right));
    }
  }

  // A power binds tighter than a sign on its left, as in mathematics: -2^2 is -4.
  Term unary(Context context) {
    const int offset = next().offset;
    if (take("+")) return unary(deeper(context));
    if (take("-")) return make(Kind::operation, Op::negate, offset, unary(deeper(context)));
    if (take("!")) return make(Kind::operation, Op::logical_not, offset, unary(deeper(context)));
    if (take("~")) return make(Kind::operation, Op::bit_not, offset, unary(deeper(context)));
    Term base = primary(context);
    if (next().text == "^" && base.varies && open_indices_ > 0) {
      refuse(next(),
             "in an index, `^` could be C's exclusive or, or a power; write xor(a, b) or a ** b");
    }
    if (!take("^") && !take("**")) return base;
    return make(Kind::operation, Op::power, offset, std::move(base), unary(deeper(context)));
  }

  Term primary(Context context) {
    if (take("(")) {
      Term inner = choice(deeper(context));
      expect(")");
      return inner;
    }
    const Token& token = next();
    if (token.kind == Token::Kind::symbol || token.kind == Token::Kind::end) unexpected("a value");
    ++position_;
    Term term{.offset = token.offset, .number = token.number};
    if (token.kind == Token::Kind::number) {
      term.has_point = token.number.is_real && token.text.find_first_of("eE") == std::string::npos;
    } else if (token.kind == Token::Kind::word) {
      term.kind = Kind::word;
      term.name = token.text.substr(1, token.text.size() - 2);
    } else if (take("(")) {
      return call(token, deeper(context));
    } else if (take("[")) {
      ++open_indices_;
      term = make(Kind::element, Op::read, token.offset, choice({deeper(context).depth}));
      --open_indices_;
      expect("]");
      term.name = token.text;
      term.varies = true;
    } else {
      term.kind = Kind::name;
      term.name = token.text;
      term.varies = term.name == "i";
    }
    return term;
  }

  const Function& function_named(const Token& token) const {
    const auto* found = std::ranges::find(functions, to_lower(token.text), &Function::name);
    if (found != functions.end()) return *found;
    if (const std::string_view advice = instead_of_function(token.text); !advice.empty())
      refuse(token, fmt::format("unknown function '{}'; {}", token.text, advice));
    std::vector<std::string> names(functions.size());
    std::ranges::transform(functions, names.begin(), &Function::name);
    const char* advice =
        did_you_mean(token.text, names)
            ? ""
            : "\nAn expression cannot call the source's functions or macros; write out the "
              "formula, or to check an output, use `reference: {cpu: FUNCTION}`";
    refuse(token, fmt::format("unknown function '{}'{}{}", token.text, suggest(token.text, names),
                              advice));
  }

  Term call(const Token& token, Context context) {
    const Function& function = function_named(token);
    context.in_ceil = context.in_ceil || function.op == Op::ceil;
    std::vector<Term> given;
    if (next().text != ")") given.push_back(choice(context));
    while (take(",")) given.push_back(choice(context));
    expect(")");

    const int offset = token.offset;
    Term term{.kind = function.kind, .op = function.op, .offset = offset, .varies = true};
    if (function.kind == Kind::random) {
      term.number = whole_number(random_calls_++);
      if (given.empty()) return term;
    } else if (function.op == Op::bit_xor) {
      if (given.size() == 2)
        return make(function.kind, function.op, offset, std::move(given[0]), std::move(given[1]));
    } else if (function.kind != Kind::aggregate && given.size() == 1) {
      if (function.op == Op::ceil && given[0].op == Op::divide_exactly) given[0].op = Op::divide_up;
      return make(function.kind, function.op, offset, std::move(given[0]));
    } else if (given.size() == 1 && given[0].kind == Kind::name) {
      term.name = given[0].name;
      return term;
    } else if (given.size() > 1 && (function.op == Op::min || function.op == Op::max)) {
      term = std::move(given[0]);
      for (std::size_t k = 1; k < given.size(); ++k) {
        term = make(Kind::operation, function.op, offset, std::move(term), std::move(given[k]));
      }
      return term;
    }
    refuse(token, fmt::format("{}() takes {}", function.name, function.takes));
  }

  std::string_view text_;
  const Position& at_;
  std::vector<Token> tokens_;
  std::size_t position_ = 0;
  int random_calls_ = 0;
  int open_indices_ = 0;  // the number of `[` that enclose the present token
};

}  // namespace

Expression parse(std::string_view text, const Position& at) {
  text = trim(text);
  if (display_width(text) > max_characters) {
    throw InputError(at,
                     "this expression is over the limit of 4,096 characters; make a part of "
                     "it a parameter");
  }
  return {std::string(text), at, std::make_shared<Term>(Parser(text, at).parse_all())};
}

}  // namespace gpuexp::expr
