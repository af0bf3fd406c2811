#include "init/recorded_data.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "support/error.h"
#include "support/files.h"

namespace gpuexp::init {
namespace {

constexpr std::int64_t max_sampled = 4096;

std::string_view bytes_in(const expr::View& view, std::int64_t first, std::int64_t count) {
  return {static_cast<const char*>(view.data) + first * size_of(view.type),
          static_cast<std::size_t>(count * size_of(view.type))};
}

// Returns the magnitudes of an evenly spaced sample of the elements.
std::vector<double> sample_of(const expr::View& view) {
  std::vector<double> sample;
  for (std::int64_t i = 0; i < view.size; i += view.size / max_sampled | 1)
    sample.push_back(std::fabs(expr::load(view, i).as_real()));
  return sample;
}

std::string npy_header(ElementType type, std::int64_t size) {
  constexpr std::size_t prefix_bytes = 10;
  constexpr std::size_t header_bytes = 128;
  const char kind = type == ElementType::bfloat16 ? 'V'
                    : is_floating(type)           ? 'f'
                    : is_unsigned(type)           ? 'u'
                                                  : 'i';
  const std::string dictionary = fmt::format(
      "{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({},), }}", kind, size_of(type), size);
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header_bytes - prefix_bytes) + '\0' +
         fmt::format("{:<{}}\n", dictionary, header_bytes - prefix_bytes - 1);
}

bool holds(const fs::path& file, std::string_view header, std::string_view data) {
  if (!fs::is_regular_file(file) || fs::file_size(file) != header.size() + data.size())
    return false;
  const std::string bytes = read_file(file);
  return bytes.starts_with(header) && bytes.ends_with(data);
}

}  // namespace

std::optional<std::string> literal_of(const expr::View& view, std::int64_t i) {
  const expr::Number number = expr::load(view, i);
  if (!number.is_real)
    return number.whole == INT64_MIN ? std::nullopt : std::optional(std::to_string(number.whole));
  if (!is_floating(view.type) || !std::isfinite(number.real)) return std::nullopt;
  return view.type == ElementType::float64 ? fmt::format("{}", number.real)
                                           : fmt::format("{}", static_cast<float>(number.real));
}

bool is_likely_float(double value) { return std::fabs(value) > 1e-12 && std::fabs(value) < 1e12; }

expr::View RecordedData::view_of(const std::string& contents, ElementType type) {
  const std::size_t size = fs::file_size(recorded_ / contents);
  std::shared_ptr<void>& mapped = mapped_[contents];
  if (!mapped) {
    const Descriptor file(open((recorded_ / contents).c_str(), O_RDONLY));
    void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (data == MAP_FAILED) throw_errno("cannot read the recording");
    mapped.reset(data, [size](void* owned) { munmap(owned, size); });
  }
  return {mapped.get(), type, static_cast<std::int64_t>(size) / size_of(type)};
}

ElementType RecordedData::likely_type(const std::string& contents) {
  const std::int64_t size_bytes = view_of(contents, ElementType::uint8).size;
  for (const ElementType type : {ElementType::float32, ElementType::float64}) {
    const auto is_likely = [](double value) { return value == 0 || is_likely_float(value); };
    if (size_bytes % size_of(type) == 0 &&
        std::ranges::all_of(sample_of(view_of(contents, type)), is_likely))
      return type;
  }
  return size_bytes % 4 == 0 ? ElementType::uint32 : ElementType::uint8;
}

bool RecordedData::are_close(const std::string& actual, const std::string& expected,
                             ElementType type) {
  return actual == expected ||
         (is_floating(type) && differ_in_at_most(0, actual, expected, type, default_rtol(type)));
}

bool RecordedData::nearly_agree(const std::string& actual, const std::string& expected,
                                const std::string& before, ElementType type) {
  const expr::View answer = view_of(expected, type);
  const expr::View start = view_of(before, type);
  std::int64_t changed = 0;
  for (std::int64_t i = 0; i < answer.size; ++i)
    changed += bytes_in(start, i, 1) != bytes_in(answer, i, 1) ? 1 : 0;
  const double rtol = is_floating(type) ? 0.01 : 0;
  // A kernel that moves its data only a little nearly agrees with any other that does.
  return differ_in_at_most(changed / 32, actual, expected, type, rtol) &&
         !differ_in_at_most(changed / 2, before, expected, type, rtol);
}

bool RecordedData::differ_in_at_most(std::int64_t allowed, const std::string& actual,
                                     const std::string& expected, ElementType type, double rtol) {
  const expr::View own = view_of(actual, type);
  const expr::View answer = view_of(expected, type);
  std::vector<double> sample = sample_of(answer);
  std::erase_if(sample, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(sample);
  const double typical = sample.empty() ? 0 : sample[sample.size() / 2];
  for (std::int64_t i = 0; i < answer.size; ++i) {
    if (bytes_in(own, i, 1) == bytes_in(answer, i, 1)) continue;
    const double right = expr::load(answer, i).as_real();
    const bool is_close =
        std::fabs(expr::load(own, i).as_real() - right) <= rtol * (std::fabs(right) + typical / 2);
    if (!is_close && --allowed < 0) return false;
  }
  return true;
}

bool RecordedData::differ_everywhere(const std::string& a, const std::string& b, ElementType type) {
  const expr::View one = view_of(a, type);
  const expr::View other = view_of(b, type);
  for (std::int64_t i = 0; i < one.size; ++i) {
    if (bytes_in(one, i, 1) == bytes_in(other, i, 1)) return false;
  }
  return true;
}

bool RecordedData::has_nan(const std::string& contents, ElementType type) {
  const expr::View view = view_of(contents, type);
  for (std::int64_t i = 0; i < view.size && is_floating(type); ++i) {
    if (std::isnan(expr::load(view, i).real)) return true;
  }
  return false;
}

std::optional<std::string> RecordedData::expression_for(const std::string& contents,
                                                        ElementType type) {
  const expr::View view = view_of(contents, type);
  if (bytes_in(view, 0, view.size - 1) == bytes_in(view, 1, view.size - 1))
    return literal_of(view, 0);
  for (std::int64_t i = 0; i < view.size; ++i) {
    if (expr::load(view, i).as_real() != static_cast<double>(i)) return std::nullopt;
  }
  return "i";
}

std::string RecordedData::save(const std::string& contents, std::optional<ElementType> type,
                               const std::string& name) {
  std::string& path = files_[{contents, type}];
  const expr::View view = view_of(contents, type.value_or(ElementType::uint8));
  const bool is_raw = !type || (is_floating(*type) && size_of(*type) == 1);
  const std::string header = is_raw ? "" : npy_header(*type, view.size);
  const std::string_view data = bytes_in(view, 0, view.size);
  for (int number = 1; path.empty(); ++number) {
    fs::create_directories(saved_);
    const fs::path file =
        saved_ / fmt::format("{}{}{}", name, number > 1 ? fmt::format("-{}", number) : "",
                             is_raw ? ".raw" : ".npy");
    const Descriptor made(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666));
    if (made.get() >= 0) {
      write_all(made.get(), header, file.string());
      write_all(made.get(), data, file.string());
    } else if (errno != EEXIST) {
      throw_errno("cannot write " + file.string());
    }
    if (made.get() >= 0 || holds(file, header, data)) path = file;
  }
  return path;
}

}  // namespace gpuexp::init
