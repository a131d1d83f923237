#pragma once

#include <libagent/core/blocking.hpp>
#include <libagent/core/make_tool.hpp>

namespace libagent {
namespace detail {

template <class Found>
struct BlockingSignature;

template <class Returned, class... Parameters>
struct BlockingSignature<Signature<Returned, Parameters...>> {
  using Visible = Signature<Returned, Parameters...>;
  static constexpr bool takes_context = (IsContext<Parameters>::value || ...);

  /// The work owns the function and its arguments, and makes its output before those are gone.
  template <class Callable>
  static auto on(BlockingExecutor executor, std::shared_ptr<Callable> callable) {
    return [executor = std::move(executor), callable = std::move(callable)](Stored<Parameters>... values) {
      return executor.run([callable, ... values = std::move(values)](std::stop_token stop) mutable -> ToolOutput {
        if constexpr (std::is_void_v<Returned>) {
          call(*callable, std::move(stop), std::move(values)...);
          return {};
        } else {
          return ToolOutput(call(*callable, std::move(stop), std::move(values)...));
        }
      });
    };
  }

 private:
  template <class Callable>
  static Returned call(Callable& callable, [[maybe_unused]] std::stop_token stop, Stored<Parameters>&&... values) {
    if constexpr (std::is_invocable_v<Callable&, Parameters...>) {
      return callable(std::move(values)...);
    } else {
      return callable(std::move(stop), std::move(values)...);
    }
  }
};

template <class Returned, class Stop, class... Parameters>
  requires std::is_same_v<std::remove_cvref_t<Stop>, std::stop_token>
struct BlockingSignature<Signature<Returned, Stop, Parameters...>>
    : BlockingSignature<Signature<Returned, Parameters...>> {};

template <class Callable, class... Args>
constexpr bool check_blocking_tool() {
  if constexpr (check_callable<Callable>()) {
    using Blocking = BlockingSignature<SignatureOf<Callable>>;
    constexpr bool plain = !Blocking::takes_context && !Blocking::Visible::is_async;
    static_assert(plain,
                  "libagent: a blocking tool is a plain function without AgentContext&, since it may outlive its call");
    if constexpr (plain) return check_signature<typename Blocking::Visible, Args...>();
  }
  return false;
}

}  // namespace detail

/// As `make_tool`, for a plain function that blocks its thread: it runs on `executor`, never on the event loop. A call
/// that is cancelled or times out is left behind, so the function must own what it captures. To hear of that, it may
/// take a `std::stop_token` first, which has no `arg`.
template <class Callable, class... Args>
Tool make_blocking_tool(BlockingExecutor executor, std::string name, std::string description, Callable callable,
                        const Args&... args) {
  if constexpr (detail::check_blocking_tool<Callable, Args...>()) {
    using Blocking = detail::BlockingSignature<detail::SignatureOf<Callable>>;
    auto start = Blocking::on(std::move(executor), std::make_shared<Callable>(std::move(callable)));
    return make_tool(std::move(name), std::move(description), std::move(start), args...);
  } else {
    return std::shared_ptr<BaseTool>();  // Only so that the failed check stays the one error.
  }
}

}  // namespace libagent
