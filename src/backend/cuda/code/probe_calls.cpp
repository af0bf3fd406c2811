#include "backend/cuda/code/probe_calls.h"

#include <fmt/core.h>

#include "support/text.h"

namespace gpuexp::backend::cuda {

ProbeCalls::ProbeCalls(std::span<const Statement> module) {
  constexpr std::string_view prefix = "gpuexp_probe_";
  for (const Statement& statement : module) {
    if (statement.kind != Statement::Kind::directive || !contains(statement.text, ".func"))
      continue;
    for (const std::string_view word : words_in(statement.text)) {
      if (!word.starts_with(prefix)) continue;
      const std::string_view name = word.substr(prefix.size());
      if (symbols_.emplace(name.substr(0, name.find('_')), word).second)
        prototypes_ +=
            fmt::format("\n{}{}", statement.text, statement.text.ends_with(';') ? "" : ";");
      break;
    }
  }
}

std::string ProbeCalls::call(std::string_view probe, std::string_view guard,
                             const std::vector<Argument>& arguments,
                             std::string_view result) const {
  std::string declarations = result.empty() ? "" : " .param .b32 gpuexp_result;";
  std::string stores;
  std::vector<std::string> names;
  for (const auto& [value, bits] : arguments) {
    const std::string& name = names.emplace_back(fmt::format("gpuexp_{}", names.size()));
    declarations += fmt::format(" .param .b{} {};", bits, name);
    stores += fmt::format(" st.param.b{} [{}], {};", bits, name, value);
  }
  return fmt::format(
      "{{{}{} {} call {}{}, ({});{} }}\n", declarations, stores, guard,
      result.empty() ? "" : "(gpuexp_result), ", symbols_.at(probe), join(names, ", "),
      result.empty() ? "" : fmt::format(" ld.param.b32 {}, [gpuexp_result];", result));
}

}  // namespace gpuexp::backend::cuda
