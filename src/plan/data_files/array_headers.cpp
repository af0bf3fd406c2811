#include "plan/data_files/array_headers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>

#include "support/text.h"

namespace gpuexp::plan {
namespace {

constexpr auto npos = std::string_view::npos;

// The codes are in the order of ElementType. NumPy has no bfloat16, and saves it as two raw bytes.
constexpr std::array<std::string_view, 14> npy_codes{"i1", "i2", "i4", "i8", "u1", "u2", "u4",
                                                     "u8", "?",  "?",  "f2", "V2", "f4", "f8"};

std::size_t little_endian(std::string_view bytes) {
  std::size_t value = 0;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);  // Every host is little-endian.
  return value;
}

// Returns nullopt if no array can have the shape.
std::optional<std::int64_t> bytes_in(const Shape& shape, ElementType type) {
  std::int64_t bytes = size_of(type);
  for (const std::int64_t extent : shape) {
    if (extent < 0 || (extent > 0 && bytes > INT64_MAX / 2 / extent)) return std::nullopt;
    bytes *= extent;
  }
  return bytes;
}

[[noreturn]] void refuse_npy() {
  throw InputError("its .npy header is damaged or cut short; save it again with numpy.save");
}

[[noreturn]] void refuse_safetensors() {
  throw InputError("its safetensors header is damaged or cut short; save or download it again");
}

// The header is a Python dict. This returns the text after the key's colon.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == npos || trim(header.substr(colon + 1)).empty()) refuse_npy();
  return trim(header.substr(colon + 1));
}

// Returns nullopt for fp8, since NumPy's files do not tell one kind of it from another.
std::optional<ElementType> read_type(std::string_view code, bool has_fields) {
  if (code == "V1" || code == "f1") return std::nullopt;
  if (code == "c8" || code == "c16")
    return code == "c8" ? ElementType::float32 : ElementType::float64;
  const auto* found = std::ranges::find(npy_codes, code == "b1" ? "u1" : code);
  if (found == npy_codes.end() || code.size() != 2) {
    throw InputError(fmt::format(
        "its elements are not plain integers or floats{}",
        has_fields ? ", but structs; save their bytes, a.view(numpy.uint8), or one field, a['NAME']"
        : code == "O" ? ", but Python objects, as when a dict or rows of unequal length are saved; "
                        "save one array of numbers alone"
                      : "; save a.astype(numpy.float32), or another such type"));
  }
  return static_cast<ElementType>(found - npy_codes.begin());
}

Shape read_shape(std::string_view tuple) {
  if (!tuple.starts_with('(') || !contains(tuple, ')')) refuse_npy();
  Shape shape;
  for (std::string_view size : split(tuple.substr(1, tuple.find(')') - 1), ',')) {
    size = trim(size);
    if (size.empty()) continue;
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(size.begin(), size.end(), value);
    if (error != std::errc() || end != size.end()) refuse_npy();
    shape.push_back(value);
  }
  return shape;
}

const nlohmann::json& choose_tensor(const nlohmann::json& tensors, const std::string& name) {
  if (name.empty() && tensors.size() == 1) return tensors.front();
  if (tensors.contains(name)) return tensors[name];
  if (tensors.empty()) throw InputError("it has no tensors; save it again with one");
  std::vector<std::string> names;
  for (const auto& entry : tensors.items()) names.push_back(printable(entry.key()).substr(0, 200));
  if (name.empty()) {
    if (names.size() > 10) {
      names.resize(10);
      names.emplace_back("...");
    }
    throw InputError(
        fmt::format("it has {} tensors; name one beside `file`, as in `tensor: {}`\nThey are: {}",
                    tensors.size(), names.front(), join(names, ", ")));
  }
  throw InputError(fmt::format("it has no tensor '{}'{}", name, suggest(name, names)));
}

}  // namespace

bool is_npy(std::string_view start) { return start.starts_with("\x93NUMPY"); }

ArrayLayout parse_npy_header(std::string_view start) {
  if (start.empty()) throw InputError("it is empty; save it again with numpy.save");
  if (!is_npy(start))
    throw InputError(
        "it is not a .npy file; save it with numpy.save, or if it holds raw elements, rename it to "
        "end in .bin");
  if (start.size() < 12) refuse_npy();
  const std::size_t version = little_endian(start.substr(6, 1));
  if (version < 1 || version > 3)
    throw InputError(fmt::format(
        "it is .npy version {}; save it again with numpy.save, as version 1, 2 or 3", version));
  const std::size_t prefix = version == 1 ? 10 : 12;
  const std::size_t length = little_endian(start.substr(8, prefix - 8));
  if (length > start.size() - prefix) refuse_npy();

  const std::string_view header = start.substr(prefix, length);
  const std::string_view descr = value_of(header, "descr");
  const std::string_view order_and_code = descr.substr(1, descr.find(descr[0], 1) - 1);
  const std::string_view code = order_and_code.substr(order_and_code.empty() ? 0 : 1);
  const auto type = read_type(code, descr.starts_with('['));
  Shape shape = read_shape(value_of(header, "shape"));
  const bool is_fortran = value_of(header, "fortran_order").starts_with("True");
  if (code.starts_with('c')) {  // A complex number is a pair, along one more axis.
    if (is_fortran)
      throw InputError("it is complex and in Fortran order; save numpy.ascontiguousarray(a)");
    shape.push_back(2);
  }
  const auto size_bytes = bytes_in(shape, type.value_or(ElementType::uint8));
  if (!size_bytes) refuse_npy();
  return {static_cast<std::int64_t>(prefix + length),
          *size_bytes,
          type,
          shape,
          is_fortran,
          order_and_code.starts_with('>')};
}

// The format has no signature, and raw integers may well start with a length and a brace.
bool is_safetensors(std::string_view start) {
  return start.size() > 8 && start[8] == '{' &&
         (contains(start, "\"data_offsets\"") || contains(start, "\"__metadata__\"")) &&
         start[7] == '\0';
}

std::size_t safetensors_header_bytes(std::string_view start) {
  const std::size_t length = little_endian(start.substr(0, 8));
  if (length <= max_header_bytes - 8) return 8 + length;
  throw InputError("its header is over the limit of 16 MiB; save the tensor in a file of its own");
}

ArrayLayout parse_safetensors_header(std::string_view start, const std::string& tensor) try {
  const std::size_t end = safetensors_header_bytes(start);
  if (end > start.size()) refuse_safetensors();
  nlohmann::json tensors = nlohmann::json::parse(start.substr(8, end - 8));
  tensors.erase("__metadata__");
  const nlohmann::json& chosen = choose_tensor(tensors, tensor);
  const auto dtype = chosen.at("dtype").get<std::string>();
  const bool is_complex = dtype == "C64";
  const auto type = is_complex ? ElementType::float32 : parse_element_type(dtype);
  if (!type) {
    throw InputError(fmt::format(
        "its elements are {}, which no buffer can hold; save its bytes, t.view(torch.uint8), for a "
        "kernel that decodes them, or else its values as floats",
        printable(dtype)));
  }
  const auto whole_numbers = [&](const char* key) {
    const nlohmann::json& list = chosen.at(key);
    const auto is_whole = [](const nlohmann::json& item) { return item.is_number_unsigned(); };
    if (!std::all_of(list.begin(), list.end(), is_whole)) refuse_safetensors();
    return list.get<Shape>();
  };
  Shape shape = whole_numbers("shape");
  if (is_complex) shape.push_back(2);
  const Shape span = whole_numbers("data_offsets");
  if (span.size() != 2 || span[0] < 0 || span[0] > span[1] || span[1] > INT64_MAX / 2 ||
      bytes_in(shape, *type) != span[1] - span[0]) {
    refuse_safetensors();
  }
  return {static_cast<std::int64_t>(end) + span[0], span[1] - span[0], type, shape};
} catch (const nlohmann::json::exception&) {
  refuse_safetensors();
}

}  // namespace gpuexp::plan
