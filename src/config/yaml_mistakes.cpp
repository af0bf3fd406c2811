#include "config/yaml_mistakes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "config/clean_document.h"
#include "expr/expression.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view comment_advice = "a comment starts with '#', not '//'";
constexpr std::string_view backslash_advice =
    "write '/' in a path, and in other double-quoted text write a backslash twice";

std::string in_quotes(std::string_view text) {
  return fmt::format("\"{}\"",
                     replace_all(replace_all(std::string(text), "\\", "\\\\"), "\"", "\\\""));
}

// Returns the value that `rest` starts with, as its writer meant it. The value ends at a comment,
// at the next key, or at a closing bracket that it did not open.
std::string_view intended_value(std::string_view rest) {
  constexpr std::size_t max_shown = 400;
  rest = rest.substr(0, std::min(rest.find('\n'), max_shown));
  rest = rest.substr(0, rest.find(" #"));
  int depth = 0;
  for (std::size_t k = 0; k < rest.size(); ++k) {
    if (rest[k] == '(' || rest[k] == '[') ++depth;
    if (rest[k] == ')' || rest[k] == ']' || rest[k] == '}') --depth;
    const std::string_view after = rest.substr(k + 1);
    const bool key_follows = rest[k] == ',' && contains(after, ':') &&
                             expr::is_identifier(trim(after.substr(0, after.find(':'))));
    if (depth < 0 || (depth == 0 && key_follows)) return trim(rest.substr(0, k));
  }
  return trim(rest);
}

std::string_view source_from(const Node& node) {
  return std::string_view(node.at.document->text).substr(node.offset);
}

std::string as_typed(const Node& first, const Node& last) {
  const std::size_t end = std::max(last.offset, first.offset) + last.text.size();
  return std::string(source_from(first).substr(0, end - first.offset));
}

bool is_plain(const Node& node) { return node.is_scalar() && !node.quoted; }

std::ptrdiff_t unclosed_count(std::string_view text, char opening, char closing) {
  return std::ranges::count(text, opening) - std::ranges::count(text, closing);
}

bool is_closed(std::string_view source) {
  const char quote = source[0];
  for (std::size_t k = 1; k < source.size(); ++k) {
    if (source.substr(k, 2) == "''" || (quote == '"' && source[k] == '\\')) {
      ++k;
    } else if (source[k] == quote) {
      return true;
    }
  }
  return false;
}

[[noreturn]] void refuse_split(const Node& first, const Node& last) {
  const std::string typed = as_typed(first, last);
  const std::size_t open = typed.find('(');
  if ((open == 0 || typed.starts_with("dim3(")) && typed.find(')') == typed.size() - 1 &&
      typed.rfind('(') == open) {
    throw InputError(first.at, "a list takes square brackets: [{}]",
                     typed.substr(open + 1, typed.size() - open - 2));
  }
  throw InputError(first.at, "inside brackets, YAML split this at the comma; quote it: {}",
                   in_quotes(typed));
}

// Refuses `n = 4`, which YAML takes for one word.
void check_no_equals_sign(std::string_view text, const Position& at) {
  const std::size_t equals = text.find('=');
  const std::string_view name = trim(text.substr(0, equals));
  if (equals == npos || contains(text, "==") || !expr::is_identifier(name)) return;
  throw InputError(at, "YAML sets a value with a colon, not '='; write `{}: {}`", name,
                   trim(text.substr(equals + 1)));
}

[[noreturn]] void refuse_unquoted(const Position& at, std::string_view value) {
  throw InputError(at, "YAML gives '?', ':', '!' and brackets a meaning of its own; quote this: {}",
                   in_quotes(value));
}

// Whether the two nodes are digits with only a comma between them, as in `1,000`.
bool are_digit_groups(const Node& first, const Node& second) {
  return is_plain(first) && is_plain(second) && !first.text.empty() &&
         second.offset == first.offset + first.text.size() + 1 && is_digit(first.text.back()) &&
         std::ranges::all_of(second.text, is_digit);
}

// Says what to do about a syntax error that has no message of its own.
std::string syntax_advice(const std::vector<std::string_view>& lines, const Position& at,
                          std::string_view parser_message) {
  const std::string_view line = lines[at.line - 1];
  const std::string_view rest = line.substr(std::min<std::size_t>(at.column - 1, line.size()));
  if (contains(parser_message, "escape") || contains(parser_message, "hex number"))
    return std::string(backslash_advice);
  if (contains(parser_message, "scanning anchor"))
    return "write the address of an element as BUFFER + 4, with no '&'";
  if (rest.starts_with("//")) return std::string(comment_advice);
  if (trim(line).starts_with("* ")) return "an item of a list starts with '-', not '*'";
  if (contains(parser_message, "illegal flow end"))
    return "this bracket matches no open one; remove it, or make the pair match";
  if (contains(parser_message, "flow")) {
    if (contains(line, "${")) return "write a parameter's name alone, without ${ }";
    if (rest.starts_with('[') && at.column > 1 &&
        expr::is_identifier_character(line[at.column - 2]))
      return "inside brackets, quote a value that has '[', or in `args` write BUFFER + INDEX";
    return "a bracket before this is not closed, or a comma is missing";
  }
  if (trim(rest) == "," || trim(rest) == ";") return fmt::format("remove this '{}'", trim(rest));
  int above = 0;
  for (int number = 1; number < at.line; ++number) {
    const std::string_view text = trim(lines[number - 1].substr(0, lines[number - 1].find('#')));
    if (std::ranges::count(text, '"') % 2 == 1 && contains(line, '"'))
      return fmt::format("look for a quote left open on line {}", number);
    if (!text.empty()) above = number;
  }
  const std::string_view before = above == 0 ? "" : trim(lines[above - 1]);
  if (before.starts_with("//")) return fmt::format("on line {}, {}", above, comment_advice);
  if (contains(parser_message, "illegal map value") && above > 0 && !before.starts_with('-') &&
      before.find_first_of(":]}") == npos)
    return fmt::format("line {} has no colon; write its key as `KEY:`", above);
  const std::string_view left = trim(line.substr(0, line.size() - rest.size()));
  if (left.ends_with('"') || left.ends_with("\" *"))
    return "put the whole value in one pair of quotes, or several values in a list";
  if (contains(parser_message, "alias not found"))
    return "a '*' cannot start a value or multiply a list; write out the items";
  return "line this up with the keys that it belongs with, and check the quotes here and just "
         "above";
}

}  // namespace

void check_scalar(const Node& scalar, std::string_view tag) {
  const std::string_view source = source_from(scalar);
  const bool is_tagged = source.starts_with('!') || (tag != "?" && tag != "!");
  if (is_tagged && tag != "tag:yaml.org,2002:str") {
    if (source.starts_with("!!") || source.starts_with("!include ")) {
      throw InputError(scalar.at,
                       "YAML tags are not supported; write the value itself here, with no tag");
    }
    throw InputError(scalar.at, "YAML takes a leading '!' for a tag; quote it: {}",
                     in_quotes(intended_value(source)));
  }
  if ((source.starts_with('"') || source.starts_with('\'')) && !is_closed(source)) {
    throw InputError(scalar.at, "this quote is never closed; add the closing one");
  }
  if (first_unreadable(scalar.text) != npos) {
    throw InputError(scalar.at, "an escape here gives a control character; {}", backslash_advice);
  }
}

void check_space_after_colon(std::string_view text, const Position& at) {
  const std::size_t colon = text.find(':');
  if (colon == npos || !expr::is_identifier(text.substr(0, colon))) return;
  const std::string_view value = text.substr(colon + 1);
  if (value.empty() || value[0] == ' ' || value[0] == ':') return;
  if (value.starts_with("\xC2\xA0")) {
    throw InputError(at, "the colon is followed by a no-break space; type a plain one");
  }
  throw InputError(at, "YAML needs a space after the colon: {}: {}", text.substr(0, colon), value);
}

void check_not_split(const std::vector<NodePtr>& items) {
  for (const auto& [opening, closing] : {std::pair{'(', ')'}, std::pair{'<', '>'}}) {
    const Node* first = nullptr;
    std::ptrdiff_t open = 0;
    for (const NodePtr& item : items) {
      if (!is_plain(*item)) continue;
      if (open <= 0) first = item.get();
      open = std::max<std::ptrdiff_t>(open, 0) + unclosed_count(item->text, opening, closing);
      // A greater-than sign, as in `[a < b, c > d]`, is never an item's last character.
      const bool closes = open == 0 && (closing == ')' || item->text.ends_with('>'));
      if (closes && first != item.get()) refuse_split(*first, *item);
    }
  }
}

void check_no_grouped_digits(const std::vector<NodePtr>& items) {
  // `[128,256,512]` is a list, and so is `[8,16, 32,64]`, since no number is written `8,16`. The
  // commas in `[1,000]` separate thousands, as some in `[16,384, 65,536]` probably do.
  std::vector<std::pair<const Node*, const Node*>> runs;
  bool all_could_be_numbers = true;
  const auto refuse = [](const auto& run) {
    throw InputError(run.first->at, expr::comma_advice(as_typed(*run.first, *run.second)));
  };
  for (std::size_t start = 0, end = 1; start < items.size(); start = end++) {
    bool has_leading_zero = false;
    for (; end < items.size() && are_digit_groups(*items[end - 1], *items[end]); ++end) {
      has_leading_zero |= items[end]->text.size() == 3 && items[end]->text[0] == '0';
      all_could_be_numbers &= items[end]->text.size() == 3 && items[start]->text.size() <= 3;
    }
    if (end - start > 1) runs.emplace_back(items[start].get(), items[end - 1].get());
    if (has_leading_zero) refuse(runs.back());
  }
  if (runs.size() > 1 && all_could_be_numbers) refuse(runs[1]);
}

void refuse_missing_value(const std::vector<NodePtr>& items, std::size_t key) {
  const auto is_bare_key = [&](std::size_t k) {
    if (k + 1 >= items.size() || !is_plain(*items[k])) return false;
    const std::string_view source = source_from(*items[k]);
    const std::size_t next = source.find_first_not_of(" \n", items[k]->text.size());
    return items[k + 1]->kind == Node::Kind::empty && next != npos && source[next] != ':';
  };
  check_space_after_colon(items[key]->text, items[key]->at);
  const std::string_view meant = intended_value(source_from(*items[key]));
  if (is_bare_key(key) && meant.find('?') < meant.find(',')) refuse_unquoted(items[key]->at, meant);
  const std::string& name = items[key]->text;
  const Position& at = items[key]->at;
  if (name.starts_with("//")) throw InputError(at, comment_advice);
  if (!is_bare_key(key)) {
    const std::string_view source = source_from(*items[key]);
    const std::string_view value = intended_value(source.substr(source.find(':') + 1));
    if (to_lower(value) == "null" || value == "~")
      throw InputError(at,
                       "'{}' has no value, since YAML reads {} as none; give it one, or remove it",
                       name, value);
    throw InputError(
        at, "'{0}' has no value; write `{0}: VALUE`, with a space after the colon, or remove it{1}",
        name, value.empty() ? "\nIf the lines below belong to it, indent them further" : "");
  }
  std::size_t last = key;
  while (is_bare_key(last + 2)) last += 2;
  if (key > 0 && is_plain(*items[key - 1])) {
    const Node& first = *items[key - 1];
    const std::string typed = as_typed(first, *items[last]);
    if (typed.find_first_not_of("0123456789, ") == npos) {
      throw InputError(first.at, expr::comma_advice(typed));
    }
    if (typed.find_first_of("(<") != npos) refuse_split(first, *items[last]);
    const std::string owner = to_lower(items[key - 2]->text);
    if (contains(std::array{"says", "question", "flags", "python"}, owner)) {
      throw InputError(at,
                       "'{}' has no value; give it one after a colon, or if YAML split one value "
                       "at the comma, quote it: {}",
                       name, in_quotes(typed));
    }
    check_no_equals_sign(name, at);
    if (owner != "type" && owner != "size") {
      throw InputError(
          at, "'{}' has no value; give it one after a colon, or for a list, write `{}: [{}]`", name,
          items[key - 2]->text, typed);
    }
  }
  check_no_equals_sign(name, at);
  if (key == 0 && last > key && last + 2 == items.size()) {
    throw InputError(
        at,
        "'{}' has no value; braces hold `KEY: VALUE` pairs, and a list takes square brackets: [{}]",
        name, as_typed(*items[key], *items[last]));
  }
  if (!expr::is_identifier(name))
    throw InputError(
        at, "'{}' has no value; write `KEY: VALUE`, with a colon and a space between them", name);
  if (items.size() == 2)
    throw InputError(at,
                     "'{0}' has no value; write `{0}: VALUE`, or if '{0}' is itself the value, "
                     "remove the braces",
                     name);
  throw InputError(
      at, "'{0}' has no value; write `{0}: VALUE`, or if '{0}' is itself a value, `KEY: {0}`",
      name);
}

void refuse_repeated_key(const Node& key, int first_line) {
  throw InputError(
      key.at,
      "duplicate key '{}': it is given twice, first on line {}; remove one\nIf both are meant, "
      "rename one or merge their values, or look for a missing '-' or wrong indentation",
      key.text, first_line);
}

void refuse_second_document(const Node& first, const Node& second) {
  if (source_from(first).starts_with("{\"") && source_from(second).starts_with("{\"")) {
    throw InputError(second.at,
                     "a second YAML document starts here; pass the experiment's YAML file, or if "
                     "these are results, use `gpuexp report`");
  }
  if (!contains(source_from(first).substr(0, second.offset - first.offset), "\n---")) {
    throw InputError(second.at,
                     "this does not continue what line {} began; start every top-level key in the "
                     "first column, with no '-' before it",
                     first.at.line);
  }
  throw InputError(second.at,
                   "a second YAML document starts here; list the experiments under one "
                   "`experiments` key, each starting `- name: NAME`, or use a file for each");
}

void refuse_nesting(const Position& at) {
  throw InputError(at,
                   "nesting is over the limit of 64 levels; flatten it, as in [1, 2, 3] for [[[1], "
                   "2], 3], and close every bracket");
}

void refuse_syntax(Position at, std::string_view parser_message) {
  const auto lines = split(at.document->text, '\n');
  at.line = std::min(at.line, static_cast<int>(lines.size()));
  const std::string_view line = lines[at.line - 1];
  if (line.starts_with("```"))
    throw InputError(at, "this is a Markdown fence; remove its line, and the other fence's");
  if (contains(parser_message, "anchor is not defined")) {
    throw InputError(
        at, "YAML takes a leading '*' for an alias, and no anchor above has this name; {}",
        contains(line, "<<:") ? "mark the map to copy, as in `small: &base` for `<<: *base`"
        : contains(line, "*.")
            ? "there are no wildcards, so write each file's name"
            : "remove the '*', or mark the value that it stands for with `&NAME`");
  }
  const bool in_brackets = contains(line, '{') || contains(parser_message, "flow");
  for (std::size_t colon = 0; (colon = line.find(": ", colon)) != npos; colon += 2) {
    const std::string_view value = intended_value(line.substr(colon + 2));
    if (value.empty() || contains("{[\"'&*", value[0])) continue;
    const bool is_choice = contains(value, '?');
    if (value[0] == '!' ||
        (in_brackets ? is_choice || contains(value, '[') : contains(value, ": "))) {
      at.column = static_cast<int>(value.data() - line.data()) + 1;
      if (!in_brackets && !is_choice && expr::is_identifier(value.substr(0, value.find(": ")))) {
        const std::string_view rest = line.substr(at.column - 1);
        throw InputError(
            at, "keys on the line of another key need braces: {{{}}}\nIf this is text, quote it",
            trim(rest.substr(0, rest.find(" #"))));
      }
      refuse_unquoted(at, value);
    }
  }
  for (int number = std::max(at.line - 1, 1); number <= at.line; ++number) {
    const std::string_view text = trim(lines[number - 1]);
    if (text.empty()) continue;
    const int column = static_cast<int>(text.data() - lines[number - 1].data()) + 1;
    check_space_after_colon(text, {at.document, number, column});
    if (contains(parser_message, "illegal map value"))
      check_no_equals_sign(text, {at.document, number, column});
  }
  throw InputError(at, "this is not valid YAML ({}); {}", parser_message,
                   syntax_advice(lines, at, parser_message));
}

}  // namespace gpuexp::config
