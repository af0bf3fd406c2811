#include "config/python.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace gpuexp::config {

Step read_python(const Fields& fields, const Reader& reader) {
  const Node& expression = fields.require("python");
  Step step{
      .kind = Step::Kind::python,
      .python = text_of(expression, "a Python expression in quotes, as in \"torch.relu(x)\"")};
  step.function.at = expression.at;
  step.python.text = trim(expression.text);  // line breaks stay, since they end Python comments
  for (const Node* item : items_of(fields.find("returns"))) {
    const Text name = text_of(*item, "a buffer's name");
    if (std::ranges::count(reader.names.buffers, name.text) == 0) {
      throw InputError(name.at, fmt::format("unknown buffer '{}' in `returns`{}", name.text,
                                            suggest(name.text, reader.names.buffers)));
    }
    if (std::ranges::count(step.returns, name.text, &Text::text) > 0)
      throw InputError(name.at, fmt::format("'{}' is given twice; remove one", name.text));
    step.returns.push_back(name);
  }
  return step;
}

void refuse_returns(const Fields& fields) {
  if (const Entry* returns = fields.entry("returns"))
    throw InputError(returns->key->at,
                     "`returns` is for the value of `python`; put it beside that");
}

}  // namespace gpuexp::config
