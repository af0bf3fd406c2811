// Writes one group of recorded launches as an experiment.
#include <fmt/core.h>

#include <algorithm>

#include "core_types/to_string.h"
#include "init/recorded.h"
#include "support/signature.h"
#include "support/text.h"

namespace gpuexp::init {
namespace {

using Array = RecordedCall::Array;

std::string in_brackets(const Lines& items) { return '[' + join(items, ", ") + ']'; }

int dimensions_of(const Dim3& size) { return size[2] > 1 ? 3 : size[1] > 1 ? 2 : 1; }

// The experiment's `params`, which are the first kernel's scalar arguments under their own names.
class Parameters {
 public:
  Parameters(const RecordedCall& call, Names& names) {
    for (const RecordedCall::Argument& argument : call.arguments) {
      const RecordedCall::Item& item = argument.value;
      if (!item.fields.empty() || item.buffer || item.text == "null") continue;
      const bool is_whole =
          item.text.find_first_not_of("0123456789") == std::string::npos && item.text.size() < 16;
      all_.push_back({argument.name, names.take(argument.name), item.text,
                      is_whole ? std::stoll(item.text) : 0});
    }
  }

  void write(Lines& lines, const Lines& more) const {
    Lines pairs;
    for (const ScalarParameter& each : all_)
      pairs.push_back(each.name + ": " +
                      (each.whole > 0 ? to_short_string(each.whole) : each.text));
    pairs.insert(pairs.end(), more.begin(), more.end());
    if (!pairs.empty()) lines.push_back("params: {" + join(pairs, ", ") + '}');
  }

  // Another kernel may have another name for the same number.
  std::string for_argument(const std::string& declared, const std::string& text) const {
    for (const ScalarParameter& each : all_) {
      if (each.declared == declared && each.text == text) return each.name;
    }
    return only_match(
               [&](const ScalarParameter& each) { return each.text == text && each.whole > 1; })
        .value_or(text);
  }

  // Writes the size as a product of up to three parameters, if exactly one such product equals it.
  std::string for_size(std::int64_t size) const {
    Lines found;
    for (int factors = 1; factors <= 3 && found.empty(); ++factors)
      add_products(size, factors, 0, "", found);
    const auto side = only_match([&](const ScalarParameter& each) {
      return each.whole > 1 && each.whole == size / each.whole && size % each.whole == 0;
    });
    if (found.empty() && side) return *side + " * " + *side;
    return found.size() == 1 ? found[0] : to_short_string(size);
  }

  // Returns the only parameter whose value takes `blocks` blocks of `block` threads to cover.
  std::optional<std::string> covered_by(std::int64_t blocks, std::int64_t block) const {
    return only_match([&](const ScalarParameter& each) {
      return each.whole > 1 && (each.whole - 1) / block + 1 == blocks;
    });
  }

 private:
  struct ScalarParameter {
    std::string declared, name, text;
    std::int64_t whole = 0;  // the value if it is a non-negative integer
  };

  std::optional<std::string> only_match(const auto& test) const {
    if (std::ranges::count_if(all_, test) != 1) return std::nullopt;
    return std::ranges::find_if(all_, test)->name;
  }

  void add_products(std::int64_t rest, int factors, std::size_t from, const std::string& text,
                    Lines& found) const {
    if (factors == 0 && rest == 1) found.push_back(text);
    for (std::size_t k = from; k < all_.size() && factors > 0; ++k) {
      if (all_[k].whole <= 1 || rest % all_[k].whole != 0) continue;
      add_products(rest / all_[k].whole, factors - 1, k + 1,
                   text + (text.empty() ? "" : " * ") + all_[k].name, found);
    }
  }

  std::vector<ScalarParameter> all_;
};

// No parameter may have the name of an identifier in a kernel's name or template arguments.
Names names_avoiding_kernels(const VariantGroup& group) {
  Names names;
  for (const VariantGroup::Member& member : group.members) {
    for (const Token& token : tokenize(member.call->kernel)) names.take(token.text);
  }
  return names;
}

class ExperimentWriter {
 public:
  ExperimentWriter(const VariantGroup& group, const recording::Recording& recording,
                   RecordedData& data)
      : group_(group), recording_(recording), data_(data) {
    for (const Array* buffer : group.buffers)
      buffer_names_.push_back(names_.take(bare_name(buffer->name)));
    for (int k = 0; k < dimensions_of(block_) && !first_.launched->launch.cluster; ++k)
      block_names_.push_back(
          names_.take(dimensions_of(block_) == 1 ? "block" : std::string("block_") + "xyz"[k]));
  }

  WrittenExperiment write(const Program& program) {
    Lines lines = source_lines(program, first_.source->path);
    Lines blocks;
    for (const std::string& name : block_names_)
      blocks.push_back(fmt::format("{}: {}", name, block_[blocks.size()]));
    parameters_.write(lines, blocks);
    Lines rules;
    if (!first_.buffers.empty()) lines.emplace_back("buffers:");
    for (std::size_t k = 0; k < group_.buffers.size(); ++k) {
      const Array& buffer = *group_.buffers[k];
      lines.push_back(fmt::format("  {}: {{type: {}, size: {}{}{}}}", buffer_names_[k],
                                  name_of(*buffer.type), parameters_.for_size(buffer.size()),
                                  init_of(k),
                                  buffer.is_variable ? ", symbol: " + yaml_text(buffer.name) : ""));
      if (group_.scratch.contains(k)) {
        rules.push_back(
            commented("  " + buffer_names_[k] + ": skip", "some variants work in this input"));
      } else if (is_output(buffer)) {
        rules.push_back(fmt::format("  {}: {}", buffer_names_[k], rule_of(k)));
      }
    }
    add_symbols(lines);
    const std::string when = changes_any() ? "" : ", which were there before this launch";
    if (!first_.launched->unrepeatable.empty())
      lines.push_back("# Gap: it is unchecked, since a replay gives another output: " +
                      first_.launched->unrepeatable);
    lines.push_back(rules.empty() ? "# Gap: it has no buffer to write, so nothing checks it; have "
                                    "the kernel store a result in a pointer argument."
                                  : commented("check:", "the program's own outputs" + when));
    lines.insert(lines.end(), rules.begin(), rules.end());
    lines.push_back("launch: " + launch_of(first_.launched->launch, {}));
    lines.push_back("args: " + arguments_of(group_.members.front()));
    add_variants(program, lines);
    return {lines, head_starts_};
  }

 private:
  bool changes_any() const { return std::ranges::any_of(first_.buffers, &Array::changed); }
  bool is_output(const Array& buffer) const {
    return changes_any() ? buffer.changed() : buffer.may_write;
  }

  std::string contents_of(const std::string& contents, std::optional<ElementType> type,
                          const std::string& name) {
    if (const auto expression = type ? data_.expression_for(contents, *type) : std::nullopt)
      return *expression;
    return "{file: " + yaml_text(data_.save(contents, type, name)) + '}';
  }

  // Without `init`, every element must be written, which is the stronger check. A member that
  // started from a cleared buffer may rely on that, and clearing harms no member that overwrites.
  std::string init_of(std::size_t index) {
    const Array& buffer = *group_.buffers[index];
    const auto start = recording_.starts.find(buffer.memory);
    std::string before = start != recording_.starts.end() ? start->second : buffer.memory->before;
    bool is_read = false;
    for (const auto& [call, buffer_indices, agrees, works_in_place] : group_.members) {
      if (!contains(buffer_indices, index)) continue;
      const Array& own =
          call->buffers[std::ranges::find(buffer_indices, index) - buffer_indices.begin()];
      is_read |= own.may_read;
      if (works_in_place && own.changed())
        return ", init: " + contents_of(own.memory->before, buffer.type, buffer_names_[index]);
      if (own.may_read && own.changed() && own.memory->before != before &&
          data_.expression_for(own.memory->before, *own.type) &&
          !data_.expression_for(before, *own.type))
        before = own.memory->before;
    }
    if (!is_read && data_.differ_everywhere(before, buffer.memory->after, *buffer.type)) return "";
    if (!is_read && is_output(buffer) && !buffer.is_variable &&
        first_.launched->unrepeatable.empty())
      head_starts_.push_back(index);
    return ", init: " + contents_of(before, buffer.type, buffer_names_[index]);
  }

  std::string rule_of(std::size_t index) {
    if (!first_.launched->unrepeatable.empty()) return "skip";
    const Array& buffer = *group_.buffers[index];
    const std::string& after = buffer.memory->after;
    if (const auto expression = data_.expression_for(after, *buffer.type))
      return "{equals: " + *expression + '}';
    return fmt::format("{{file: {}{}}}",
                       yaml_text(data_.save(after, buffer.type, buffer_names_[index] + "-after")),
                       data_.has_nan(after, *buffer.type) ? ", nan: ok" : "");
  }

  void add_symbols(Lines& lines) {
    std::set<std::string> written;
    for (const VariantGroup::Member& member : group_.members) {
      for (const Array& symbol : member.call->symbols) {
        if (!written.insert(symbol.name).second) continue;
        if (written.size() == 1) lines.emplace_back("symbols:");
        lines.push_back(
            fmt::format("  {}: {}", yaml_text(symbol.name),
                        contents_of(symbol.memory->before, symbol.type, bare_name(symbol.name))));
      }
    }
  }

  // Keys whose values equal those in `inherited` are left out.
  std::string launch_of(const Launch& launch, const Launch& inherited) const {
    const auto extent = [](const Dim3& size, const auto& write) {
      Lines sizes;
      for (int k = 0; k < dimensions_of(size); ++k) sizes.push_back(write(k));
      return sizes.size() == 1 ? sizes[0] : in_brackets(sizes);
    };
    const auto as_numbers = [&](const Dim3& size) {
      return extent(size, [&](int k) { return std::to_string(size[k]); });
    };
    bool covers = true;
    const std::string threads = extent(launch.grid, [&](int k) {
      const auto name = parameters_.covered_by(launch.grid[k], launch.block[k]);
      covers &= name.has_value() && launch.grid[k] > 1;
      return name.value_or("");
    });
    const std::string grid = extent(launch.grid, [&](int k) {
      return parameters_.for_argument("?", std::to_string(launch.grid[k]));
    });
    Lines parts{covers && !launch.cluster ? "threads: " + threads : "grid: " + grid,
                "block: " + (launch.block == block_ && !block_names_.empty()
                                 ? extent(block_, [&](int k) { return block_names_[k]; })
                                 : as_numbers(launch.block))};
    if (launch.shared_bytes != inherited.shared_bytes)
      parts.push_back(fmt::format("shared: {}", launch.shared_bytes));
    if (launch.cluster != inherited.cluster)
      parts.push_back("cluster: " + as_numbers(launch.cluster.value_or(Dim3{1, 1, 1})));
    if (launch.cooperative != inherited.cooperative)
      parts.push_back(fmt::format("cooperative: {}", launch.cooperative));
    return '{' + join(parts, ", ") + '}';
  }

  std::string text_of_item(const RecordedCall::Item& item,
                           const VariantGroup::Member& member) const {
    if (item.buffer) {
      const std::int64_t offset =
          item.offset_bytes / size_of(*member.call->buffers[*item.buffer].type);
      return buffer_names_[member.buffer_indices[*item.buffer]] +
             (offset > 0 ? fmt::format(" + {}", offset) : "");
    }
    if (item.fields.empty()) return item.text;
    const std::string list =
        in_brackets(collect(item.fields, [&](auto& field) { return text_of_item(field, member); }));
    return item.is_behind_pointer ? "{pointer_to: " + list + '}' : list;
  }

  std::string arguments_of(const VariantGroup::Member& member) const {
    return in_brackets(collect(member.call->arguments, [&](const RecordedCall::Argument& argument) {
      return argument.value.text.empty()
                 ? text_of_item(argument.value, member)
                 : parameters_.for_argument(argument.name, argument.value.text);
    }));
  }

  void add_variants(const Program& program, Lines& lines) const {
    lines.push_back(group_.members.size() > 1
                        ? "variants:"
                        : commented("variants:", "add a rival, to compare the two"));
    Names names;
    std::set<std::string> seen;
    for (const VariantGroup::Member& member : group_.members) {
      const RecordedCall& call = *member.call;
      const Launch& launch = call.launched->launch;
      Lines own{"kernel: " + yaml_text(call.function)};
      if (call.source != first_.source) own.push_back(source_key(program, call.source->path));
      if (launch != first_.launched->launch)
        own.push_back("launch: " + launch_of(launch, first_.launched->launch));
      if (const std::string args = arguments_of(member);
          args != arguments_of(group_.members.front()))
        own.push_back("args: " + args);
      const bool is_again = !seen.insert(call.kernel).second;
      const std::string name = names.take(
          bare_name(call.kernel) + (is_again ? fmt::format("_{}", volume(launch.block)) : ""));
      const std::string line =
          fmt::format("  {}: {}", name,
                      own.size() == 1 ? yaml_text(call.function) : '{' + join(own, ", ") + '}');
      const auto count = recording_.counts.find(call.launched->symbol);
      Lines remarks;
      if (call.function != call.kernel) remarks.push_back(call.kernel);
      if (!member.agrees) remarks.emplace_back("its output differed a little from the first's");
      if (!is_again && count != recording_.counts.end() && count->second > 1)
        remarks.push_back(fmt::format("launched {} times", count->second));
      lines.push_back(remarks.empty() ? line : commented(line, join(remarks, "; ")));
    }
  }

  const VariantGroup& group_;
  const RecordedCall& first_ = group_.first();
  const recording::Recording& recording_;
  RecordedData& data_;
  Names names_ = names_avoiding_kernels(group_);
  Parameters parameters_{first_, names_};
  const Dim3& block_ = first_.launched->launch.block;
  Lines buffer_names_, block_names_;
  std::vector<std::size_t> head_starts_;
};

}  // namespace

WrittenExperiment write_experiment(const VariantGroup& group, const Program& program,
                                   const recording::Recording& recording, RecordedData& data) {
  return ExperimentWriter(group, recording, data).write(program);
}

}  // namespace gpuexp::init
