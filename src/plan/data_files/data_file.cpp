#include "plan/data_files/data_file.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include "plan/data_files/array_headers.h"
#include "plan/data_files/other_formats.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::plan {
namespace {

constexpr std::size_t start_bytes = 1 << 14;

void check_length(const ArrayLayout& layout, std::int64_t file_bytes, bool may_have_more) {
  const std::int64_t there = std::max<std::int64_t>(file_bytes - layout.offset_bytes, 0);
  if (there == layout.size_bytes || (may_have_more && there > layout.size_bytes)) return;
  throw InputError(fmt::format(
      "its header promises {} bytes of data, but it has {}; {}", layout.size_bytes, there,
      there < layout.size_bytes ? "save it again"
                                : "save each array in a file of its own, without appending"));
}

// The contents decide the format, since names mislead: PyTorch's archives are often .bin.
ArrayLayout layout_of(const fs::path& path, const std::string& tensor, bool as_bytes) {
  const std::string start = read_file(path, start_bytes);
  const std::string extension = to_lower(path.extension().string());
  const auto file_bytes = static_cast<std::int64_t>(fs::file_size(path));
  if (is_safetensors(start) || (extension == ".safetensors" && start.find("{\"") == 8)) {
    const ArrayLayout layout =
        parse_safetensors_header(read_file(path, safetensors_header_bytes(start)), tensor);
    check_length(layout, file_bytes, true);
    return layout;
  }
  if (!is_npy(start)) refuse_other_formats(start, extension, as_bytes);
  if (!tensor.empty()) throw InputError("it is not a safetensors file; leave `tensor` out");
  if (!is_npy(start) && extension != ".npy" && extension != ".npz") return {0, file_bytes};
  const ArrayLayout layout = parse_npy_header(start);
  check_length(layout, file_bytes, false);
  return layout;
}

}  // namespace

DataFile inspect(const fs::path& path, const std::string& tensor, std::optional<ElementType> wanted,
                 const Position& at) {
  try {
    return {path, layout_of(path, tensor, wanted && size_of(*wanted) == 1), at};
  } catch (const InputError& error) {
    throw InputError(at, "cannot use '{}': {}", path.filename().string(), error.what());
  }
}

void check_fits(const DataFile& file, const std::string& name, ElementType type,
                std::int64_t size) {
  const auto refuse = [&](const std::string& why) {
    throw InputError(file.at, "'{}' {}", file.path.filename().string(), why);
  };
  const ElementType held = file.layout.type.value_or(type);
  if (!file.layout.type && !file.layout.shape.empty() && size_of(type) != 1)
    refuse(
        "holds fp8 numbers, without saying of which kind; save them as floats, with "
        "a.astype('f4'), or for a kernel that takes fp8, give `type: fp8_e4m3` or `fp8_e5m2`");
  // The types that NumPy lacks are often saved as integers of their width.
  if (!is_floating(held) && is_floating(type) && size_of(held) == size_of(type) &&
      size_of(type) < 4) {
    refuse(fmt::format(
        "holds {}, which could be the values of the {} '{}' or its bits; save values as floats, "
        "with t.float().numpy() or a.astype('f4'), or bits as a raw file, with a.tofile('a.bin')",
        name_of(held), name_of(type), name));
  }
  const std::int64_t size_bytes = file.layout.size_bytes;
  if (size_bytes % size_of(held) != 0) {
    refuse(
        fmt::format("has {} bytes, which is no whole number of {} elements; give '{}' the `type` "
                    "that the file was written in, or write it again",
                    size_bytes, name_of(held), name));
  }
  if (size_bytes == 0)
    refuse(fmt::format("has no elements; write the file again, with the data for '{}'", name));
  if (size_bytes / size_of(held) == size) return;
  const Shape& shape = file.layout.shape;
  const std::string mismatch = fmt::format(
      "has {} elements of {}{}, but '{}' has {}", size_bytes / size_of(held), name_of(held),
      shape.size() > 1 ? fmt::format(" in the shape [{}]", fmt::join(shape, ", ")) : "", name,
      size);
  for (const int width : {1, 2, 4, 8}) {
    if (file.layout.type || size_bytes % width != 0 || size_bytes / width != size) continue;
    refuse(fmt::format(
        "{}; a raw file is read as the buffer's `type`, so if it holds {}-byte numbers{}, save "
        "them with numpy.save, which records their type; otherwise make the two sizes agree",
        mismatch, width, width == 8 ? " (NumPy's default)" : ""));
  }
  refuse(fmt::format(
      "{}; a file fixes its buffer's size, so make the two agree{}, or to try another size, give "
      "`init` an expression such as randn(), and check with a `reference`",
      mismatch, file.layout.type ? "" : " (a raw file is read as the buffer's `type`)"));
}

}  // namespace gpuexp::plan
