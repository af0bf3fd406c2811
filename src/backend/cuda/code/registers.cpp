#include "backend/cuda/code/registers.h"

#include <fmt/core.h>

#include "backend/cuda/code/opcodes.h"

namespace gpuexp::backend::cuda {

void Registers::follow(const Statement& statement) {
  if (statement.kind == Statement::Kind::directive) return;
  if (statement.kind != Statement::Kind::instruction) return derived_.clear();
  const Instruction op(statement);
  if (op.is({"bra", "brx", "ret", "exit"})) return derived_.clear();
  if (op.operands.empty() || op.operands[0].starts_with('[')) return;
  for (const std::string_view name : words_in(op.operands[0])) {
    written_at_[name] = ++writes_;
    derived_.erase(name);
  }
}

std::string_view Registers::newest_of(std::span<const std::string_view> operands) const {
  std::string_view newest = operands.back();
  int latest = 0;
  for (const std::string_view operand : operands) {
    const auto write = written_at_.find(operand);
    if (write == written_at_.end() || write->second < latest) continue;
    newest = operand;
    latest = write->second;
  }
  return newest;
}

Registers::Derived Registers::derive(std::string_view base, const std::string& code) {
  const auto [entry, is_new] = derived_[base].try_emplace(code);
  if (is_new) entry->second = fmt::format("%whatif_value{}", added_++);
  return {entry->second, is_new};
}

}  // namespace gpuexp::backend::cuda
