#include "mcp/client/transport/pending.hpp"

#include <boost/asio/post.hpp>

namespace libagent::mcp {

bool Pending::offer(RpcMessage& message) {
  // A burst of progress must leave room for questions.
  const std::size_t extra_room = message.kind == RpcMessage::Kind::request ? 256 : 0;
  const std::scoped_lock lock(mutex_);
  const std::size_t waiting = news_.messages.size();
  if (done_ || background || (waiting >= max_progress && waiting - max_progress >= extra_room)) return false;
  news_.messages.push_back(std::move(message));
  wakeup.notify();
  return true;
}

void Pending::finish(json::value result, std::exception_ptr error, std::string unparsed) {
  {
    const std::scoped_lock lock(mutex_);
    if (done_.exchange(true)) return;
    news_.result = std::move(result);
    news_.error = std::move(error);
    news_.unparsed = std::move(unparsed);
    news_.done = true;
  }
  wakeup.notify();
}

void Pending::hurry_carrier() const {
  const auto task = carrier_has_head ? nullptr : carrier.lock();
  if (!task) return;
  asio::post(task->get_executor(), [task] {
    if (!task->is_finished()) task->set_deadline(deadline_after(Duration(250)));
  });
}

void Pending::mark_open() {
  opened_ = true;
  wakeup.notify();
}

Pending::News Pending::take() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(news_, {});
}

}  // namespace libagent::mcp
