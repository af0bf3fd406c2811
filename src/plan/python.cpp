// Finds the buffers, parameters and modules that a Python expression names.
#include <algorithm>
#include <set>

#include "plan/calls.h"
#include "support/text.h"

namespace gpuexp::plan {
namespace {

// Returns every name that the expression may look up. Words in strings are included too.
std::set<std::string, std::less<>> names_in(std::string_view text) {
  std::set<std::string, std::less<>> names;
  for (auto start = text.begin(); start != text.end();) {
    const auto end = std::find_if_not(start, text.end(), expr::is_identifier_character);
    const std::string_view rest(end, text.end());
    const bool is_attribute = start != text.begin() && start[-1] == '.';
    const bool is_keyword_argument = rest.starts_with('=') && !rest.starts_with("==");
    if (end != start && !is_digit(*start) && !is_attribute && !is_keyword_argument)
      names.emplace(start, end);
    start = end == start ? end + 1 : end;
  }
  return names;
}

// Returns the Python text without its strings and comments.
std::string code_in(std::string_view text) {
  std::string code;
  char terminator = 0;
  for (const char c : text) {
    if (terminator == 0 && (c == '\'' || c == '"' || c == '#')) {
      terminator = c == '#' ? '\n' : c;
    } else if (terminator == 0 || c == terminator) {
      code += c;
      terminator = 0;
    }
  }
  return code;
}

}  // namespace

void resolve_python(const config::Step& step, const Context& context,
                    const std::vector<Buffer>& buffers, Call& call) {
  const auto tensor_of = [&](const std::string& name) {
    const std::size_t own =
        context.buffers[std::ranges::find(buffers, name, &Buffer::name) - buffers.begin()];
    return Tensor{name, own, buffers[own].type, buffers[own].shape};
  };
  call.function = step.python.text;
  Python& python =
      call.python.emplace(Python{.draws_weights = step.draws_weights, .at = step.python.at});
  for (const config::Text& name : step.returns) python.returns.push_back(tensor_of(name.text));
  const auto named = names_in(code_in(call.function));
  for (const config::Settings* layer : context.layers) {
    for (const auto& [name, maker] : layer->modules) {
      if (named.contains(name)) python.modules[name] = maker.text;
    }
  }
  std::string text = call.function;
  for (const auto& [name, maker] : python.modules) text += '\n' + maker;
  bool needs_source = contains(text, "torch.ops.");
  const auto names_in_code = names_in(code_in(text));
  for (const std::string& name : names_in(text)) {
    if (contains(buffers, name, &Buffer::name)) {
      python.buffers.push_back(tensor_of(name));
    } else if (const Value* value = expr::look_up(context.scope, name)) {
      python.params.emplace_back(name, *value);
    } else if (names_in_code.contains(name) && !python.modules.contains(name)) {
      needs_source |= name != "torch" && name != "None" && name != "True" && name != "False";
    }
  }
  // An unneeded source is dropped, so that a PyTorch operation runs even if an extension is broken.
  if (!needs_source && !is_python_file(call.source.file)) call.source = {};
}

}  // namespace gpuexp::plan
