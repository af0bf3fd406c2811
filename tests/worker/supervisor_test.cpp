#include "worker/supervisor.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <csignal>
#include <thread>

#include "core_types/to_string.h"
#include "measure/check/decision.h"
#include "support/text.h"

namespace gpuexp::worker {
namespace {

using measure::Activity;
using measure::variant_at;

// How a fake worker's attempt at a task goes wrong.
struct Mishap {
  Activity during;
  std::optional<Failure> reports;  // nullopt if the worker dies or hangs instead
  int dies_with = 0;               // a status for `waitpid`; 0 if the worker hangs
  std::function<void()> before = [] {};
};

// A thread that speaks the worker's protocol. It has the next mishap if one is left, and otherwise
// reports the crashes that it was told of.
class FakeWorker final : public Worker {
 public:
  FakeWorker(std::deque<Mishap>& mishaps, std::pair<Channel, Channel> ends)
      : channel_(std::move(ends.first)),
        thread_([this, &mishaps, supervisor = std::move(ends.second)] {
          serve(supervisor, mishaps);
          shutdown(supervisor.fd(), SHUT_RDWR);
        }) {}
  ~FakeWorker() override { end(); }

  const Channel& channel() const override { return channel_; }
  void kill() const override { shutdown(channel_.fd(), SHUT_RDWR); }
  int end() override {
    kill();
    if (thread_.joinable()) thread_.join();
    return status_;
  }

 private:
  void serve(const Channel& supervisor, std::deque<Mishap>& mishaps) {
    if (!supervisor.receive()) return;
    supervisor.send(Found{1, h100()});
    supervisor.send(Timer());
    while (const auto message = supervisor.receive()) {
      if (mishaps.empty()) {
        supervisor.send(Done{{.evidence = std::get<Assignment>(*message).crashes}});
        continue;
      }
      const Mishap mishap = mishaps.front();
      mishaps.pop_front();
      mishap.before();
      supervisor.send(mishap.during);
      if (mishap.reports) supervisor.send(*mishap.reports);
      status_ = mishap.dies_with;
      if (status_ == 0) supervisor.receive();
      return;
    }
  }

  Channel channel_;
  int status_ = 0;
  std::thread thread_;
};

class Supervising : public testing::Test {
 protected:
  // Measures one task of two variants, and gives the crashes that its last attempt was told of.
  measure::Evidence crashes_after(std::deque<Mishap> mishaps) {
    Supervisor supervisor({}, {}, [&](bool) {
      ++workers_started;
      return std::make_unique<FakeWorker>(mishaps, Channel::make_pair());
    });
    measure::Evidence crashes;
    supervisor.measure(
        {0}, [&](std::size_t) { return write_file(module, ""), ++tasks_made, task; },
        [&](std::size_t, const Task&, const measure::TrialReport& report) {
          crashes = report.evidence;
        });
    return crashes;
  }

  std::string statuses_after(std::deque<Mishap> mishaps) {
    std::vector<std::string> words;
    for (const auto& decision : decide(task, crashes_after(std::move(mishaps))).variants)
      words.emplace_back(name_of(decision.status));
    return join(words, " ");
  }

  ScratchDirectory cache;
  fs::path module = cache.path() / "module";
  Task task{.variants = {{.steps = {{{.location = {module}}}}}, {}}, .checks = {{}}};
  int workers_started = 0;
  int tasks_made = 0;
};

const Failure fault{Status::crashed, "an illegal address"};

TEST_F(Supervising, TheCodeThatWasAnnouncedTakesTheBlame) {
  EXPECT_EQ(statuses_after({}), "ok ok");
  EXPECT_EQ(statuses_after({{{variant_at(1)}, fault}}), "ok crashed");
  EXPECT_EQ(statuses_after({{{variant_at(0)}, {}, SIGSEGV}}), "crashed ok");
  EXPECT_EQ(statuses_after({{{variant_at(0), 1e-3}}, {{variant_at(1)}, fault}}), "timeout crashed");
  EXPECT_EQ(statuses_after({{{.owner = variant_at(1), .check_at = 1}, fault}}), "ok wrong");
  EXPECT_EQ(statuses_after({{{measure::reference_steps}, fault}}), "ok ok");
  EXPECT_EQ(statuses_after({{{measure::setup_steps}, fault}}), "crashed crashed");
}

TEST_F(Supervising, ACrashAmongSeveralVariantsIsTracedOrElseFailsThePoint) {
  const Mishap in_batch{{measure::several_variants}, fault};
  EXPECT_EQ(statuses_after({in_batch, {{variant_at(1)}, fault}}), "ok crashed");
  EXPECT_EQ(workers_started, 3);
  EXPECT_EQ(statuses_after({in_batch, in_batch}), "crashed crashed");
  EXPECT_THROW(statuses_after({in_batch, in_batch, in_batch}), MachineError);
}

TEST_F(Supervising, AFailureInACaptureGetsOneMoreChanceWithoutIt) {
  const Mishap in_capture{{.owner = variant_at(0), .capturing = true}, fault};
  const measure::Evidence once = crashes_after({in_capture});
  ASSERT_EQ(once.size(), 1);
  EXPECT_EQ(once[0].failure.kind, Failure::Kind::not_captured);
  const measure::Evidence twice = crashes_after({in_capture, in_capture});
  ASSERT_EQ(twice.size(), 1);
  EXPECT_EQ(twice[0].failure.kind, Failure::Kind::other);
  EXPECT_EQ(twice[0].subject, variant_at(0));
}

TEST_F(Supervising, AFaultOfTheMachineIsNoVariants) {
  EXPECT_THROW(statuses_after({{{variant_at(0)}, {}, SIGKILL}}), MachineError);
  const Mishap cache_deleted{{variant_at(0)}, fault, 0, [&] { fs::remove(module); }};
  tasks_made = 0;
  EXPECT_EQ(statuses_after({cache_deleted}), "ok ok");
  EXPECT_EQ(tasks_made, 2);
  EXPECT_THROW(statuses_after(std::deque(4, cache_deleted)), MachineError);
}

}  // namespace
}  // namespace gpuexp::worker
