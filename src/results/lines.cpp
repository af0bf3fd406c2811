// Values to and from the lines of a results file. One `fields` function per type lists its keys for
// both directions. Files in the wild use every key here: add keys, but never rename one.
#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "results/file.h"
#include "support/error.h"
#include "values/words.h"

namespace gpuexp::results {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

// Each key is `always` written and required, `usually` written but not required, or written only
// `if_set`. A key that is absent leaves its member at the default.
enum Presence { always, usually, if_set };

void fields(auto& key, Launch& launch) {
  key("grid", launch.grid);
  key("block", launch.block);
  key("shared_bytes", launch.shared_bytes, if_set);
  key("cooperative", launch.cooperative, if_set);
}

void fields(auto& key, CodeFacts& code) {
  key("registers", code.registers);
  key("shared_bytes", code.shared_bytes, if_set);
  key("local_bytes", code.local_bytes, if_set);
  key("spill_bytes", code.spill_bytes, if_set);
  key("hash", code.hash);
  key("removed", code.removed, if_set);
  key("read_from", code.read_from, if_set);
  key("instructions", code.instructions, if_set);
}

void fields(auto& key, Occupancy& occupancy) {
  key("blocks_per_sm", occupancy.blocks_per_sm);
  key("fraction", occupancy.fraction);
  key("limiter", occupancy.limiter);
  key("waves", occupancy.waves);
}

void fields(auto& key, Kernel& kernel) {
  key("name", kernel.name);
  fields(key, kernel.launch);
  key("arguments", kernel.arguments, if_set);
  key("code", kernel.code, if_set);
  key("occupancy", kernel.occupancy, if_set);
}

void fields(auto& key, Row& row) {
  key("name", row.name, always);
  key("family", row.family, if_set);
  key("params", row.params, if_set);
  key("status", row.status, always);
  key("reason", row.reason, if_set);
  key("notes", row.notes, if_set);
  key("checked", row.checked);
  key("baseline", row.baseline, if_set);
  key("from_revision", row.from_revision, if_set);
  key("cache", row.cache);
  key("bytes", row.work.bytes, if_set);
  key("flops", row.work.flops, if_set);
  key("items", row.work.items, if_set);
  key("shows", row.shows, if_set);
  key("counters", row.counters, if_set);
  key("samples_ns", row.samples_ns, always);
  key("kernels", row.kernels, if_set);
}

void fields(auto& key, Claim& claim) {
  key("index", claim.index, always);
  key("says", claim.says);
  key("variant", claim.variant, always);
  key("is", claim.is, always);
  key("than", claim.than);
  key("by", claim.by, if_set);
}

void fields(auto& key, Point& point) {
  key("experiment", point.experiment, always);
  key("params", point.params, always);
  key("index", point.index, always);
  key("identity", point.identity);
  key("gpu", point.gpu);
  key("baseline", point.baseline);
  key("margin", point.margin);
  key("error_rate", point.error_rate);
  key("claims", point.claims, if_set);
  key("reference_failed", point.reference_failed, if_set);
  key("clocks_mhz", point.clocks_mhz, if_set);
  key("variants", point.rows, always);
}

struct TimedDevice {
  DeviceInfo& device;
  Timer& timer;
};

void fields(auto& key, TimedDevice& both) {
  DeviceInfo& device = both.device;
  key("kind", device.kind, always);
  key("name", device.name, always);
  key("tick_ns", both.timer.tick_ns, always);
  key("timer", both.timer.name);
  key("arch", device.arch);
  key("driver", device.driver);
  key("sm_count", device.sm_count);
  key("warp_size", device.warp_size);
  key("l2_bytes", device.l2_bytes);
  key("memory_bytes", device.memory_bytes);
  key("peak_bytes_per_s", device.peak_bytes_per_s);
  key("max_threads_per_sm", device.max_threads_per_sm);
  key("max_blocks_per_sm", device.max_blocks_per_sm);
  key("registers_per_sm", device.registers_per_sm);
  key("shared_bytes_per_sm", device.shared_bytes_per_sm);
  key("max_shared_bytes_per_block", device.max_shared_bytes_per_block);
  key("max_threads_per_block", device.max_threads_per_block);
  key("max_block", device.max_block);
  key("max_grid", device.max_grid);
}

void fields(auto& key, Shard& shard) {
  key("index", shard.index, always);
  key("count", shard.count, always);
}

void fields(auto& key, Heading& experiment) {
  key("name", experiment.name, always);
  key("question", experiment.question);
  key("claims", experiment.claims);
}

void fields(auto& key, Header& header) {
  int format = format_version;
  TimedDevice device{header.device, header.timer};
  key("format", format, always);
  key("device", device, always);
  key("version", header.version);
  key("compiler", header.compiler);
  key("command", header.command);
  key("time", header.time);
  key("revision", header.revision, if_set);
  key("shard", header.shard);
  key("plan_hash", header.plan_hash, always);
  key("plan_points", header.plan_points, always);
  key("experiments", header.experiments);
}

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;
template <class T>
concept Optional = requires(T value) { value.has_value(); };
template <class T>
concept Named = requires(T value) { value.begin()->second; };
template <class T>
concept List = requires(T value) { value.begin(); };

constexpr auto last_of(Cache) { return Cache::warm; }
constexpr auto last_of(DeviceKind) { return DeviceKind::cpu; }
constexpr auto last_of(Relation) { return Relation::same; }
constexpr auto last_of(Status) { return Status::compile_error; }

template <class T>
Json encode(const T& value) {
  if constexpr (std::is_same_v<T, double>) {  // 2304 is shorter than 2304.0
    const bool whole = std::abs(value) < 1e15 && value == std::trunc(value);
    return whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
  } else if constexpr (Scalar<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_same_v<T, Value>) {
    return std::visit([](const auto& held) { return Json(held); }, value);
  } else if constexpr (Optional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (Named<T>) {
    Json object = Json::object();
    for (const auto& [name, item] : value) object[name] = encode(item);
    return object;
  } else if constexpr (List<T>) {
    Json array = Json::array();
    for (const auto& item : value) array.push_back(encode(item));
    return array;
  } else {
    Json object = Json::object();
    const auto key = [&](const char* name, const auto& member, Presence presence = usually) {
      Json item = encode(member);
      const bool unset = item.empty() || item == false || item == Json("") ||
                         (!Optional<std::decay_t<decltype(member)>> && item == 0);
      if (presence != if_set || !unset) object[name] = std::move(item);
    };
    fields(key, const_cast<T&>(value));  // `key` only reads
    return object;
  }
}

void expect(bool holds, std::string_view what) {
  if (!holds) throw InputError(fmt::format("expected {}", what));
}

template <class T>
void decode(const Json& json, T& value);

template <class T>
void decode_object(const Json& json, T& value) {
  expect(json.is_object(), "an object");
  const auto key = [&](std::string_view name, auto& member, Presence presence = usually) {
    for (const auto& [found, item] : json.get_ref<const Json::object_t&>()) {
      if (found != name) continue;
      try {
        return decode(item, member);
      } catch (const InputError& error) {
        throw InputError(fmt::format("\"{}\": {}", name, error.what()));
      }
    }
    if (presence == always) throw InputError(fmt::format("\"{}\" is missing", name));
  };
  fields(key, value);
}

template <Scalar T>
T decode_scalar(const Json& json) {
  if constexpr (std::is_same_v<T, double>) {
    if (json.is_null()) return NAN;
    expect(json.is_number(), "a number");
  } else if constexpr (std::is_same_v<T, bool>) {
    expect(json.is_boolean(), "true or false");
  } else if constexpr (std::is_integral_v<T>) {
    expect(json.is_number_unsigned()
               ? std::in_range<T>(json.get<std::uint64_t>())
               : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>()),
           "a whole number in range");
  } else {
    expect(json.is_string(), "text");
  }
  return json.get<T>();
}

template <class T>
void decode(const Json& json, T& value) {
  if constexpr (Scalar<T>) {
    value = decode_scalar<T>(json);
  } else if constexpr (std::is_enum_v<T>) {
    const auto word = decode_scalar<std::string>(json);
    for (value = T{}; name_of(value) != word; value = T(static_cast<int>(value) + 1)) {
      expect(value != last_of(value), "a word that this version of gpuexp knows");
    }
  } else if constexpr (std::is_same_v<T, Value>) {
    value = json.is_string()           ? Value(decode_scalar<std::string>(json))
            : json.is_number_integer() ? Value(decode_scalar<std::int64_t>(json))
                                       : Value(decode_scalar<double>(json));
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) decode(json, value.emplace());
  } else if constexpr (Named<T>) {
    expect(json.is_object(), "an object");
    for (const auto& [name, item] : json.get_ref<const Json::object_t&>()) {
      decode(item, value.insert(value.end(), {name, {}})->second);
    }
  } else if constexpr (List<T>) {
    expect(json.is_array(), "a list");
    if constexpr (requires { value.resize(0); }) value.resize(json.size());
    expect(value.size() == json.size(), "three numbers");
    for (std::size_t i = 0; i < value.size(); ++i) decode(json[i], value[i]);
  } else {
    decode_object(json, value);
  }
}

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

Header parse_header(std::string_view line) {
  const Json json = parse_json(line);
  const auto format = json.find("format");
  expect(format != json.end() && format->is_number() && *format >= 1,
         "a results file, whose first line has \"format\": 1");
  if (*format != format_version) {
    throw InputError(fmt::format("it has format {}, and this gpuexp reads format {}; update gpuexp",
                                 format->dump(), format_version));
  }
  Header header;
  decode(json, header);
  expect(header.shard.index < header.shard.count, "a shard's index under its count");
  expect(header.timer.tick_ns >= 0, "a \"tick_ns\" of at least 0");
  return header;
}

Point parse_point(std::string_view line) {
  Point point;
  decode(parse_json(line), point);
  expect(point.margin >= 0, "a \"margin\" of at least 0");
  expect(point.error_rate > 0 && point.error_rate < 1, "an \"error_rate\" between 0 and 1");
  return point;
}

}  // namespace gpuexp::results
