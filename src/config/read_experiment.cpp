// Reads an experiment's own keys.
#include <fmt/core.h>

#include <algorithm>

#include "config/function.h"
#include "config/order.h"
#include "config/params.h"
#include "config/reader.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

constexpr std::string_view buffers_shape = "a map of buffers, as in {out: {type: float, size: n}}";

Keys read_buffer_names(const Node* node) {
  Keys names;
  for (const Entry& entry : entries_of(node, buffers_shape)) {
    names.push_back(identifier_of(*entry.key, "a buffer"));
    if (names.size() > max_names) {
      throw InputError(entry.key->at, "this is over the limit of 1,000 buffers; use fewer");
    }
  }
  return names;
}

Text read_variable_name(const Node& node) {
  Text name = text_of(node, "a variable's name");
  if (!is_cpp_name(name.text)) {
    const char* advice =
        contains(name.text, '.')   ? "a struct is filled whole, as with `NAME: {file: FILE.bin}`"
        : contains(name.text, '[') ? "leave out the brackets, since an array is filled whole, as "
                                     "with `NAME: 2 * i`, where `i` is the index"
                                   : "write the name alone, like `weights` or `ns::weights`";
    throw InputError(name.at, "'{}' is not a variable's name; {}", name.text, advice);
  }
  return name;
}

Buffer read_buffer(const Entry& entry, const Reader& reader) {
  const Fields fields(*entry.value, fmt::format("the buffer '{}'", entry.key->text),
                      {"type", "size", "shape", "init", "symbol"},
                      "{type: float, size: n, init: randn()}");
  Buffer buffer{
      .name = entry.key->text, .type = reader.type(fields.find("type")), .at = entry.key->at};
  const std::string extents =
      fields.one_of({"size", "shape"}, "`shape` gives the size too, so remove `size`");
  if (extents == "size" && fields.require("size").is_list()) {
    refuse_shape(fields.require("size"),
                 "a number of elements; write dimensions as `shape: [ROWS, COLS]`, or list sizes "
                 "to sweep under `params`");
  }
  if (extents == "size") buffer.shape = {*reader.number(fields.find("size"))};
  if (extents == "shape") buffer.shape = reader.numbers(fields.find("shape"));
  if (const Node* init = fields.find("init")) buffer.init = reader.contents(*init);
  if (const Node* symbol = fields.find("symbol")) buffer.symbol = read_variable_name(*symbol);
  if (!buffer.init || !std::holds_alternative<Path>(*buffer.init)) {
    fields.require("type");
    if (extents.empty()) fields.require("size");
  }
  return buffer;
}

void add_buffers_read(const expr::Term& term, const Keys& names, std::vector<std::size_t>& read) {
  if (term.kind == expr::Term::Kind::element)
    read.push_back(std::ranges::find(names, term.name) - names.begin());
  for (const expr::Term& operand : term.operands) add_buffers_read(operand, names, read);
}

// Sorts each buffer after the buffers that its `init` reads. Planning refuses a cycle later.
std::vector<Buffer> read_buffers(const Node* node, const Reader& reader) {
  std::vector<Buffer> buffers;
  std::vector<std::vector<std::size_t>> dependencies;
  for (const Entry& entry : entries_of(node, buffers_shape)) {
    const auto& init = buffers.emplace_back(read_buffer(entry, reader)).init;
    dependencies.emplace_back();
    if (const auto* expression = init ? std::get_if<Expression>(&*init) : nullptr)
      add_buffers_read(*expression->root, reader.names.buffers, dependencies.back());
  }
  sort_by_dependencies(buffers, dependencies);
  return buffers;
}

Symbol read_symbol(const Entry& entry, const Reader& reader) {
  const Text name = read_variable_name(*entry.key);
  const Node& value = *entry.value;
  const bool is_wrapped = has_key(value, "init");
  return {name, reader.contents(is_wrapped ? Fields(value, "a symbol", {"init"}).require("init")
                                           : value)};
}

std::string advice_to_declare(const std::string& name) {
  return fmt::format(
      "To add it, declare `params: {{{0}: VALUE}}`, and write `{0}` wherever that value is used",
      name);
}

// `defaults` may give smoke values for parameters that only some experiments have.
std::vector<Axis> read_smoke(const Node* node, const expr::Names& names) {
  std::vector<Axis> smoke;
  for (const Entry& entry : entries_of(node, "a map of parameters, as in {n: 1000}")) {
    Axis axis = read_axis(entry);
    const auto unknown = std::ranges::find_if_not(
        axis.names, [&](const std::string& name) { return names.params.contains(name); });
    if (unknown == axis.names.end()) {
      for (const Expression* value : expressions_of(axis))
        check_names(*value, expr::Use::value, names);
      smoke.push_back(std::move(axis));
    } else if (!entry.inherited) {
      throw InputError(axis.at, "unknown parameter '{}' in `smoke`{}\n{}", *unknown,
                       suggest(*unknown, {names.params.begin(), names.params.end()}),
                       advice_to_declare(*unknown));
    }
  }
  return smoke;
}

bool is_variant_param(const Node* variants, const std::string& name) {
  if (variants == nullptr) return false;
  for (const Entry& variant : variants->entries) {
    for (const Entry& field : variant.value->entries) {
      if (field.key->text == "params" && has_key(*field.value, to_lower(name))) return true;
    }
  }
  return false;
}

// As with `smoke`, `defaults` may name parameters that only some experiments have.
std::vector<Named<Expression>> read_check_at(const Entry* given, const Node* variants,
                                             const expr::Names& names) {
  std::vector<Named<Expression>> check_points;
  for (const Node* item : items_of(given != nullptr ? given->value.get() : nullptr)) {
    Named<Expression> changes;
    for (const Entry& entry : entries_of(item, "changes to the parameters, as in [{n: 1001}]")) {
      const std::string& name = entry.key->text;
      if (!entry.value->is_scalar())
        refuse_shape(*entry.value, "one value; give each its own map, as in [{n: 1}, {n: 1001}]");
      if (names.params.contains(name)) {
        check_names(changes.emplace_back(name, parse_value(*entry.value)).second, expr::Use::value,
                    names);
      } else if (!given->inherited) {
        throw InputError(
            entry.key->at, "'{}' in `check_at` is not a parameter of the experiment{}\n{}", name,
            suggest(name, {names.params.begin(), names.params.end()}),
            is_variant_param(variants, name)
                ? "It is a variant's own, so add the value to its list in that variant's `params`"
                : advice_to_declare(name));
      }
    }
    if (!changes.empty()) check_points.push_back(std::move(changes));
  }
  return check_points;
}

// Reads the name of a variant, a family or a member. Only planning can tell if a member exists.
Text read_variant_name(const Node& node, const std::vector<Variant>& variants) {
  Text name = text_of(node, "a variant's name");
  const bool is_known = std::ranges::any_of(variants, [&](const Variant& variant) {
    return name.text == variant.name ||
           (!variant.params.empty() && name.text.starts_with(variant.name + '.'));
  });
  if (is_known) return name;
  throw InputError(name.at, "unknown variant '{}'{}{}", name.text,
                   suggest(name.text, collect(variants, &Variant::name)),
                   name.text == "reference" ? "\nThe reference only gives the right answer; to "
                                              "time its kernel, add that to `variants`"
                                            : "");
}

Claim read_claim(const Node& node, const Experiment& experiment, const Reader& reader) {
  const Fields fields(node, "a claim", {"says", "variant", "is", "than", "by", "where"},
                      "{says: Tiles help., variant: tiled, is: faster}");
  Claim claim{.says = text_of(fields.require("says"), "the claim in words").text,
              .variant = read_variant_name(fields.require("variant"), experiment.variants),
              .is = static_cast<Relation>(
                  relations.index_of(text_of(fields.require("is"), "faster, slower or same"))),
              .by = reader.number(fields.find("by")),
              .where = reader.conditions(fields.find("where"))};
  if (const Node* than = fields.find("than"))
    claim.than = read_variant_name(*than, experiment.variants);

  // A claim may compare a family's fastest member with its first member, which is the baseline.
  const auto variant = std::ranges::find(experiment.variants, claim.variant.text, &Variant::name);
  const bool may_be_family = variant != experiment.variants.end() && !variant->params.empty();
  if (claim.variant.text == claim.than.value_or(experiment.baseline).text &&
      (claim.than || !may_be_family)) {
    throw InputError(
        claim.variant.at,
        "this claim compares '{}' with itself; name another variant under `than`\n{}",
        claim.variant.text,
        claim.than ? "To compare two values of a parameter, list them in the variant's own "
                     "`params`, and name each like `VARIANT.block=64`"
                   : "Without `than`, a claim compares with the baseline, which is this variant");
  }
  return claim;
}

void read_sampling(const Fields& fields, const Reader& reader, Experiment& experiment) {
  experiment.warmup = reader.number(fields.find("warmup"));
  experiment.budget = reader.number(fields.find("budget"));
  experiment.timeout = reader.number(fields.find("timeout"));
  experiment.seed = reader.number(fields.find("seed"));
  if (const Node* repetitions = fields.find("repetitions")) {
    experiment.repetitions = reader.expression(*repetitions, expr::Use::value);
  }
  if (const Node* margin = fields.find("margin")) {
    const std::string text = text_of(*margin, "a percentage, as in 1%").text;
    Node fraction = *margin;
    if (text.ends_with('%'))
      fraction.text = fmt::format("({}) / 100.0", text.substr(0, text.size() - 1));
    experiment.margin = reader.number(&fraction);
    experiment.margin->text = text;
  }
}

Recorded read_recorded(const Node& node, const std::filesystem::path& directory) {
  const Fields fields(node, "`recorded`", {"files", "args", "program", "host_code"});
  for (const char* key : {"files", "host_code"}) {
    if (fields.find(key) != nullptr) continue;
    throw InputError(
        node.at, "`recorded` needs `{}`; run `gpuexp init` again to write it, or remove `recorded`",
        key);
  }
  return {collect(items_of(&fields.require("files")),
                  [&](const Node* file) {
                    return (directory / text_of(*file, "a path").text).lexically_normal();
                  }),
          collect(items_of(fields.find("args")), [](const Node* word) { return word->text; }),
          fields.find("program") != nullptr, text_of(fields.require("host_code"), "a hash").text};
}

// `reader` also knows the variants' own parameters, which the inherited settings may use. Planning
// refuses them, with the reason, in what all variants share, such as buffers.
void read_shared(const Fields& fields, const Reader& reader, Experiment& experiment) {
  experiment.smoke = read_smoke(fields.find("smoke"), reader.names);
  experiment.buffers = read_buffers(fields.find("buffers"), reader);
  for (const Entry& entry : entries_of(fields.find("symbols"),
                                       "a map of __constant__ or __device__ variables to their "
                                       "contents, as in {weights: rand()}")) {
    experiment.symbols.push_back(read_symbol(entry, reader));
  }
  for (const Entry& entry :
       entries_of(fields.find("show"),
                  "a map of column names to expressions, as in {latency: max(BUFFER)}")) {
    experiment.shows.emplace_back(text_of(*entry.key, "a column's name").text,
                                  reader.expression(*entry.value, expr::Use::figure));
  }
  experiment.settings = reader.settings(fields);
}

}  // namespace

const Keys& experiment_keys() {
  static const Keys keys{"name",        "question", "source",  "params",   "where",    "smoke",
                         "buffers",     "launch",   "args",    "variants", "baseline", "reference",
                         "check",       "bytes",    "flops",   "items",    "show",     "warmup",
                         "repetitions", "budget",   "timeout", "cache",    "margin",   "seed",
                         "defines",     "flags",    "symbols", "setup",    "claims",   "check_at",
                         "modules",     "recorded"};
  return keys;
}

Experiment read_experiment(const Node& node, const std::filesystem::path& directory) {
  const Fields fields(node, "an experiment", experiment_keys());
  Experiment experiment{.at = node.at, .directory = directory};
  if (const Node* name = fields.find("name")) {
    experiment.name = text_of(*name, "a name").text;
    experiment.at = name->at;
  }
  if (const Node* question = fields.find("question")) {
    experiment.question = text_of(*question, "text; put quotes around it").text;
  }
  Reader reader{directory, {.buffers = read_buffer_names(fields.find("buffers"))}};
  experiment.params = read_params(fields.find("params"), reader.names);
  reader.add(experiment.params);
  experiment.where = reader.conditions(fields.find("where"));
  experiment.check_at =
      read_check_at(fields.entry("check_at"), fields.find("variants"), reader.names);
  read_sampling(fields, reader, experiment);
  if (const Node* recorded = fields.find("recorded"))
    experiment.recorded = read_recorded(*recorded, directory);

  experiment.variants = read_variants(fields.require("variants"), reader);
  Reader with_variant_params = reader;
  for (const Variant& variant : experiment.variants) with_variant_params.add(variant.params);
  read_shared(fields, with_variant_params, experiment);
  for (const Variant& variant : experiment.variants) {
    check_complete(variant.steps, {&experiment.settings, &variant.settings});
    check_tests_complete({&experiment.settings, &variant.settings});
    if (const auto& own = variant.reference)
      check_complete(own->steps, {&experiment.settings, &variant.settings, &own->settings});
  }
  check_tests_complete({&experiment.settings});
  for (const auto& [name, maker] : experiment.settings.modules) {
    experiment.setup.push_back({.kind = Step::Kind::python,
                                .function = {.at = maker.at},
                                .python = {name, maker.at},
                                .draws_weights = true});
  }
  std::ranges::move(read_steps(fields.find("setup"), reader), std::back_inserter(experiment.setup));
  check_complete(experiment.setup, {&experiment.settings});
  if (const Node* reference = fields.find("reference")) {
    experiment.reference = read_reference(*reference, reader);
    check_complete(experiment.reference->steps,
                   {&experiment.settings, &experiment.reference->settings});
  }

  const Variant& first = experiment.variants.front();
  const Node* baseline = fields.find("baseline");
  experiment.baseline = baseline == nullptr ? Text{first.name, first.at}
                                            : read_variant_name(*baseline, experiment.variants);
  for (const Node* claim : items_of(fields.find("claims"))) {
    experiment.claims.push_back(read_claim(*claim, experiment, reader));
  }
  return experiment;
}

}  // namespace gpuexp::config
