// Converts headers and points to and from the lines of a results file.
#include "results/fields.h"
#include "results/file.h"

namespace gpuexp::results {
namespace {

using namespace codec;

// The library copies values recursively, so unbounded nesting would overflow the stack.
void limit_nesting(std::string_view line) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < line.size() && depth <= 64; ++i) {
    const char c = line[i];
    if (c == '"') quoted = !quoted;
    if (c == '\\') ++i;
    if (!quoted) depth += (c == '[' || c == '{') - (c == ']' || c == '}');
  }
  expect(depth <= 64, "JSON nested at most 64 deep");
}

Json parse_json(std::string_view line) {
  limit_nesting(line);
  Json json = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  expect(json.is_object(), "one whole JSON object on the line");
  return json;
}

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string to_line(const Header& header) { return dump(encode(header)); }
std::string to_line(const Point& point) { return dump(encode(point)); }
std::string to_line(const ScreeningRecord& record) { return dump(encode(record)); }

Header parse_header(std::string_view line) {
  const Json json = parse_json(line);
  const auto format = json.find("format");
  expect(format != json.end() && format->is_number() && *format >= 1,
         "a results file, whose first line has \"format\": 1");
  if (*format != 1 && *format != 2) {
    throw FromNewerVersion(fmt::format(
        "it has format {}, and this gpuexp reads formats 1 and 2; update gpuexp", format->dump()));
  }
  Header header;
  decode(json, header);
  if (!json["device"].contains("traits")) {  // older releases wrote no traits
    header.device.traits =
        header.device.backend == "cpu" ? DeviceTraits{.wants_smoke_sizes = true} : h100().traits;
  }
  expect(header.shard.index < header.shard.count, "a shard's index under its count");
  expect(header.timer.tick_ns >= 0, "a \"tick_ns\" of at least 0");
  return header;
}

std::variant<Point, ScreeningRecord> parse_line(std::string_view line) {
  const Json json = parse_json(line);
  const bool is_screening = json.contains("heat");
  ScreeningRecord record;
  Point& point = record.point;
  try {
    is_screening ? decode(json, record) : decode(json, point);
  } catch (const UnknownName& name) {
    throw FromNewerVersion(
        fmt::format("written by a newer gpuexp: this one knows no '{}'", name.what()));
  }
  expect(point.margin >= 0, "a \"margin\" of at least 0");
  expect(point.error_rate > 0 && point.error_rate < 1, "an \"error_rate\" between 0 and 1");
  if (is_screening) return record;
  return std::move(point);
}

}  // namespace gpuexp::results
