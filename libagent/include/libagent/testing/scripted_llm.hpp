#pragma once

#include <libagent/core/error.hpp>
#include <libagent/core/llm.hpp>

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace libagent::testing {

/// What a `ScriptedLLM` does for one request.
struct ScriptedTurn {
  Reply reply{};
  Duration delay{};              ///< Before anything is sent. Cancellable.
  std::optional<Error> error{};  ///< Thrown after the reply's text has been streamed.
};

/// A text reply. Like each reply made here, it reports 10 input and 5 output tokens.
ScriptedTurn say(std::string text);
/// A reply that calls one tool, with JSON arguments.
ScriptedTurn call(std::string tool, std::string arguments = "{}");
/// A reply that makes the calls of all of `turns` at once, after their text.
ScriptedTurn together(const std::vector<ScriptedTurn>& turns);
ScriptedTurn fail(Error error);

/// A model that plays a script in process and streams its text word by word. Safe on any thread.
class ScriptedLLM final : public BaseLLM {
 public:
  using Script = std::function<ScriptedTurn(const Request&)>;

  /// Plays `turns` in order, and repeats the last.
  explicit ScriptedLLM(std::vector<ScriptedTurn> turns);
  /// Asks `script`, perhaps on several threads at once. Keeps no requests, so it can serve any number.
  explicit ScriptedLLM(Script script) : script_(std::move(script)) {}

  std::string name() const override { return "scripted"; }
  boost::asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override;

  std::vector<Request> requests() const;

 private:
  Script script_;
  mutable std::mutex mutex_;
  std::vector<Request> requests_;
};

/// `scripted_llm(call("add", R"({"a":1,"b":2})"), say("It is 3."))`
template <std::same_as<ScriptedTurn>... Turns>
std::shared_ptr<ScriptedLLM> scripted_llm(Turns... turns) {
  return std::make_shared<ScriptedLLM>(std::vector<ScriptedTurn>{std::move(turns)...});
}

inline std::shared_ptr<ScriptedLLM> scripted_llm(ScriptedLLM::Script script) {
  return std::make_shared<ScriptedLLM>(std::move(script));
}

}  // namespace libagent::testing
