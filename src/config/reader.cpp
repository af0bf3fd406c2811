#include "config/reader.h"

#include <algorithm>

#include "config/function.h"
#include "config/yaml_mistakes.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

using expr::Use;

// Whether `word` is a literal keyword, rather than a parameter or a `?:` expression.
bool is_literal(const Text& word, const expr::Names& names) {
  return !contains(word.text, '?') && !names.params.contains(word.text);
}

bool is_file_name(std::string_view text) {
  const std::string lower = to_lower(text);
  return std::ranges::any_of(
      std::array{".npy", ".safetensors", ".bin", ".raw", ".cu", ".cuh", ".py"},
      [&](const char* extension) { return lower.ends_with(extension); });
}

// A number such as `0.5f` or `256u` must reach C++ with its suffix, which decides its type.
bool is_suffixed_number(std::string_view text) {
  const std::size_t suffix = text.find_first_not_of("0123456789.eE+-");
  return suffix > 0 && suffix != std::string_view::npos &&
         text.find_first_of("0123456789") < std::min<std::size_t>(suffix, 3) &&
         text.find_first_not_of("fFuUlL", suffix) == std::string_view::npos;
}

Extent read_extent(const Node& node, const Reader& reader) {
  const auto items = items_of(&node);
  if (items.empty() || items.size() > 3) {
    throw InputError(node.at,
                     "expected one to three numbers, as in 256 or [32, 8]; to sweep a size, "
                     "list its values under `params`, and write that parameter's name here");
  }
  return {reader.numbers(&node)};
}

void read_launch(const Node& node, const Reader& reader, Settings& settings) {
  const Fields fields(node, "a launch",
                      {"block", "grid", "threads", "shared", "cooperative", "cluster"},
                      "{threads: n, block: 256}");
  if (const Node* block = fields.find("block")) settings.block = read_extent(*block, reader);
  if (const std::string key = fields.one_of({"grid", "threads"},
                                            "`threads` is the total over all blocks, so remove it, "
                                            "and give the threads per block as `block`");
      !key.empty()) {
    settings.grid = read_extent(fields.require(key), reader);
    settings.grid->in_threads = key == "threads";
  }
  if (const Node* cluster = fields.find("cluster"))
    settings.cluster = read_extent(*cluster, reader);
  settings.shared = reader.number(fields.find("shared"));
  settings.cooperative = reader.yes_or_no(fields.find("cooperative"));
}

Rule read_rule(const Node& node, const Reader& reader) {
  if (node.is_scalar()) return {.word = reader.word(&node, rule_words)};
  if (has_key(node, "python") || has_key(node, "cpu"))
    return {.test = std::make_shared<const std::vector<Step>>(1, read_test(node, reader))};
  const Fields fields(node, "a buffer's `check`",
                      {"rtol", "atol", "exact", "equals", "file", "tensor", "as", "nan", "python",
                       "cpu", "source", "args"},
                      "{rtol: 1e-3}");
  for (const char* key : {"source", "args"}) {
    if (const Entry* entry = fields.entry(key))
      throw InputError(entry->key->at,
                       "in `check`, `{}` is for a function that judges the buffer; add `cpu: "
                       "FUNCTION` beside it, or move it out of `check`",
                       key);
  }
  for (const char* tolerance : {"rtol", "atol"})
    fields.one_of({"exact", tolerance},
                  "remove `exact` to allow that error, or keep only `exact` to allow none");
  Rule rule{.as = reader.word(fields.find("as"), comparisons),
            .rtol = reader.number(fields.find("rtol")),
            .atol = reader.number(fields.find("atol")),
            .exact = reader.yes_or_no(fields.find("exact")),
            .nan = reader.word(fields.find("nan"), nan_words)};
  const std::string answer = fields.one_of({"equals", "file"});
  if (answer == "equals") rule.answer = reader.contents(fields.require(answer));
  if (answer == "file") rule.answer = reader.data_file(fields);
  if (const Entry* tensor = fields.entry("tensor"); tensor != nullptr && answer != "file")
    throw InputError(tensor->key->at,
                     "`tensor` names a part of a file; put it beside `file`, as in {file: "
                     "FILE.safetensors, tensor: NAME}");
  return rule;
}

// Advises on a key of `check` that is no buffer. It is often a rule that lacks its buffer's name.
std::string advice_for_check_key(const std::string& key, const Keys& buffers) {
  if (key == "cpu" || key == "python" || key == "reference") {
    return fmt::format(
        "; code that computes the right answer goes outside `check`, as in `reference: {{{}}}`",
        key == "python" ? "python: \"EXPRESSION\", returns: BUFFER" : "cpu: FUNCTION");
  }
  if (key == "exact") return "; write `check: exact`, or for one buffer, `check: {BUFFER: exact}`";
  const bool is_tolerance = key == "tol" || key == "tolerance";
  if (is_tolerance || contains(Keys{"rtol", "atol", "equals", "nan", "file", "as"}, key)) {
    return fmt::format(
        "; put it under the name of each buffer that it is for, as in `check: {{BUFFER: {{{}: "
        "VALUE}}}}`",
        is_tolerance ? "rtol" : key);
  }
  if (const auto question = did_you_mean(key, buffers)) return *question;
  return fmt::format(
      "{}\nIf it is a __device__ variable, add a buffer with its type and size, and `symbol: {}`",
      suggest(key, buffers), key);
}

void read_check(const Node& node, const Reader& reader, Settings& settings) {
  if (node.is_scalar()) {
    settings.every_rule = read_rule(node, reader);
    return;
  }
  for (const Entry& entry : entries_of(
           &node, "a map of buffers to their checks, as in {out: exact} or {out: {rtol: 1e-3}}")) {
    const std::string& buffer = entry.key->text;
    if (!contains(reader.names.buffers, buffer)) {
      throw InputError(entry.key->at, "unknown buffer '{}' in `check`{}", buffer,
                       advice_for_check_key(buffer, reader.names.buffers));
    }
    settings.rules.emplace_back(buffer, read_rule(*entry.value, reader));
  }
}

Expression read_macro_value(const Node& given, const Reader& reader) try {
  Expression value = is_suffixed_number(given.text) ? expr::literal_word(given.text, given.at)
                                                    : parse_value(given);
  expr::check_names(value, Use::value, reader.names);
  return value;
} catch (const InputError& error) {
  throw InputError(
      std::string(error.what()) +
      (given.is_list()
           ? "\nTo sweep a macro, write `params: {tile: [16, 32]}` and `defines: {TILE: tile}`"
       : given.is_scalar() && trim(given.text).empty()
           ? "\nTo define a macro for #ifdef, give it the value 1"
           : "\nFor C++ text, put quotes inside quotes, as in `defines: {OP: \"'(a + b)'\"}`"));
}

Named<Expression> read_defines(const Node* node, const Reader& reader) {
  Named<Expression> defines;
  for (const Entry& entry : entries_of(node, "a map of macros to values, as in {TILE: 16}")) {
    Expression value = read_macro_value(*entry.value, reader);
    defines.emplace_back(identifier_of(*entry.key, "a macro"), std::move(value));
  }
  return defines;
}

// Whether the text is like `--restrict`, `-O3` or `-DN=4`, and not like `-n` or `-n==4`.
bool is_nvcc_option(std::string_view text) {
  if (text.size() < 3 || text[0] != '-') return false;
  const std::size_t equals = text.find('=');
  return (text[1] == '-' && expr::is_identifier(text.substr(2, 1))) ||
         (text.size() == 3 && text[1] == 'O' && is_digit(text[2])) ||
         (equals != text.npos && expr::is_identifier(text.substr(1, equals - 1)) &&
          !contains(text, "=="));
}

}  // namespace

Expression parse_value(const Node& node) {
  const std::string text = text_of(node, "a number, an expression or a word").text;
  const bool is_word =
      is_nvcc_option(text) || is_file_name(text) || (text.ends_with('>') && is_cpp_name(text));
  return is_word ? expr::literal_word(text, node.at) : expr::parse(text, node.at);
}

Expression Reader::expression(const Node& node, Use use) const {
  if (node.is_list() && use == Use::figure)
    refuse_shape(node, "one expression, as in 2 * n * sizeof(float)");
  if (node.is_list()) {
    refuse_shape(node,
                 "a number or an expression; to sweep it, list the values under `params`, and "
                 "write that parameter's name here");
  }
  Expression parsed = expr::parse(text_of(node, "a number or an expression").text, node.at);
  expr::check_names(parsed, use, names);
  return parsed;
}

std::optional<Expression> Reader::number(const Node* node) const {
  if (node == nullptr) return std::nullopt;
  return expression(*node, Use::number);
}

std::vector<Expression> Reader::numbers(const Node* node) const {
  if (node == nullptr) return {};
  check_no_grouped_digits(node->items);
  if (items_of(node).empty()) refuse_shape(*node, "a list of numbers, as in [rows, cols]");
  return collect(items_of(node), [&](const Node* item) {
    if (item->is_list())
      refuse_shape(*item,
                   "a number; to sweep shapes, write [dx, dy] here, and `params: {dims: [{dx: 16, "
                   "dy: 16}, {dx: 32, dy: 8}]}`");
    return expression(*item, Use::number);
  });
}

std::optional<Expression> Reader::word(const Node* node, const Keywords& keywords) const {
  if (node == nullptr) return std::nullopt;
  const Text word = text_of(*node, join(keywords.words, " or "));
  if (is_literal(word, names)) keywords.index_of(word);
  return expression(*node, Use::value);
}

std::optional<Expression> Reader::type(const Node* node) const {
  if (node == nullptr) return std::nullopt;
  const Text word = text_of(*node, "a type; to sweep types, list them under `params`");
  if (is_literal(word, names)) type_named(word);
  return expression(*node, Use::value);
}

std::optional<Expression> Reader::yes_or_no(const Node* node) const {
  if (node == nullptr || names.params.contains(node->text)) return number(node);
  const std::string lower = to_lower(node->text);
  if (lower == "yes" || lower == "on") return expr::parse("true", node->at);
  if (lower == "no" || lower == "off") return expr::parse("false", node->at);
  return number(node);
}

std::vector<Expression> Reader::conditions(const Node* node) const {
  std::vector<Expression> all;
  for (const Node* item : items_of(node)) {
    if (item->is_map()) {
      const bool is_choice = !item->entries.empty() && contains(item->entries[0].key->text, '?');
      refuse_shape(*item, is_choice ? "a condition; one with '?:' needs quotes around it"
                                    : "a condition, as in n > 64 or n == 1024");
    }
    all.push_back(expression(*item, Use::number));
  }
  return all;
}

Path Reader::path(const Node& node) const {
  const Text written = text_of(node, "a file's path");
  if (names.params.contains(written.text)) return {written};
  return {written, find_file(directory, written)};
}

Path Reader::data_file(const Fields& fields) const {
  Path file = path(fields.require("file"));
  if (const Node* tensor = fields.find("tensor")) file.tensor = text_of(*tensor, "a tensor's name");
  return file;
}

Contents Reader::contents(const Node& node) const {
  if (node.is_map())
    return data_file(Fields(node, "a data file", {"file", "tensor"}, "{file: data.npy}"));
  if (node.is_list()) {
    refuse_shape(node,
                 "an expression of the index `i`, as in \"i == 0 ? 5 : i == 1 ? 7 : 9\" for [5, 7, "
                 "9]; save a longer list with numpy.save, and write {file: data.npy}");
  }
  if (node.text.ends_with(".py") || node.text.ends_with(".cu")) {
    throw InputError(node.at,
                     "'{}' is code, not data; have it save the array in a file, and name that, as "
                     "in {{file: data.npy}}",
                     node.text);
  }
  if (is_file_name(node.text)) {
    throw InputError(node.at, "to read a file, write {{file: {}}}", node.text);
  }
  return expression(node, Use::contents);
}

Settings Reader::settings(const Fields& fields) const {
  Settings settings;
  if (const Node* source = fields.find("source")) {
    settings.source = collect(items_of(source), [&](const Node* item) { return path(*item); });
    if (settings.source->empty())
      refuse_shape(*source,
                   "a file's path, or a list of them; if there is no file, leave `source` out");
  }
  if (const Node* launch = fields.find("launch")) read_launch(*launch, *this, settings);
  if (const Node* args = fields.find("args")) settings.args = read_arguments(*args, *this);
  settings.defines = read_defines(fields.find("defines"), *this);
  for (const Entry& entry : entries_of(fields.find("modules"), "a map like {model: \"Net(64)\"}")) {
    const std::string name = identifier_of(*entry.key, "a module");
    if (contains(names.buffers, name) || names.params.contains(name))
      throw InputError(entry.key->at, "'{}' already names a parameter or a buffer; rename one",
                       name);
    settings.modules.emplace_back(
        name, text_of(*entry.value, "a Python expression in quotes, as in \"Net(64)\""));
  }
  if (const Node* flags = fields.find("flags")) settings.flags = read_flags(*flags, *this);
  if (const Node* check = fields.find("check")) read_check(*check, *this, settings);
  settings.cache = word(fields.find("cache"), caches);
  for (const auto& [key, work] : {std::pair{"bytes", &settings.bytes},
                                  {"flops", &settings.flops},
                                  {"items", &settings.items}}) {
    if (const Node* given = fields.find(key)) *work = expression(*given, expr::Use::figure);
  }
  return settings;
}

void Reader::add(const std::vector<Axis>& params) {
  for (const Axis& axis : params) names.params.insert(axis.names.begin(), axis.names.end());
}

}  // namespace gpuexp::config
