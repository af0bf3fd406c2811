#include "config/clean_document.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/utf.hpp>

#include "config/yaml_mistakes.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

Position position_at(const std::shared_ptr<const Document>& document, std::size_t offset) {
  const std::string_view before = std::string_view(document->text).substr(0, offset);
  return {document, static_cast<int>(std::ranges::count(before, '\n')) + 1,
          static_cast<int>(offset - (before.rfind('\n') + 1)) + 1};
}

void check_indentation(const std::shared_ptr<const Document>& document) {
  int number = 0;
  for (const std::string_view line : split(document->text, '\n')) {
    ++number;
    const std::size_t start = line.find_first_not_of(" \t");
    const std::size_t tab = line.find('\t');
    if (start != std::string_view::npos && tab < start && line[start] != '#') {
      throw InputError({document, number, static_cast<int>(tab) + 1},
                       "YAML does not allow a tab as indentation; use spaces");
    }
  }
}

// yaml-cpp buffers every open bracket, at 200 bytes each, before it reports any. The limit is
// generous because this count includes brackets in quotes and comments.
void check_open_brackets(const std::shared_ptr<const Document>& document) {
  constexpr int max_open = 10'000;
  int open = 0;
  for (std::size_t k = 0; k < document->text.size(); ++k) {
    const char c = document->text[k];
    if (c == ']' || c == '}') open = std::max(open - 1, 0);
    if ((c == '[' || c == '{') && ++open > max_open) refuse_nesting(position_at(document, k));
  }
}

}  // namespace

std::size_t first_unreadable(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* next = text.begin(); next != text.end();) {
    const std::size_t offset = next - text.begin();
    const utf::code_point c = utf::utf_traits<char>::decode(next, text.end());
    if (c == utf::illegal || c == utf::incomplete || (c < ' ' && c != '\n' && c != '\t')) {
      return offset;
    }
  }
  return std::string_view::npos;
}

std::shared_ptr<const Document> clean_document(std::string text, std::string name) {
  const char* if_binary =
      text.find('\0') == std::string_view::npos ||
              text.starts_with("\xFF\xFE")  // UTF-16 has zero bytes too
          ? ""
          : "\nIf this is a program or a data file, pass the experiment's YAML file instead";
  if (text.size() > max_file_bytes) {
    throw InputError(
        name +
        ":1:1: the file is over the limit of 1 MiB; keep a buffer's data in a file, as in `init: "
        "{file: x.npy}`, and write a long sweep as a range, like {from: 1, to: 100, step: 1}" +
        if_binary);
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  const auto document = std::make_shared<Document>(Document{std::move(name), std::move(text)});
  if (const std::size_t bad = first_unreadable(document->text); bad != std::string_view::npos) {
    const unsigned char byte = document->text[bad];
    const bool is_stray = byte < ' ' && !contains(document->text, '\0');
    document->text.resize(bad);  // keeps the bad byte out of the message's excerpt
    if (is_stray) {
      throw InputError(position_at(document, bad),
                       "there is an invisible control character here (0x{:02X}); remove it, or "
                       "type the line again",
                       byte);
    }
    throw InputError(
        position_at(document, bad),
        "the file is not UTF-8 text: it has the byte 0x{:02X} here; save it as UTF-8{}", byte,
        if_binary);
  }
  check_indentation(document);
  check_open_brackets(document);
  return document;
}

}  // namespace gpuexp::config
