#include "core/llm/output_tool.hpp"
#include "support/namespace.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/llm.hpp>

namespace libagent {
namespace {

asio::awaitable<Reply> complete_unobserved(LLM llm, Request request) {
  check_calls_are_answered(request.messages);
  ReplyObserver observer;
  co_return co_await llm.complete(request, observer);
}

}  // namespace

ToolChoice::ToolChoice(Mode chosen, std::string name) : mode(chosen), tool(std::move(name)) {}

asio::awaitable<void> ReplyObserver::drained() { co_return; }

asio::awaitable<void> ReplyObserver::wait_before_retry(const Error& /*error*/, Duration delay) {
  if (delay > Duration::zero()) co_await sleep_for(delay);
}

BaseLLM& LLM::model() const {
  if (!model_) throw Error(ErrorCode::invalid_config, "no model was given: set `llm`, for example with make_llm");
  return *model_;
}

asio::awaitable<Reply> LLM::complete(std::string prompt) const {
  Request request;
  request.messages.push_back(Message::user(std::move(prompt)));
  return complete(std::move(request));
}

asio::awaitable<Reply> LLM::complete(Request request) const { return complete_unobserved(*this, std::move(request)); }

asio::awaitable<Reply> LLM::complete(const Request& request, ReplyObserver& observer) const {
  if (request.output && !model().supports_output(request))
    return detail::complete_with_output_tool(model(), request, observer);
  return model().complete(request, observer);
}

}  // namespace libagent
