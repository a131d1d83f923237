#pragma once

#include <libagent/core/llm.hpp>
#include <libagent/core/tool.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <type_traits>

namespace libagent {

/// What a hook throws to reject a call or its result. For a tool, the model is told the text and the run goes on. For
/// a model, the call fails with `ErrorCode::vetoed`.
class Veto : public ToolError {
 public:
  using ToolError::ToolError;
};

/// A function or a coroutine of `Parameters` that returns nothing. Copies share it, and it may run on several threads
/// at once.
template <class... Parameters>
class Hook {
 public:
  Hook() = default;
  template <std::invocable<Parameters...> Callable>
    requires(!std::is_same_v<Callable, Hook>)
  Hook(Callable callable) : callable_(std::make_shared<Callable>(std::move(callable))), call_(&run<Callable>) {}

  explicit operator bool() const { return callable_ != nullptr; }
  boost::asio::awaitable<void> operator()(Parameters... values) const {
    if (!callable_) throw std::bad_function_call();
    return call_(callable_, values...);
  }
  /// The same for all copies of one hook.
  const void* get_identity() const { return callable_.get(); }

 private:
  template <class Callable>
  static boost::asio::awaitable<void> run(std::shared_ptr<void> erased, Parameters... values) {
    const auto callable = std::static_pointer_cast<Callable>(std::move(erased));
    using Returned = std::invoke_result_t<Callable&, Parameters...>;
    if constexpr (std::is_same_v<Returned, boost::asio::awaitable<void>>) {
      co_await (*callable)(values...);
    } else {
      static_assert(std::is_void_v<Returned>, "libagent: a hook returns nothing. Change its argument, or throw Veto");
      (*callable)(values...);
      co_return;
    }
  }

  std::shared_ptr<void> callable_;
  boost::asio::awaitable<void> (*call_)(std::shared_ptr<void>, Parameters...) = nullptr;
};

/// A tool call as a hook sees it.
struct ToolUse {
  std::string_view tool;
  boost::json::object arguments;  ///< Valid, with defaults filled in. Changed ones are validated again.
  AgentContext& context;
  std::exception_ptr error{};  ///< For `after_tool`: what the tool threw, or null if it returned.
};

/// Code that runs around each call. A hook changes what it takes by non-const reference, or throws `Veto`.
struct Hooks {
  Hook<Request&> before_model{};
  /// While this is set, a stream gets the reply's text only once the hook has passed it, in one piece.
  Hook<const Request&, Reply&> after_model{};
  /// Is called before a person is asked for approval, and again before the approved call is made.
  Hook<ToolUse&> before_tool{};
  /// If the tool threw, the output is the text of its failure, and the call remains a failure.
  Hook<const ToolUse&, ToolOutput&> after_tool{};
};

/// Each applies the two hooks of its kind, outside a tool's other wrappers.
/// `AgentConfig::hooks` applies all four to a whole run, with the agents inside it.
LLM with_hooks(const LLM& llm, Hooks hooks);
Tool with_hooks(const Tool& tool, Hooks hooks);

}  // namespace libagent
