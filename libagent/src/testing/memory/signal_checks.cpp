#include "testing/memory/coordinator_probe.hpp"

#include <algorithm>
#include <mutex>

namespace libagent::testing::memory_checks {
namespace {

class SignalRecorder {
 public:
  SignalHandler make_handler() {
    return [this](std::string_view payload) {
      const std::scoped_lock lock(mutex_);
      payloads_.emplace_back(payload);
    };
  }

  Texts get_payloads() {
    const std::scoped_lock lock(mutex_);
    return payloads_;
  }

 private:
  std::mutex mutex_;
  Texts payloads_;
};

// Any one signal may be lost, so it publishes until one arrives. Returns false if none does.
asio::awaitable<bool> publish_until_received(BaseCoordinator& coordinator, std::string topic, std::string payload,
                                             SignalRecorder& recorder) {
  constexpr int max_attempts = 200;
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    coordinator.publish(topic, payload);
    co_await sleep_for(a_while);
    if (std::ranges::count(recorder.get_payloads(), payload) > 0) co_return true;
  }
  co_return false;
}

asio::awaitable<void> check_signals(Probe& p) {
  BaseCoordinator& coordinator = *p.store.get_coordinator();
  const std::string binary("\0\xFF\n", 3);
  const std::string topic = p.tenant + binary;
  SignalRecorder first;
  SignalRecorder second;
  SignalRecorder other;
  Subscription first_subscription = coordinator.subscribe(topic, first.make_handler());
  const Subscription second_subscription = coordinator.subscribe(topic, second.make_handler());
  const Subscription other_subscription = coordinator.subscribe(p.tenant, other.make_handler());
  const std::string_view delivered = "A signal of any bytes reaches every subscriber of its topic.";
  const bool is_received = co_await publish_until_received(coordinator, topic, binary, first);
  p.expect(is_received, delivered);
  if (!is_received) co_return;

  for (char digit = '0'; digit <= '9'; ++digit) coordinator.publish(topic, std::string(1, digit));
  co_await publish_until_received(coordinator, topic, "end", first);
  first_subscription.reset();
  Texts digits = first.get_payloads();
  const std::size_t received_count = digits.size();
  std::erase_if(digits, [](const std::string& payload) { return payload.size() != 1; });
  p.expect(!digits.empty() && std::ranges::adjacent_find(digits, std::greater_equal()) == digits.end(),
           "Signals arrive in order, and none is repeated.");

  p.expect(co_await publish_until_received(coordinator, topic, "later", second), delivered);
  p.expect(first.get_payloads().size() == received_count, "A handler is not called after its subscription has ended.");
  p.expect(other.get_payloads().empty(), "A signal reaches no subscriber of another topic.");
}

}  // namespace

std::vector<Check> get_signal_checks() { return {{"signals", check_signals}}; }

}  // namespace libagent::testing::memory_checks
