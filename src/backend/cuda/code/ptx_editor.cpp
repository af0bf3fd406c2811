#include "backend/cuda/code/ptx_editor.h"

#include <fmt/core.h>

#include "runtime/gpuexp/inspection.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {

std::string_view variable_declared_by(const Statement& directive) {
  const std::string_view text = directive.text;
  const auto has = [&](std::string_view word) { return contains(text, word); };
  if (directive.kind != Statement::Kind::directive || !text.ends_with(';') || has(".func") ||
      has(".entry") || !(has(".shared") || has(".global") || has(".const")))
    return {};
  const auto words = words_in(text.substr(0, text.find_first_of("[=<")));
  return words.empty() ? std::string_view() : words.back();
}

PtxEditor::PtxEditor(std::string_view ptx, const FindFile& find_file)
    : ptx_(ptx), statements_(read_statements(ptx)) {
  for (const Statement& statement : statements_) {
    const auto quoted = split(statement.word == ".file" ? statement.text : "", '"');
    if (quoted.size() > 2) files_[words_in(quoted[0]).back()] = find_file(quoted[1]);
  }
  std::map<std::tuple<std::string, int, std::string_view>, int> opcodes_seen;
  bool in_users_function = false;
  for (const Statement& statement : statements_) {
    if (statement.word == ".loc") follow(statement);
    variables_.insert(variable_declared_by(statement));
    if (statement.depth == 0 && statement.kind == Statement::Kind::directive)
      in_users_function =
          !contains(statement.text, "gpuexp_probe_") && statement.word != ".section";
    if (statement.depth == 0 || !in_users_function) continue;
    Place& place = places_[&statement];
    if (current_line_.file != nullptr) place = {current_line_.file->path, current_line_.line};
    if (statement.kind != Statement::Kind::instruction) continue;
    place.name = fmt::format("{} {}", statement.word,
                             opcodes_seen[{place.path, place.line, statement.word}]++);
  }
}

// `loc` is like ".loc 4 107 3, function_name $L__info_string2, inlined_at 7 6 30".
void PtxEditor::follow(const Statement& loc) {
  const auto words = words_in(loc.text);
  if (words.size() < 4 || !files_.contains(words[1])) return;
  SourceLine source{&files_[words[1]], parse_count(words[2]).value_or(0)};
  if (!source.file->is_users && contains(loc.text, "inlined_at")) {
    const auto caller = lines_seen_.find({words.end()[-3], words.end()[-2], words.end()[-1]});
    if (caller != lines_seen_.end()) source = caller->second;
  }
  lines_seen_[{words[1], words[2], words[3]}] = source;
  if (source.line > 0) current_line_ = source;
}

std::string PtxEditor::load_base(std::string_view into, const MemoryAccess& access) const {
  const bool is_register = !variables_.contains(access.base) && !is_digit(access.base[0]);
  const bool is_32_bit = is_register && ((access.flags & inspection::in_shared) != 0 ||
                                         access.kind == Site::Kind::constant);
  return fmt::format("{} {}, {}; ", is_32_bit ? "cvt.u64.u32" : "mov.u64", into, access.base);
}

void PtxEditor::replace(const Statement& statement, std::string_view with) {
  const std::size_t at = statement.text.data() - ptx_.data();
  if (at < copied_) return;
  text_.append(ptx_.substr(copied_, at - copied_)).append(with);
  copied_ = at + statement.text.size();
}

}  // namespace gpuexp::backend::cuda
