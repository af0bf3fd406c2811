#include "report/formats.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core_types/to_string.h"
#include "report/records.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

// Writes fields, each with a separator after it.
class CsvWriter {
 public:
  explicit CsvWriter(CsvStyle style) : semicolons_(style == CsvStyle::semicolon) {}

  void text(std::string_view raw) {
    std::string field = printable(raw);
    // A spreadsheet would run these as formulas.
    const std::size_t start = field.find_first_not_of(" \n");
    if (start != std::string::npos && field.find_first_of("=+-@", start) == start) {
      field.insert(field.begin(), '\'');
    }
    const bool quote = field.find_first_of(",;\"\n") != std::string::npos;
    put(quote ? '"' + replace_all(std::move(field), "\"", "\"\"") + '"' : field);
  }

  // Writes the shortest digits that round-trip, with no exponent.
  void exact(double value) {
    if (!std::isfinite(value)) return put("");
    std::array<char, 400> digits;
    char* end = std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr;
    if (semicolons_) std::replace(digits.data(), end, '.', ',');
    put({digits.data(), end});
  }

  void value(const std::optional<Value>& value) {
    if (!value) return put("");
    if (const auto* word = std::get_if<std::string>(&*value)) return text(*word);
    if (const auto* real = std::get_if<double>(&*value)) return exact(*real);
    put(to_string(*value));
  }

  void end_row() { text_.replace(text_.size() - 1, 1, "\r\n"); }
  std::string finish() && { return std::move(text_); }

  void put(std::string_view field) {
    text_ += field;
    text_ += semicolons_ ? ';' : ',';
  }

 private:
  bool semicolons_;
  std::string text_;
};

// A remedy's name, such as "--restrict", is gpuexp's own text, which programs compare. It has no
// bracket or bar, so no spreadsheet can make a call of it.
bool is_nvcc_option(std::string_view text) {
  return text.starts_with('-') &&
         std::ranges::all_of(text, [](char c) { return is_alphanumeric(c) || contains("-_=", c); });
}

}  // namespace

std::string csv(const results::Results& results, CsvStyle style) {
  const std::vector<Column> columns = columns_of_records(results);
  CsvWriter writer(style);
  for (const Column& column : columns) writer.text(column.key);
  writer.end_row();
  for_each_record(results, [&](const JudgedRow& row, const Notes&) {
    for (const Column& column : columns) {
      column.key == "what_if" && is_nvcc_option(row.what_if) ? writer.put(row.what_if)
                                                             : writer.value(column.value(row));
    }
    writer.end_row();
  });
  return std::move(writer).finish();
}

}  // namespace gpuexp::report
