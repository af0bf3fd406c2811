#include "backend/cpu/token_editor.h"

#include <algorithm>
#include <iterator>

#include "backend/toolchain.h"
#include "support/text.h"

namespace gpuexp::backend::cpu {
namespace {

// A line marker reads `# 12 "file" 1 3`, where the flag 3 means a system header.
bool enters_users_file(std::string_view marker) {
  const std::size_t open = marker.find('"');
  const std::size_t close = marker.rfind('"');
  return marker.find('3', close) == std::string_view::npos &&
         marker.substr(open + 1, close - open - 1) != wrapper_file;
}

}  // namespace

TokenEditor::TokenEditor(std::string_view preprocessed) : text_(preprocessed) {
  bool in_users_file = false;
  for (std::size_t offset = 0; offset < text_.size();) {
    const std::string_view line = text_.substr(offset, text_.find('\n', offset) - offset);
    if (line.starts_with("# ")) in_users_file = enters_users_file(line);
    if (in_users_file && !trim(line).starts_with('#')) {
      std::ranges::move(tokenize_line(text_, offset), std::back_inserter(tokens_));
    } else {
      offset += line.size() + 1;
    }
  }
}

std::string_view TokenEditor::operator[](std::size_t i) const {
  return i < size() ? tokens_[i].text : std::string_view();
}

Tokens TokenEditor::range(std::size_t begin, std::size_t end) const {
  return Tokens(tokens_).first(std::min(end, size())).subspan(std::min({begin, end, size()}));
}

std::size_t TokenEditor::closing(std::size_t i) const {
  const std::size_t found = closing_bracket(tokens_, i);
  return found < size() ? found : i;
}

std::size_t TokenEditor::after_angles(std::size_t i, std::size_t end) const {
  if ((*this)[i] != "<" || i >= end) return i;
  return std::min(i + TokenList(range(i + 1, end)).end + 2, end);
}

std::size_t TokenEditor::find(std::string_view text, std::size_t begin, std::size_t end) const {
  while (begin < end && (*this)[begin] != text) begin = closing(begin) + 1;
  return std::min(begin, end);
}

void TokenEditor::erase(std::size_t begin, std::size_t end) {
  for (; begin < end; ++begin)
    replace(begin, std::string(std::ranges::count((*this)[begin], '\n'), '\n'));
}

std::string TokenEditor::edited_text() const {
  std::string result;
  std::size_t copied = 0;
  for (const auto& [i, edited] : edits_) {
    if (i >= size()) break;
    result.append(text_.substr(copied, tokens_[i].offset - copied)).append(edited);
    copied = tokens_[i].offset + tokens_[i].text.size();
  }
  return result.append(text_.substr(copied));
}

}  // namespace gpuexp::backend::cpu
