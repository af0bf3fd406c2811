#include "core_types/element_type.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace gpuexp {
namespace {

struct Spellings {
  std::string_view name;
  std::string_view cuda_name;
  std::array<std::string_view, 8> others;
};

// The entries are in the order of ElementType.
constexpr std::array<Spellings, 14> spellings{{
    {"int8", "signed char", {"int8_t", "i8"}},
    {"int16", "short", {"int16_t", "short int", "i16"}},
    {"int32", "int", {"int32_t", "signed", "signed int", "i32"}},
    {"int64",
     "long long",
     {"int64_t", "long", "long int", "long long int", "ptrdiff_t", "i64", "longlong"}},
    {"uint8", "unsigned char", {"uint8_t", "uchar", "byte", "bool", "u8"}},
    {"uint16", "unsigned short", {"uint16_t", "ushort", "u16"}},
    {"uint32", "unsigned int", {"uint32_t", "unsigned", "uint", "u32"}},
    {"uint64",
     "unsigned long long",
     {"uint64_t", "unsigned long", "unsigned long int", "unsigned long long int", "size_t", "u64",
      "ulong", "ulonglong"}},
    {"fp8_e4m3", "__nv_fp8_e4m3", {"f8_e4m3", "float8_e4m3", "float8_e4m3fn"}},
    {"fp8_e5m2", "__nv_fp8_e5m2", {"f8_e5m2", "float8_e5m2"}},
    {"half", "__half", {"float16", "fp16", "f16"}},
    {"bfloat16", "__nv_bfloat16", {"nv_bfloat16", "bf16"}},
    {"float", "float", {"float32", "fp32", "f32"}},
    {"double", "double", {"float64", "fp64", "f64"}},
}};

}  // namespace

std::string_view name_of(ElementType type) { return spellings[static_cast<int>(type)].name; }

double default_rtol(ElementType type) {
  if (!is_floating(type)) return 0;
  if (size_of(type) == 1) return epsilon_of(type);  // one unit in the last place
  return type == ElementType::float64 ? 1e-10 : type == ElementType::float32 ? 1e-4 : 1e-2;
}

std::string_view cuda_name_of(ElementType type) {
  return spellings[static_cast<int>(type)].cuda_name;
}

std::vector<std::string> element_type_names() {
  return collect(spellings, [](const Spellings& s) { return std::string(s.name); });
}

std::optional<ElementType> parse_element_type(std::string_view text) {
  const std::string word = to_lower(trim(text.starts_with("std::") ? text.substr(5) : text));
  if (word == "char") return std::is_signed_v<char> ? ElementType::int8 : ElementType::uint8;
  const auto* found = std::ranges::find_if(spellings, [&](const Spellings& s) {
    return s.name == word || s.cuda_name == word || contains(s.others, word);
  });
  if (word.empty() || found == spellings.end()) return std::nullopt;
  return static_cast<ElementType>(found - spellings.begin());
}

std::optional<VectorType> parse_vector_type(std::string_view text) {
  if (text.empty() || text.back() < '1' || text.back() > '4' || parse_element_type(text)) return {};
  const std::string_view stem = text.substr(0, text.size() - 1);
  // The elements of `char4` are signed, even where `char` is not.
  const auto element = parse_element_type(stem == "char" ? "int8" : stem);
  if (!element) return {};
  return VectorType{*element, text.back() - '0'};
}

std::string vector_name_of(ElementType element, std::size_t lanes) {
  constexpr std::array stems{"char",   "short",    "int",   "long",      "uchar",
                             "ushort", "uint",     "ulong", "fp8_e4m3x", "fp8_e5m2x",
                             "half",   "bfloat16", "float", "double"};
  return stems.at(static_cast<int>(element)) + std::to_string(lanes);
}

}  // namespace gpuexp
