#include "expr/tokens.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "expr/expression.h"
#include "support/text.h"

namespace gpuexp::expr {
namespace {

bool is_hexadecimal(std::string_view text) { return to_lower(text.substr(0, 2)) == "0x"; }

// A number includes the letters that follow its digits, so that `16M` is reported as one token.
std::size_t number_length(std::string_view rest) {
  std::size_t end = 1;
  for (; end < rest.size(); ++end) {
    const char c = rest[end];
    const bool after_e = (rest[end - 1] == 'e' || rest[end - 1] == 'E') && !is_hexadecimal(rest);
    const bool signs_exponent = after_e && (c == '+' || c == '-');
    if (!is_identifier_character(c) && c != '.' && c != '\'' && !signs_exponent) break;
  }
  return end;
}

std::size_t name_length(std::string_view rest) {
  std::size_t end = 0;
  while (end < rest.size() && is_identifier_character(rest[end])) {
    ++end;
    if (rest.substr(end, 2) == "::" && is_identifier(rest.substr(end + 2, 1))) end += 2;
  }
  return end;
}

std::size_t name_or_type_length(std::string_view rest) {
  constexpr int max_words = 4;  // unsigned long long int
  std::size_t length = name_length(rest);
  std::size_t end = length;
  for (int words = 2; words <= max_words && rest.substr(end, 1) == " "; ++words) {
    const std::size_t next = name_length(rest.substr(end + 1));
    if (next == 0) break;
    end += 1 + next;
    if (parse_element_type(rest.substr(0, end))) length = end;
  }
  return length;
}

std::size_t symbol_length(std::string_view rest) {
  constexpr std::array pairs{"**", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
  if (contains(pairs, rest.substr(0, 2))) return 2;
  return !contains("+-*/%^&|<>!~?:()[],", rest[0]) ? 0 : 1;
}

// Parses `text` into `number`. Returns an error message, or "" on success.
std::string read_number(std::string_view text, Number& number) {
  const bool hexadecimal = is_hexadecimal(text);
  const std::string digits = replace_all(std::string(text.substr(hexadecimal ? 2 : 0)), "_", "");
  const char* end = digits.data() + digits.size();
  number.is_real = !hexadecimal && digits.find_first_of(".eE") != std::string::npos;
  const auto [stop, error] =
      number.is_real ? std::from_chars(digits.data(), end, number.real)
                     : std::from_chars(digits.data(), end, number.whole, hexadecimal ? 16 : 10);
  if (stop != end || error == std::errc::invalid_argument) {
    const bool is_shape = stop != end && *stop == 'x' && is_digit(text.back());
    if (contains(text, "..")) {
      return fmt::format(
          "'{}' is not a number; under `params`, write a range like {{from: 1, to: 100, step: 1}}",
          text);
    }
    const std::string_view unit(stop, end);
    if (contains(std::array{"f", "u", "l", "ul", "ll", "ull"}, to_lower(unit)))
      return fmt::format("'{}' is not a number; leave out the suffix '{}'", text, unit);
    if (unit == "s" || unit == "ms" || unit == "min")
      return fmt::format("'{}' is not a number; write a time in seconds, with no unit", text);
    return fmt::format(
        "'{}' is not a number; {}", text,
        is_shape ? comma_advice(replace_all(digits, "x", ", ")) : std::string(number_spellings));
  }
  if (error == std::errc()) return {};
  return fmt::format("'{}' does not fit {}", text,
                     number.is_real ? "a double; use a magnitude from 1e-308 to 1e308"
                                    : "a 64-bit integer; write a larger one like 1e19");
}

std::string describe_bad_character(std::string_view rest) {
  std::size_t length = 1;
  while (length < rest.size() && is_continuation_byte(rest[length])) ++length;
  const char* advice =
      length > 1                 ? "; it is not plain ASCII, so type it again"
      : rest[0] == '='           ? "; compare with '=='"
      : contains("${}", rest[0]) ? "; write a parameter's name alone, as in 2 * n"
      : rest[0] == '.' && rest.substr(1 + name_length(rest.substr(1)), 1).find_first_of("(.") == 0
          ? "; write a function's name alone, as in rand() or sqrt(x)"
      : rest[0] == '.' ? "; use a parameter in place of a member such as blockDim.x, or for a "
                         "file's name, put quotes inside quotes: \"'FILE.dat'\""
                       : "; remove it";
  return fmt::format("unexpected '{}' in an expression{}", rest.substr(0, length), advice);
}

// Reads the token that `rest` starts with. Returns an error message, or "" on success.
std::string read_token(std::string_view rest, Token& token) {
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    token = {Token::Kind::number, rest.substr(0, number_length(rest))};
    return read_number(token.text, token.number);
  }
  if (is_identifier_character(rest[0])) {
    token = {Token::Kind::name, rest.substr(0, name_or_type_length(rest))};
    return {};
  }
  if (rest[0] == '\'' || rest[0] == '"') {
    token = {Token::Kind::word, rest.substr(0, rest.find(rest[0], 1) + 1)};
    return token.text.empty() ? "this quote is never closed; add the closing one" : "";
  }
  token = {Token::Kind::symbol, rest.substr(0, symbol_length(rest))};
  return token.text.empty() ? describe_bad_character(rest) : "";
}

}  // namespace

std::vector<Token> tokenise(std::string_view text, const Position& at) {
  std::vector<Token> tokens;
  std::size_t offset = 0;
  while ((offset = text.find_first_not_of(" \t\n", offset)) != std::string_view::npos) {
    Token& token = tokens.emplace_back();
    const std::string problem = read_token(text.substr(offset), token);
    if (!problem.empty()) throw InputError(position_within(text, at, offset), problem);
    token.offset = static_cast<int>(offset);
    offset += token.text.size();
  }
  tokens.push_back({.offset = static_cast<int>(text.size())});
  return tokens;
}

std::string comma_advice(std::string_view text) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(text, ',')) parts.emplace_back(trim(part));
  const std::string list = fmt::format("[{}]", join(parts, ", "));
  if (contains(text, ", ")) return "a list needs brackets: " + list;
  const bool in_thousands = parts.back().size() == 3 && is_digit(parts.back()[0]);
  return fmt::format("a number has no commas; {}, and a list like {}", number_spellings,
                     in_thousands ? "[1000, 2000]" : list);
}

}  // namespace gpuexp::expr
