#include "worker/channel.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "results/fields.h"
#include "task/fields.h"

namespace gpuexp::codec {
GPUEXP_MEMBERS(backend::Choice, name, numbers)
GPUEXP_MEMBERS(worker::Job, devices, metrics, slot, once)
GPUEXP_MEMBERS(worker::Assignment, packed_task, crashes)
GPUEXP_MEMBERS(worker::Found, devices, info)
GPUEXP_MEMBERS(worker::Done, report, needs_replacing)
GPUEXP_MEMBERS(worker::Fault, of_input, message)
GPUEXP_MEMBERS(Timer, name, tick_ns, launch_floor_ns)
GPUEXP_MEMBERS(measure::Owner, kind, variant)
GPUEXP_MEMBERS(measure::Activity, owner, limit_s, capturing, check_at)
GPUEXP_MEMBERS(measure::NeededTolerance, rtol, atol, may_be_rounding, type)
GPUEXP_MEMBERS(measure::Weakness, why, of_data, is_gap)
GPUEXP_MEMBERS(measure::Comparison, wrong, needed_tolerance, max_error, is_tested, unanswered,
               weakness, against, disputes_output, agrees_with)
GPUEXP_MEMBERS(measure::Observation, subject, check, outcome, failure, comparison, check_at,
               inputs_differed, on_scaled_inputs)
GPUEXP_MEMBERS(results::Energy, joules, watts)
GPUEXP_MEMBERS(measure::CountedInstruction, path, site, kind, cost, collisions, pattern)
GPUEXP_MEMBERS(measure::CountedRun, lines, instructions, footprint_bytes, stray_access, one_in,
               seconds)
GPUEXP_MEMBERS(measure::Measurements, kernels, launches_hash, samples_ns, sustained_clock_mhz,
               time_sliced_by, runs_overlap, energy, accuracy, dropped, shows, counters, inspection,
               work, counted_run, notes)
GPUEXP_MEMBERS(measure::TrialReport, evidence, variants, error_rate, clocks_mhz, rested, direct,
               gpu, python_files)
}  // namespace gpuexp::codec

namespace gpuexp::worker {
namespace {

constexpr std::size_t size_digits = 12;  // each message starts with its size

// Calls `move` with the number of bytes moved so far, until all have been moved.
template <class Move>
bool move_all(std::size_t size, const Move& move) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = move(done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += count;
  }
  return true;
}

}  // namespace

std::string pack(const Message& message) { return codec::pack(message); }
Message unpack_message(std::string_view bytes) { return codec::unpack<Message>(bytes); }

std::pair<Channel, Channel> Channel::make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot connect to a worker process");
  }
  return {Channel(ends[0]), Channel(ends[1])};
}

void Channel::send(const Message& message) const {
  std::string bytes = pack(message);
  bytes.insert(0, fmt::format("{:0{}}", bytes.size(), size_digits));
  move_all(bytes.size(), [&](std::size_t done) {
    return ::send(fd(), &bytes[done], bytes.size() - done, MSG_NOSIGNAL);
  });
}

std::optional<Message> Channel::receive() const {
  const auto read = [&](std::string& bytes, std::size_t size) {
    bytes.resize(size);
    return move_all(size,
                    [&](std::size_t done) { return recv(fd(), &bytes[done], size - done, 0); });
  };
  std::string bytes;
  if (!read(bytes, size_digits) || !read(bytes, std::stoull(bytes))) return std::nullopt;
  return unpack_message(bytes);
}

}  // namespace gpuexp::worker
