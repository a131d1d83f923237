#pragma once

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <optional>
#include <string>
#include <thread>
#include <vector>

/// What most tests share. They live in `libagent::testing`, so that both namespaces' names are at hand.
namespace libagent::testing {

namespace asio = boost::asio;
namespace json = boost::json;
using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

inline constexpr const char* test_key = "sk-test-0123456789abcdefghij";

/// The `Thrown` that `action` throws. Throws something else if it does not.
template <class Thrown = Error, class Action>
Thrown thrown_by(Action action) {
  try {
    action();
  } catch (const Thrown& thrown) {
    return thrown;
  }
  throw std::logic_error("nothing was thrown");
}

template <class Thrown = RunError, class T>
Thrown failure_of(asio::awaitable<T> work) {
  return thrown_by<Thrown>([&] { wait(std::move(work)); });
}

/// The text of the `invalid_config` error that `make` throws.
inline std::string config_error_of(const std::function<void()>& make) {
  const Error error = thrown_by(make);
  EXPECT_EQ(error.code(), ErrorCode::invalid_config);
  return error.what();
}

json::value json_of(std::string_view text);

/// Options that trust `server`, bring `test_key`, and retry without a real pause.
LLMOptions options_for(const ScriptedServer& server);
LLM llm_at(const ScriptedServer& server, std::string_view spec = "openai:test-model");

/// `add(a, b)`.
Tool add_tool();
/// `hang()`: waits until it is cancelled.
Tool hang_tool();

/// Blocks until `condition` holds. False after 20 seconds.
inline bool comes_true(const std::function<bool()>& condition) {
  for (const auto deadline = deadline_after(20s); !condition(); std::this_thread::sleep_for(2ms)) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

/// Waits until it is cancelled, and counts both its start and that.
struct Hangs {
  asio::awaitable<void> hang() {
    ++started;
    try {
      co_await sleep_for(Duration::max());
    } catch (...) {
      ++cancelled;
      throw;
    }
  }

  std::atomic<int> started = 0;
  std::atomic<int> cancelled = 0;
};

struct Streamed {
  std::vector<Event> events;
  std::optional<RunError> error;

  /// The JSON types in order, with a run of equal deltas as one.
  std::vector<std::string> types() const;
  /// The text deltas joined, as a reader who heeds `Restart` keeps them.
  std::string text() const;

  template <class Payload>
  std::vector<Payload> all() const {
    std::vector<Payload> found;
    for (const auto& event : events) {
      if (const auto* payload = std::get_if<Payload>(&event.payload)) found.push_back(*payload);
    }
    return found;
  }
};

asio::awaitable<Streamed> read_all(EventStream stream);
inline Streamed collect(EventStream stream) { return wait(read_all(std::move(stream))); }

/// Of this process.
std::ptrdiff_t open_descriptors();

/// Sets an environment variable, or with null unsets it, until destroyed.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::string before_;
};

/// A new empty directory, removed with its contents when this is destroyed.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

/// `reply`, with `piece` over and over for its body.
inline ServerReply endless(ServerReply reply, const std::string& piece) {
  reply.body.clear();
  while (reply.body.size() < 1 << 16) reply.body += piece;
  reply.repeat = std::numeric_limits<int>::max();
  return reply;
}

}  // namespace libagent::testing
