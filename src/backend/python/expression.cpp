#include "backend/python/expression.h"

#include <fmt/core.h>

#include <set>

#include "core_types/fields.h"
#include "support/files.h"
#include "support/hash.h"

namespace gpuexp::backend::python {
namespace {

using codec::Json;

struct Session {
  Interpreter interpreter = nullptr;
  std::vector<Bytes> allocations;
  bool has_run = false;  // since those were listed
  std::set<int>
      prepared;  // the expressions that are ready for direct calls, until the next request
} session;

Json send_request(const auto&... words) {
  session.prepared.clear();
  const std::string request =
      Json::array({Json(words)...}).dump(-1, ' ', false, Json::error_handler_t::replace);
  return Json::parse(session.interpreter(request.c_str()));
}

Json describe_tensors(std::span<const Tensor> tensors, std::span<void* const> buffers) {
  Json all = Json::array();
  for (const Tensor& tensor : tensors) {
    all.push_back({{"name", tensor.name},
                   {"type", std::string(name_of(tensor.type))},
                   {"shape", tensor.shape},
                   {"address", reinterpret_cast<std::uintptr_t>(buffers[tensor.buffer])}});
  }
  return all;
}

class Expression final : public LoadedCall {
 public:
  Expression(const Call& call, std::span<void* const> buffers, IsCapturing is_capturing)
      : python_(*call.python), is_capturing_(is_capturing) {
    Json params = Json::object();
    Json types = Json::object();
    for (const auto& [name, value] : python_.params) {
      params[name] = codec::encode(value);
      const auto* word = std::get_if<std::string>(&value);
      if (const auto type = word != nullptr ? parse_element_type(*word) : std::nullopt)
        types[name] = std::string(name_of(*type));
    }
    number_ = ask("load", Json{{"text", call.function},
                               {"source", call.location.module},
                               {"owner", call.location.instance},
                               {"role", call.location.instance == setup_instance       ? "setup"
                                        : call.location.instance == reference_instance ? "reference"
                                                                                       : "variant"},
                               {"buffers", describe_tensors(python_.buffers, buffers)},
                               {"returns", describe_tensors(python_.returns, buffers)},
                               {"modules", python_.modules},
                               {"draws_weights", python_.draws_weights},
                               {"params", params},
                               {"types", types},
                               {"converts", python_.converts},
                               {"is_test", python_.is_test},
                               {"limit_s", python_.limit_s},
                               {"on_gpu", is_capturing != nullptr}});
  }

  void enqueue() override {
    session.has_run = is_capturing_ != nullptr;
    if (session.prepared.contains(number_)) {
      // The request is only the expression's number, and has a reply only if the call fails.
      if (const char* reply = session.interpreter(std::to_string(number_).c_str()))
        throw Crash(
            failure_in(Json::parse(reply)).reason);  // so that the supervisor finds whose it is
      return;
    }
    const Json truth = ask("run", number_);
    truth_ = truth.is_boolean() ? std::optional(truth.get<bool>()) : std::nullopt;
  }

  void prepare_direct_call() override {
    std::set<int> earlier_steps = std::move(session.prepared);
    ask("prepare_direct_call", number_);
    session.prepared = std::move(earlier_steps);
    session.prepared.insert(number_);
  }

  std::optional<bool> truth() const override { return truth_; }

  std::string doubt() const override { return ask("doubt", number_); }

  void seed(unsigned seed) override { ask("seed", number_, seed); }

  AroundCheck around_check() override {
    const int values = ask("note_values", number_);
    return {[=, this] { ask("before_check", number_, values); },
            [=, this] { ask("after_check", number_, values); }};
  }

 private:
  Json ask(const auto&... words) const {
    const Json reply = send_request(words...);
    if (!reply.contains("value")) refuse(failure_in(reply));
    return reply["value"];
  }

  Failure failure_in(const Json& reply) const {
    Failure failure{.reason = reply.at("reason")};
    codec::decode(reply.at("status"), failure.status);
    std::string place = reply.at("place");
    if (const Position& at = python_.at; place.empty() && at.document)
      place = fmt::format("{}:{}", fs::path(at.document->name).filename().string(), at.line);
    failure.reason.insert(0, place + ": ");
    return failure;
  }

  // Importing PyTorch anew takes seconds, so the worker goes on wherever the device is unharmed.
  [[noreturn]] void refuse(const Failure& failure) const {
    bool was_capturing = false;
    try {
      was_capturing = is_capturing_ != nullptr && is_capturing_();
    } catch (const Crash&) {
      throw Crash(failure.reason);
    }
    if (!was_capturing) throw Unsupported(failure);
    throw Uncapturable(fmt::format("cannot be captured ({})", failure.reason));
  }

  const Python& python_;
  IsCapturing is_capturing_;
  int number_ = 0;
  std::optional<bool> truth_;
};

}  // namespace

void attach(Interpreter interpreter) { session.interpreter = interpreter; }

std::unique_ptr<LoadedCall> load(const Call& call, std::span<void* const> buffers,
                                 IsCapturing is_capturing) {
  return std::make_unique<Expression>(call, buffers, is_capturing);
}

const std::vector<Bytes>& allocations() {
  if (!std::exchange(session.has_run, false)) return session.allocations;
  session.allocations.clear();
  const Json reply = send_request("memory");
  for (const Json& block : reply.at("value")) {
    // NOLINTNEXTLINE(*-int-to-ptr)
    auto* data = reinterpret_cast<unsigned char*>(block.at(0).get<std::uintptr_t>());
    session.allocations.push_back({data, block.at(1).get<std::int64_t>()});
  }
  return session.allocations;
}

std::string hash_of_triton_kernel(const void* function) {
  if (session.interpreter == nullptr) return {};
  const Json reply = send_request("triton_kernel", reinterpret_cast<std::uintptr_t>(function));
  if (!reply.contains("value") || reply["value"].is_null()) return {};
  const std::string cubin = read_file(reply["value"].at("cubin").get<std::string>());
  std::string hash = hash_of(cubin);
  write_file(cache_directory() / (hash + ".ptx"),
             read_file(reply["value"].at("ptx").get<std::string>()));
  write_file(cache_directory() / (hash + ".module"), cubin);
  return hash;
}

std::vector<std::string> files_looked_at() { return send_request("files").at("value"); }

void reset() {
  if (session.interpreter != nullptr) send_request("reset");
  session = {session.interpreter};
}

}  // namespace gpuexp::backend::python
