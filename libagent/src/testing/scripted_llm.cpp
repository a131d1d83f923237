#include <libagent/testing/chat_replies.hpp>
#include <libagent/testing/scripted_llm.hpp>

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <algorithm>

namespace libagent::testing {
namespace {

ScriptedTurn turn_of(std::vector<Part> parts) {
  ScriptedTurn turn;
  turn.reply.parts = std::move(parts);
  turn.reply.finish = turn.reply.tool_calls().empty() ? FinishReason::stop : FinishReason::tool_calls;
  turn.reply.usage = Usage{.input_tokens = chat_input_tokens, .output_tokens = chat_output_tokens};
  return turn;
}

}  // namespace

ScriptedTurn say(std::string text) { return turn_of({Text{std::move(text)}}); }

ScriptedTurn call(std::string tool, std::string arguments) {
  return turn_of({ToolCall{"", std::move(tool), std::move(arguments)}});
}

ScriptedTurn together(const std::vector<ScriptedTurn>& turns) {
  std::vector<Part> parts;
  for (const auto& turn : turns) parts.insert(parts.end(), turn.reply.parts.begin(), turn.reply.parts.end());
  return turn_of(std::move(parts));
}

ScriptedTurn fail(Error error) { return {.error = std::move(error)}; }

ScriptedLLM::ScriptedLLM(std::vector<ScriptedTurn> turns) {
  if (turns.empty()) throw Error(ErrorCode::invalid_config, "a script needs at least one turn");
  script_ = [this, turns = std::move(turns)](const Request& request) {
    const std::scoped_lock lock(mutex_);
    requests_.push_back(request);
    return turns[std::min(requests_.size(), turns.size()) - 1];
  };
}

std::vector<Request> ScriptedLLM::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

boost::asio::awaitable<Reply> ScriptedLLM::complete(const Request& request, ReplyObserver& observer) {
  ScriptedTurn turn = script_(request);
  // Always suspends, as a real model does.
  if (turn.delay > Duration::zero()) {
    co_await sleep_for(turn.delay);
  } else {
    co_await boost::asio::post(boost::asio::use_awaitable);
  }
  if (const std::string reasoning = turn.reply.reasoning(); !reasoning.empty()) observer.on_reasoning(reasoning);
  const std::string text = turn.reply.text();
  for (std::string_view rest = text; !rest.empty();) {
    if (observer.congested()) co_await observer.drained();
    const std::string_view word = rest.substr(0, rest.find(' ', 1));
    observer.on_text(word);
    rest.remove_prefix(word.size());
  }
  if (turn.error && turn.reply.usage) observer.on_discarded(*turn.reply.usage);
  if (turn.error) throw Error(*turn.error);
  co_return std::move(turn.reply);
}

}  // namespace libagent::testing
