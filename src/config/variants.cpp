// Reads the variants, the reference and their steps.

#include <algorithm>
#include <set>

#include "config/function.h"
#include "config/params.h"
#include "config/reader.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

Step read_python(const Fields& fields, const Reader& reader) {
  const Node& expression = fields.require("python");
  Step step{
      .kind = Step::Kind::python,
      .python = text_of(expression, "a Python expression in quotes, as in \"torch.relu(x)\"")};
  step.function.at = expression.at;
  step.python.text = trim(expression.text);  // line breaks stay, since they end Python comments
  for (const Node* item : items_of(fields.find("returns"))) {
    const Text name = text_of(*item, "a buffer's name");
    if (!contains(reader.names.buffers, name.text)) {
      throw InputError(name.at, "unknown buffer '{}' in `returns`{}", name.text,
                       suggest(name.text, reader.names.buffers));
    }
    if (contains(step.returns, name.text, &Text::text))
      throw InputError(name.at,
                       "'{0}' is given twice; name a buffer of its own for each value, or keep one "
                       "value, as in {{python: \"f(x)[0]\", returns: {0}}}",
                       name.text);
    step.returns.push_back(name);
  }
  return step;
}

// Throws InputError if a map without `python` has `returns`.
void refuse_returns(const Fields& fields) {
  if (const Entry* returns = fields.entry("returns"))
    throw InputError(returns->key->at,
                     "`returns` is for the value of `python`; put it beside that, or remove it, "
                     "since a kernel or a C++ function writes to the buffers in its `args`");
}

Step read_call(std::string_view key, const Node& name, const Reader& reader) {
  const auto kind = key == "host"  ? Step::Kind::host
                    : key == "cpu" ? Step::Kind::cpu
                                   : Step::Kind::kernel;
  return {kind, parse_function(text_of(name, "a function's name"), reader.names)};
}

Step read_call(std::string_view key, const Fields& fields, const Reader& reader) {
  if (key == "python") return read_python(fields, reader);
  refuse_returns(fields);
  return read_call(key, fields.require(key), reader);
}

Step read_loop(const Node& node, Reader reader) {
  const Fields fields(node, "a step that repeats",
                      {"for", "steps", "where", "source", "launch", "args"},
                      "{for: {k: [1, 2]}, steps: [KERNEL]}");
  Step step{.function = {.at = node.at}, .loop = read_params(&fields.require("for"), reader.names)};
  for (Axis& axis : step.loop) {
    if (axis.range) axis.range->may_be_empty = true;
    axis.keeps_repeats = true;
  }
  reader.add(step.loop);
  step.where = reader.conditions(fields.find("where"));
  step.settings = reader.settings(fields);
  step.steps = read_steps(&fields.require("steps"), reader);
  if (step.steps.empty())
    refuse_shape(fields.require("steps"), "at least one step, as in [KERNEL1, KERNEL2]");
  return step;
}

Step read_step(const Node& node, const Reader& reader) {
  if (has_key(node, "for") || has_key(node, "steps")) return read_loop(node, reader);
  if (node.is_scalar()) return read_call("kernel", node, reader);
  const Fields fields(node, "a step",
                      {"kernel", "host", "python", "returns", "source", "launch", "args"},
                      "{kernel: KERNEL, args: [in, out, n]}");
  const std::string key = fields.one_of({"kernel", "host", "python"},
                                        "make each an item of its own in the list of steps");
  Step step = read_call(key.empty() ? "kernel" : key, fields, reader);
  step.settings = reader.settings(fields);
  return step;
}

Search read_search(const Node& node, const Variant& variant, const Reader& reader) {
  if (node.entries.empty())
    refuse_shape(node,
                 "{members: 100} or {seconds: 60}, to limit the combinations tried or the time");
  if (!contains(variant.params, true, &Axis::swept)) {
    throw InputError(node.at,
                     "`search` chooses among values of a variant's own parameters, and this "
                     "variant lists none; move the lists to tune into a `params` beside `search`, "
                     "as in `params: {block: [64, 128, 256]}`");
  }
  const Fields fields(node, "`search`", {"members", "seconds"});
  return {reader.number(fields.find("members")), reader.number(fields.find("seconds"))};
}

Keys reference_calls() { return {"kernel", "steps", "host", "python", "cpu"}; }

// `call_keys` are the alternative keys that say what the variant runs. `keys` are its other keys.
Variant read_variant(const Node& node, const std::string& what, const Keys& call_keys, Keys keys,
                     const Reader& outer) {
  Variant variant{.at = node.at};
  if (node.is_scalar()) {
    variant.steps = {read_call("kernel", node, outer)};
    return variant;
  }
  keys.insert(keys.begin(), call_keys.begin(), call_keys.end());
  const Fields fields(node, what, keys);
  variant.params = read_params(fields.find("params"), outer.names);
  Reader reader = outer;
  reader.add(variant.params);
  variant.where = reader.conditions(fields.find("where"));
  variant.settings = reader.settings(fields);
  if (const Node* search = fields.find("search"))
    variant.search = read_search(*search, variant, outer);
  if (const Node* reference = fields.find("reference")) {
    variant.reference = std::make_shared<const Variant>(
        read_variant(*reference, "a variant's reference", reference_calls(),
                     {"source", "launch", "args", "defines", "flags", "returns"}, reader));
  }

  const std::string key = fields.one_of(
      call_keys,
      fields.find("cpu") != nullptr
          ? "remove one"
          : "remove one, or list what runs in turn, as in `steps: [KERNEL, {host: FUNCTION}]`");
  if (key.empty())
    throw InputError(
        node.at, what +
                     " needs `kernel`, `steps`, `host` or `python`; add one, as in `kernel: NAME`" +
                     (contains(call_keys, "cpu") ? ", or `cpu: FUNCTION` for plain C++" : ""));
  const Node& run = fields.require(key);
  if (key == "steps") refuse_returns(fields);
  variant.steps =
      key == "steps" ? read_steps(&run, reader) : std::vector{read_call(key, fields, reader)};
  if (variant.steps.empty()) refuse_shape(run, "at least one step, as in [KERNEL1, KERNEL2]");
  return variant;
}

}  // namespace

std::vector<Variant> read_variants(const Node& node, const Reader& reader) {
  std::vector<Entry> entries = node.entries;
  for (const NodePtr& item : node.items) entries.push_back({item, item});
  if (entries.empty()) {
    refuse_shape(node,
                 "a map of names to kernels, as in {slow: k1, fast: k2}, or a list: [k1, k2]");
  }
  std::vector<Variant> variants;
  std::set<std::string> names;
  for (const Entry& entry : entries) {
    const Text name = text_of(*entry.key,
                              "a kernel's name; for named variants, write a map with no '-', as in "
                              "`variants: {NAME: {kernel: KERNEL}}`");
    if (!names.insert(name.text).second) {
      throw InputError(
          name.at,
          "the variant '{}' is given twice; remove one\nTo run a kernel in two ways, name each: "
          "`variants: {{NAME1: KERNEL, NAME2: {{kernel: KERNEL, launch: {{block: 64}}}}}}`",
          name.text);
    }
    variants.push_back(read_variant(
        *entry.value, "the variant '" + name.text + "'", {"kernel", "steps", "host", "python"},
        {"source", "launch", "args", "defines", "flags", "check", "cache", "bytes", "flops",
         "items", "where", "params", "returns", "search", "reference", "modules"},
        reader));
    variants.back().name = name.text;
    variants.back().at = name.at;
  }
  return variants;
}

Variant read_reference(const Node& node, const Reader& reader) {
  Variant reference =
      read_variant(node, "a reference", reference_calls(),
                   {"source", "launch", "args", "defines", "flags", "params", "returns"}, reader);
  const auto swept = std::ranges::find(reference.params, true, &Axis::swept);
  if (swept != reference.params.end()) {
    throw InputError(swept->at, "a reference runs once; give each of its parameters one value");
  }
  return reference;
}

Step read_test(const Node& node, const Reader& reader) {
  const Fields fields(node, "a check by `python` or `cpu`", {"python", "cpu", "source", "args"});
  Step step = read_call(fields.one_of({"python", "cpu"}), fields, reader);
  step.settings = reader.settings(fields);
  return step;
}

std::vector<Step> read_steps(const Node* node, const Reader& reader) {
  return collect(items_of(node), [&](const Node* item) { return read_step(*item, reader); });
}

void check_complete(const std::vector<Step>& steps, const std::vector<const Settings*>& outer) {
  for (const Step& step : steps) {
    std::vector<const Settings*> layers = outer;
    layers.push_back(&step.settings);
    if (!step.steps.empty()) {
      check_complete(step.steps, layers);
      continue;
    }
    const auto require = [&](auto member, std::string_view what, std::string_view advice) {
      if (std::ranges::any_of(layers,
                              [&](const Settings* layer) { return (layer->*member).has_value(); }))
        return;
      throw InputError(step.function.at, "this has no {}; add {}", what, advice);
    };
    if (step.kind == Step::Kind::python) continue;
    require(&Settings::source, "source file", "`source: FILE.cu`");
    if (step.kind != Step::Kind::kernel) continue;
    const bool has_grid = std::ranges::any_of(
        layers, [](const Settings* layer) { return layer->grid && !layer->grid->in_threads; });
    require(
        &Settings::block, "block size",
        has_grid
            ? "the threads per block to `launch`, as in `block: 256`"
            : "`launch: {threads: N, block: 256}`, where `threads` is the total and `block` the "
              "threads per block");
    require(&Settings::grid, "`grid` or `threads`",
            "one under `launch`: `grid: N` for N blocks, or `threads: N` for N threads in all");
  }
}

void check_tests_complete(const std::vector<const Settings*>& layers) {
  for (const auto& [buffer, rule] : layers.back()->rules) {
    if (rule.test) check_complete(*rule.test, layers);
  }
}

}  // namespace gpuexp::config
