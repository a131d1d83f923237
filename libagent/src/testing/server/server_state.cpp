#include "testing/server/server_state.hpp"

namespace libagent::testing {

std::size_t ServerState::connection_opened() {
  const std::scoped_lock lock(mutex_);
  ++counts_.open_connections;
  return counts_.connections++;
}

void ServerState::connection_closed() {
  const std::scoped_lock lock(mutex_);
  --counts_.open_connections;
  changed_.notify_all();
}

ServerReply ServerState::answer(const ReceivedRequest& request) {
  {
    const std::scoped_lock lock(mutex_);
    ++counts_.requests;
    if (options_.record) requests_.push_back(request);
    changed_.notify_all();
  }
  // Unlocked, so that the handler may query the server.
  try {
    return handler_(request);
  } catch (const std::exception& error) {
    return {.status = 500, .body = std::string("the handler threw: ") + error.what()};
  } catch (...) {
    return {.status = 500, .body = "the handler threw"};
  }
}

ServerState::Counts ServerState::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

std::vector<ReceivedRequest> ServerState::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

bool ServerState::wait_until(const std::function<bool(const Counts&)>& condition,
                             std::chrono::milliseconds timeout) const {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, timeout, [&] { return condition(counts_); });
}

}  // namespace libagent::testing
