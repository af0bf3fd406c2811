#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "report/formats.h"
#include "report/records.h"
#include "results/mean_speedups.h"
#include "results/outcome.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using Json = nlohmann::ordered_json;  // it writes a number that is not finite as null

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json json_of(const std::optional<Value>& value) {
  if (!value || *value == Value(std::string())) return nullptr;
  const auto* real = std::get_if<double>(&*value);
  if (real != nullptr && std::fabs(*real) < 1e15 && *real == std::trunc(*real))
    return static_cast<std::int64_t>(*real);  // so that a count is an integer
  return std::visit([](const auto& held) { return Json(held); }, *value);
}

Json json_of(const Params& params) {
  Json object = Json::object();
  for (const auto& [name, value] : params) object[name] = json_of(value);
  return object;
}

Json json_of(const results::Findings& findings, const results::MeanSpeedup& mean) {
  return {{"experiment", findings.name},
          {"variant", mean.variant},
          {"baseline", mean.baseline},
          {"points", mean.points},
          {"of_points", findings.points.size()},
          {"geometric_mean", mean.geometric_mean.value},
          {"low", mean.geometric_mean.low},
          {"high", mean.geometric_mean.high},
          {"worst", mean.worst},
          {"worst_at", json_of(mean.worst_point->params)},
          {"passed", mean.is_checked}};
}

Json json_of(const KernelInfo& kernel) {
  return {{"name", kernel.name},
          {"launches", kernel.repeats + 1},
          {"grid", kernel.launch.grid},
          {"block", kernel.launch.block},
          {"registers", kernel.code ? Json(kernel.code->registers) : Json()},
          {"occupancy", kernel.occupancy ? Json(kernel.occupancy->fraction) : Json()}};
}

// Each row is written at once, since a tree of a million would take gigabytes.
std::string rows_of(const results::Results& results) {
  std::vector<Column> columns = columns_of_records(results);
  for (Column& column : columns) {
    if (column.key == "notes" || column.key == "kernels")
      column.key.insert(0, column.group == Column::Group::param ? "param_" : "show_");
  }
  std::string text;
  for_each_record(results, [&](const JudgedRow& row, const Notes& notes) {
    Json object;
    for (const Column& column : columns) object[column.key] = json_of(column.value(row));
    Json& list = object["notes"] = Json::array();
    for (const Note& note : notes) list.push_back({{"code", note.code}, {"text", note.text}});
    Json& kernels = object["kernels"] = Json::array();
    for (const KernelInfo& kernel : row.row.kernels) kernels.push_back(json_of(kernel));
    text += (text.empty() ? "" : ",") + dump(object);
  });
  return text;
}

std::string line_of(const std::string& rows, const Json& claims, const Json& summary) {
  return fmt::format("{{\"rows\":[{}],\"claims\":{},\"summary\":{}}}\n", rows, dump(claims),
                     dump(summary));
}

}  // namespace

std::string json(const results::Results& results, const std::vector<std::string>& failures) {
  Json claims = Json::array();
  Json speedups = Json::array();
  for (const results::Findings& findings : results::findings_of(results)) {
    for (const results::ClaimFindings& claim : findings.claims)
      claims.push_back(
          {{"experiment", findings.name}, {"says", claim.says}, {"result", name_of(claim.result)}});
    for (const results::MeanSpeedup& mean : results::mean_speedups(findings))
      speedups.push_back(json_of(findings, mean));
  }
  return line_of(rows_of(results), claims,
                 {{"exit_code", failures.empty() ? 0 : 1},
                  {"failures", failures},
                  {"complete", results::describe_missing_points(results).empty()},
                  {"gpu_times", results.header.device.traits.reports_gpu_time},
                  {"speedups", speedups}});
}

std::string json_of_refusal(const std::string& message) {
  return line_of("", Json::array(),
                 {{"exit_code", 2},
                  {"failures", Json::array({message})},
                  {"complete", false},
                  {"gpu_times", false},
                  {"speedups", Json::array()}});
}

}  // namespace gpuexp::report
