#include "plan/data_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "support/files.h"
#include "support/text.h"

namespace gpuexp::plan {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t max_header_bytes = 1 << 14;
constexpr auto npos = std::string_view::npos;

// In the order of ElementType. NumPy has no bfloat16, and saves one as two raw bytes.
constexpr std::array<std::string_view, 12> npy_codes{"i1", "i2", "i4", "i8", "u1", "u2",
                                                     "u4", "u8", "f2", "V2", "f4", "f8"};

[[noreturn]] void refuse_header() {
  throw InputError("its .npy header is damaged or cut short; save it again with numpy.save");
}

// The header is a Python dict. Gives what follows the key's colon.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == npos || trim(header.substr(colon + 1)).empty()) refuse_header();
  return trim(header.substr(colon + 1));
}

ElementType read_type(std::string_view descr) {
  const std::string_view text = descr.substr(1, descr.find(descr[0], 1) - 1);
  const std::string_view code = text.empty() ? text : text.substr(1);
  const auto* found = std::ranges::find(npy_codes, code == "b1" ? "u1" : code);
  if (found == npy_codes.end()) {
    throw InputError(
        "its elements are not plain integers or floats; save a.astype(numpy.float32), "
        "or another such type");
  }
  if (text[0] == '>' && code[1] != '1') {
    throw InputError(fmt::format("it is big-endian; save a.astype('<{}')", code));
  }
  return static_cast<ElementType>(found - npy_codes.begin());
}

// With one long dimension at most, Fortran's order is C's.
std::int64_t read_elements(std::string_view shape, bool fortran_order) {
  if (!shape.starts_with('(') || shape.find(')') == npos) refuse_header();
  std::int64_t elements = 1;
  for (std::string_view size : split(shape.substr(1, shape.find(')') - 1), ',')) {
    size = trim(size);
    if (size.empty()) continue;
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(size.begin(), size.end(), value);
    if (error != std::errc() || end != size.end() || value < 0) refuse_header();
    if (fortran_order && elements > 1 && value > 1) {
      throw InputError("it is in Fortran order; save numpy.ascontiguousarray(a)");
    }
    if (value > 0 && elements > INT64_MAX / 8 / value) refuse_header();
    elements *= value;
  }
  return elements;
}

Data inspect_npy(Data data, std::string_view start) {
  const NpyHeader header = parse_npy_header(start);
  data.file.type = header.type;
  data.file.offset_bytes = header.offset_bytes;
  data.size_bytes -= header.offset_bytes;
  if (data.size_bytes == header.elements * size_of(header.type)) return data;
  throw InputError(fmt::format("its header promises {} bytes of data, but it has {}; save it again",
                               header.elements * size_of(header.type), data.size_bytes));
}

}  // namespace

NpyHeader parse_npy_header(std::string_view start) {
  if (!start.starts_with(npy_magic)) {
    throw InputError("it is not a .npy file; save it with numpy.save, or name raw data .bin");
  }
  if (start.size() < 12) refuse_header();
  const auto byte = [&](std::size_t k) -> std::size_t {
    return static_cast<unsigned char>(start[k]);
  };
  if (byte(6) < 1 || byte(6) > 3) {
    throw InputError(fmt::format("it is .npy version {}; save it as version 1, 2 or 3", byte(6)));
  }
  const std::size_t prefix = byte(6) == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t k = prefix; k > 8; --k) length = length << 8 | byte(k - 1);
  if (length > start.size() - prefix) refuse_header();

  const std::string_view header = start.substr(prefix, length);
  const bool fortran_order = value_of(header, "fortran_order").starts_with("True");
  return {read_type(value_of(header, "descr")),
          read_elements(value_of(header, "shape"), fortran_order),
          static_cast<std::int64_t>(prefix + length)};
}

Data inspect(const fs::path& path, const Position& at) {
  try {
    const std::string start = read_file(path, max_header_bytes);
    const std::string extension = to_lower(path.extension().string());
    Data data{{.path = path, .at = at}, static_cast<std::int64_t>(fs::file_size(path))};
    if (extension == ".npy" || start.starts_with(npy_magic)) return inspect_npy(data, start);
    if (extension == ".npz" || extension == ".csv" || extension == ".txt") {
      throw InputError("it is neither .npy nor raw data; save one array with numpy.save");
    }
    return data;
  } catch (const InputError& error) {
    throw InputError(at,
                     fmt::format("cannot use '{}': {}", path.filename().string(), error.what()));
  }
}

void check_fits(const Data& data, const Buffer& buffer) {
  const std::string file = data.file.path.filename();
  const std::string_view type = name_of(buffer.type);
  if (data.file.type && data.file.type != buffer.type) {
    throw InputError(data.file.at,
                     fmt::format("'{0}' holds {1}, but '{2}' is {3}; use `type: {1}`, or "
                                 "convert the array with astype before saving it",
                                 file, name_of(*data.file.type), buffer.name, type));
  }
  const int element_bytes = size_of(buffer.type);
  if (data.size_bytes % element_bytes != 0) {
    throw InputError(data.file.at, fmt::format("'{}' has {} bytes, which is no whole number of {} "
                                               "elements; check the type",
                                               file, data.size_bytes, type));
  }
  if (data.size_bytes == 0) {
    throw InputError(data.file.at,
                     fmt::format("'{}' has no elements; a size must be at least 1", file));
  }
  if (data.size_bytes / element_bytes != buffer.size) {
    throw InputError(
        data.file.at,
        fmt::format("'{}' has {} elements of {}, but '{}' has {}; change "
                    "the size or the file",
                    file, data.size_bytes / element_bytes, type, buffer.name, buffer.size));
  }
}

}  // namespace gpuexp::plan
