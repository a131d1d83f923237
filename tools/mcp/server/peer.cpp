#include "mcp/server/peer.hpp"

#include <libagent/core/text.hpp>

namespace libagent::mcp {

void Peer::Request::cancel() const {
  if (const auto running = task.lock()) access.cancel(*running);
}

bool Peer::begin(const std::string& key, const std::shared_ptr<CancellableTask>& task, bool endless) {
  const std::scoped_lock lock(mutex_);
  return requests_
      .emplace(key, Request{task, ShutdownGuard<CancellableTask>::get_instance(task->get_executor()), endless})
      .second;
}

void Peer::end(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  requests_.erase(key);
}

void Peer::cancel_requests(bool only_endless) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, request] : requests_) {
    if (request.endless || !only_endless) request.cancel();
  }
}

std::size_t Peer::requests() {
  const std::scoped_lock lock(mutex_);
  return requests_.size();
}

void Peer::hear(RpcMessage message) {
  const std::scoped_lock lock(mutex_);
  const JsonView cancelled = JsonView(message.body)["requestId"];
  if (message.method == "notifications/cancelled" && cancelled) {
    const auto found = requests_.find(json_text(*cancelled));
    if (found != requests_.end()) found->second.cancel();
  } else if (message.is_response()) {
    const auto question = questions_.extract(JsonView(message.id).count());
    if (!question) return;
    question.mapped()->response = std::move(message);
    question.mapped()->answered.notify();
  }
}

asio::awaitable<json::object> Peer::ask(Outlet& outlet, std::string_view method, json::object params,
                                        Duration timeout) {
  const auto question = std::make_shared<Question>();
  std::unique_lock lock(mutex_);
  const std::int64_t id = next_question_++;
  questions_.emplace(id, question);
  lock.unlock();
  outlet.send(request_text(id, method, to_valid_utf8(json_text(params))));
  const AsyncEvent::Cause cause = co_await question->answered.wait_nothrow(deadline_after(timeout));
  lock.lock();
  questions_.erase(id);
  lock.unlock();
  if (cause == AsyncEvent::Cause::cancelled) throw_cancelled();
  RpcMessage& response = question->response;
  if (response.kind == RpcMessage::Kind::result && response.body.is_object())
    co_return std::move(response.body.get_object());
  const std::string why = response.kind == RpcMessage::Kind::error ? response.error().what() : "no answer came";
  throw ToolError("The client did not fulfil " + std::string(method) + ": " + why);
}

}  // namespace libagent::mcp
