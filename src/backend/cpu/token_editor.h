#pragma once

#include <map>

#include "support/cpp_tokens.h"

namespace gpuexp::backend::cpu {

// Edits the user's own code in the preprocessor's output. System headers and the wrapper pass
// through unread, and every token stays on its line. Ranges are [begin, end).
class TokenEditor {
 public:
  explicit TokenEditor(std::string_view preprocessed);  // The text must outlive the editor.

  // Reading always gives the original tokens. An index out of range gives "".
  std::size_t size() const { return tokens_.size(); }
  std::string_view operator[](std::size_t i) const;
  Tokens range(std::size_t begin, std::size_t end) const;
  bool is_name(std::size_t i) const { return is_identifier((*this)[i]); }

  // Returns the bracket that closes the bracket at `i`, or `i` itself if there is none.
  std::size_t closing(std::size_t i) const;

  // Returns the index after the `<...>` that opens at `i`, or `i` if the token there is not `<`.
  std::size_t after_angles(std::size_t i, std::size_t end) const;

  // Returns the first `text` that is not nested in brackets, or `end`.
  std::size_t find(std::string_view text, std::size_t begin, std::size_t end) const;

  void replace(std::size_t i, std::string text) { edits_[i] = std::move(text); }
  void append(std::size_t i, std::string_view text) {
    edits_.try_emplace(i, (*this)[i]).first->second += text;
  }
  void erase(std::size_t begin, std::size_t end);
  std::string edited_text() const;

 private:
  std::string_view text_;
  std::vector<Token> tokens_;
  std::map<std::size_t, std::string> edits_;  // the new text of each edited token, by index
};

}  // namespace gpuexp::backend::cpu
