#include "plan/data_files/other_formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "support/error.h"
#include "support/text.h"

namespace gpuexp::plan {
namespace {

using namespace std::string_view_literals;

struct KnownFormat {
  std::string_view name;
  std::string_view advice;
  std::vector<std::string_view> signatures;  // '?' matches any byte.
  // A signature under four bytes long occurs by chance, so it counts only with these extensions.
  std::string_view extensions;
  std::size_t offset = 0;
};

constexpr auto save_array = "load one array `a` from it, and use numpy.save('a.npy', a)";
constexpr auto unpack = "unpack it, and name the file that comes out";

std::vector<KnownFormat> known_formats() {
  return {
      {"a Git LFS pointer", "fetch the data with `git lfs pull`", {"version https://git-lfs"}},
      {"a zip archive", unpack, {"PK\3\4"}},
      {"a Python pickle",
       "load it, and save one array with numpy.save, or tensors with safetensors.torch.save_file",
       {"\x80\2\x8a\nl\xfc", "\x80?\x95????\0\0\0\0"sv, "\x80?cnumpy", "\x80\2", "\x80\3", "\x80\4",
        "\x80\5"},
       ".pkl .pickle .joblib .pt .pth .ckpt"},
      {"a gzip file", unpack, {"\x1f\x8b\x08\0"sv, "\x1f\x8b\x08\x08", "\x1f\x8b"}, ".gz .tgz"},
      {"a compressed file", unpack, {"BZh?1AY&SY", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd"}},
      {"an archive", unpack, {"7z\xbc\xaf"}},
      {"a tar archive", unpack, {"ustar"}, "", 257},
      {"an image",
       "use numpy.save('a.npy', numpy.asarray(PIL.Image.open(FILE)))",
       {"\x89PNG", "\xff\xd8\xff???JFIF", "\xff\xd8\xff???Exif", "\xff\xd8\xff", "GIF8?a",
        "II*\0\x08\0\0\0"sv, "II*", "MM\0*"sv, "RIFF????WEBP", "BM", "P5", "P6"},
       ".jpg .jpeg .tif .tiff .bmp .pgm .ppm .pnm"},
      {"an HDF5 file", "use numpy.save('a.npy', h5py.File(FILE)[NAME][()])", {"\x89HDF"}},
      // The formats below start with a header, which a raw read would mistake for array elements.
      {"a floating-point image", save_array, {"v/1\1", "PF", "Pf"}, ".pfm"},
      {"a sound or video file", save_array, {"RIFF"}},
      {"a MATLAB file", save_array, {"MATLAB "}},
      {"a Parquet or Arrow file", save_array, {"PAR1", "ARROW1"}},
      {"a GGUF file", save_array, {"GGUF"}}};
}

bool is_among(std::string_view extension, std::string_view extensions) {
  return !extension.empty() && contains(split(extensions, ' '), extension);
}

bool has_signature(std::string_view start, std::string_view extension, const KnownFormat& format) {
  start.remove_prefix(std::min(format.offset, start.size()));
  return std::ranges::any_of(format.signatures, [&](std::string_view signature) {
    return (signature.size() >= 4 || is_among(extension, format.extensions)) &&
           std::ranges::equal(signature, start.substr(0, signature.size()),
                              [](char wanted, char c) { return wanted == '?' || wanted == c; });
  });
}

bool is_numbers(std::string_view text) {
  return text.find_first_not_of("0123456789+-.eE \t\r\n,;[]\"") == std::string_view::npos &&
         text.find_first_of("0123456789") != std::string_view::npos &&
         text.find_first_of(" \t\n,;") != std::string_view::npos;
}

// Binary data that is short or constant can be printable by chance: the bytes of the bfloat16 10.0
// are " A". So a printable file counts as text only if it also has a text file's extension, rows of
// numbers, the start of a JSON object, or many different characters.
bool is_text(std::string text, std::string_view extension, bool as_bytes) {
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.starts_with("\xff\xfe")) {  // PowerShell redirects output as UTF-16.
    std::erase(text.erase(0, 2), '\0');
  }
  const auto is_control = [](unsigned char c) { return c < ' ' && (c < '\t' || c > '\r'); };
  if (text.empty() || std::ranges::any_of(text, is_control)) return false;
  const std::size_t ascii = std::ranges::count_if(text, [](unsigned char c) { return c < 128; });
  if (is_among(extension, ".tsv .tab .json .jsonl .yaml .yml .xml .html .mtx") &&
      ascii * 4 > text.size() * 3) {
    return true;
  }
  const std::string_view below_title = std::string_view(text).substr(text.find('\n') + 1);
  if (is_numbers(text) || (below_title.size() >= 4 && is_numbers(below_title))) return true;
  const bool is_json = text.starts_with("{\"") && contains(text, "\":");
  return !as_bytes && (is_json || (text.size() >= 64 && ascii * 16 >= text.size() * 15 &&
                                   std::set(text.begin(), text.end()).size() >= 8));
}

}  // namespace

void refuse_other_formats(std::string_view start, std::string_view extension, bool as_bytes) {
  if (as_bytes && is_among(extension, ".raw .json .jsonl .pgm .ppm .pnm") &&
      !start.starts_with("version https://git-lfs"))
    return;
  const bool is_zip = start.starts_with("PK\3\4");
  const bool is_torch = is_zip && contains(start, "/data.pkl");
  const bool is_npz = is_zip && extension == ".npz";
  const bool may_want_bytes =
      as_bytes && !is_torch && !is_npz && !start.starts_with("version https://git-lfs");
  const auto refuse = [&](std::string_view name, std::string_view advice) {
    throw InputError(fmt::format(
        "it is {}, not .npy, safetensors or raw elements; {}{}", name, advice,
        may_want_bytes ? "\nTo fill 8-bit elements with its bytes, rename it to end in .raw" : ""));
  };
  if (is_torch)
    refuse("a zip archive from torch.save",
           "load it with torch.load, and save a tensor with numpy.save('a.npy', "
           "t.numpy(force=True)), or several with safetensors.torch.save_file");
  if (is_npz)
    refuse("a zip archive of arrays", "unzip it, and name one of the .npy files that come out");
  for (const KnownFormat& format : known_formats()) {
    if (has_signature(start, extension, format)) refuse(format.name, format.advice);
  }
  if (!is_among(extension, ".csv .txt") && !is_text(std::string(start), extension, as_bytes))
    return;
  const std::string lower = to_lower(trim(start).substr(0, 64));
  if (lower.starts_with("<!doctype html") || lower.starts_with("<html"))
    refuse("a web page", "download the file itself, rather than the page that shows it");
  if (lower.starts_with("%%matrixmarket matrix coordinate"))
    refuse("a sparse matrix as text",
           "load m = scipy.io.mmread(FILE).tocsr(), and save each of m.data, m.indices and "
           "m.indptr with numpy.save");
  if (lower.starts_with('{'))
    refuse("JSON text",
           "use numpy.save('a.npy', json.load(open(FILE))[KEY]), with the array's key");
  if (extension == ".json" || (start.starts_with('[') && contains(start, ',')))
    refuse("JSON text", "use numpy.save('a.npy', json.load(open(FILE)))");
  if (start.starts_with('['))
    refuse("text", "rather than print the array, save it with numpy.save('a.npy', a)");
  const std::size_t delimiter = start.find(contains(start, ';') ? ';' : ',');
  refuse("text",
         fmt::format("for rows of numbers, use numpy.save('a.npy', numpy.loadtxt(FILE{})), with "
                     "skiprows=1 if it has a header row",
                     delimiter == std::string_view::npos
                         ? ""
                         : fmt::format(", delimiter='{}'", start[delimiter])));
}

}  // namespace gpuexp::plan
