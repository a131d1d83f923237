#include "fault/injection.hpp"

#include "fault/relay.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>

#include <filesystem>
#include <fstream>

namespace libagent::testing {
namespace {

constexpr Duration ample = 60s;

// Zombies too.
std::string child_processes() {
  std::set<std::string> ids;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream listed(thread.path() / "children");
    ids.insert(std::istream_iterator<std::string>(listed), {});
  }
  return ::testing::PrintToString(ids);
}

int count_steps(unsigned short server_port, const AttemptAt& make_attempt) {
  const Relay relay(server_port, -1, Relay::Blow::reset, nullptr);
  asio::io_context io;
  EXPECT_TRUE(succeeds(io, make_attempt(relay.port(), ample)));
  return relay.steps();
}

// False if the work had fewer steps this time.
bool inject_at(int step, Fault fault, unsigned short server_port, const AttemptAt& make_attempt,
               const std::atomic<bool>& uncancellable) {
  std::atomic<bool> struck = false;
  std::atomic<bool> may_go_on = false;
  asio::cancellation_signal signal;
  std::mutex mutex;
  asio::io_context* attempting = nullptr;
  Relay relay(server_port, step, fault == Fault::fail ? Relay::Blow::reset : Relay::Blow::silence, [&] {
    struck = true;
    may_go_on = uncancellable.load();
    const std::scoped_lock lock(mutex);
    if (fault == Fault::cancel && attempting != nullptr)
      asio::post(*attempting, [&] { signal.emit(asio::cancellation_type::terminal); });
  });
  {
    asio::io_context io;
    const auto set_attempting = [&](asio::io_context* context) {
      const std::scoped_lock lock(mutex);
      attempting = context;
    };
    const Attempt attempt = make_attempt(relay.port(), fault == Fault::cancel ? ample / 3 : Duration(120));
    set_attempting(&io);
    if (fault == Fault::cancel) {
      succeeds(io, attempt, signal.slot(), [&](const bool& ended) {
        while (!ended && !struck && io.run_one_for(ample) > 0) continue;
        for (const auto due = deadline_after(4s); !ended && io.run_one_until(due) > 0;) continue;
        EXPECT_TRUE(ended || may_go_on) << "cancellation did not end the work";
        relay.end_silence();
      });
    } else {
      succeeds(io, attempt);
    }
    set_attempting(nullptr);
    expect_recovery(io, attempt);
  }
  EXPECT_TRUE(comes_true([&] { return relay.open_connections() == 0; }));
  return struck;
}

}  // namespace

bool succeeds(asio::io_context& io, const Attempt& attempt, asio::cancellation_slot cancellable,
              const std::function<void(const bool& ended)>& meanwhile) {
  bool ended = false;
  std::optional<std::exception_ptr> outcome;
  asio::co_spawn(io, attempt(), asio::bind_cancellation_slot(cancellable, [&](std::exception_ptr thrown) {
                   outcome = std::move(thrown);
                   ended = true;
                 }));
  io.restart();
  if (meanwhile) meanwhile(ended);
  io.run_for(ample);
  if (!io.stopped()) throw std::runtime_error("the work, or something that it left behind, did not end");
  try {
    if (outcome.value()) std::rethrow_exception(*outcome);
    return true;
  } catch (const Error& error) {
    EXPECT_NE(error.code(), ErrorCode::internal) << error.what();
  } catch (const boost::system::system_error& error) {
    EXPECT_TRUE(cancellable.is_connected() && error.code() == asio::error::operation_aborted) << error.what();
  }
  return false;
}

// More than once, since a short patience may also run out on a busy machine.
void expect_recovery(asio::io_context& io, const Attempt& attempt) {
  EXPECT_TRUE(comes_true([&] { return succeeds(io, attempt); }));
}

void inject_at_every_step(Fault fault, unsigned short server_port, const AttemptAt& make_attempt,
                          const std::atomic<bool>& uncancellable) {
  static int series = 0;
  const std::string children = child_processes();
  const int steps = count_steps(server_port, make_attempt);
  const auto descriptors = open_descriptors();
  int injected = 0;
  for (int step = 0; step < steps && !::testing::Test::HasFailure(); ++step) {
    SCOPED_TRACE("step " + std::to_string(step) + " of " + std::to_string(steps));
    injected += inject_at(step, fault, server_port, make_attempt, uncancellable) ? 1 : 0;
  }
  EXPECT_GT(injected, steps / 2);
  EXPECT_TRUE(comes_true([&] { return open_descriptors() <= descriptors; }));
  EXPECT_TRUE(comes_true([&] { return child_processes() == children; })) << child_processes();
  ::testing::Test::RecordProperty("faults_" + std::to_string(++series), injected);
}

}  // namespace libagent::testing
