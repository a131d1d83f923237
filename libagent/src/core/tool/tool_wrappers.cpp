#include "core/tool/tool_hooks.hpp"
#include "support/async/cancellable_task.hpp"
#include "support/async/on_exit.hpp"
#include "support/async/semaphore.hpp"
#include "support/text/bounded_output.hpp"
#include "support/tool/deferral.hpp"
#include "support/tool/invocation.hpp"

#include <libagent/core/tool_wrappers.hpp>

namespace libagent {

/// How a built-in wrapper made a tool, so that a wrapper that is applied later can be inserted below it.
struct detail::WrapperLayer {
  /// From the innermost to the outermost.
  enum class Rank { idempotent, retry, concurrency_limit, timeout, output_limit, approval, hooks };
  using Factory = std::function<Tool(const Tool& inner)>;

  /// Inserts a wrapper at its rank. It never moves below a timeout, whose scope the caller has chosen.
  static Tool insert(const Tool& tool, Rank rank, const Factory& factory) {
    const WrapperLayer* outer = tool.data_->layer.get();
    if (outer != nullptr && outer->rank > rank && outer->rank != Rank::timeout) {
      return insert(insert(outer->inner, rank, factory), outer->rank, outer->factory);
    }
    Tool wrapped = factory(tool);
    auto layer = std::make_shared<const WrapperLayer>(WrapperLayer{rank, factory, tool});
    wrapped.data_ = std::make_shared<const Tool::Data>(Tool::Data{wrapped.data_->tool, wrapped.spec(), layer});
    return wrapped;
  }

  Rank rank;
  Factory factory;
  Tool inner;
};

namespace {

using WrapperRank = WrapperLayer::Rank;

template <class Wrapper, class... Arguments>
Tool wrap_tool(const Tool& tool, WrapperRank rank, const Arguments&... arguments) {
  return WrapperLayer::insert(tool, rank,
                              [=](const Tool& inner) { return std::make_shared<Wrapper>(inner, arguments...); });
}

void check_wrapper_rule(bool is_satisfied, const Tool& tool, const std::string& rule) {
  if (!is_satisfied) throw Error(ErrorCode::invalid_config, "the tool '" + tool.name() + "': " + rule);
}

class TimedTool final : public ToolWrapper {
 public:
  TimedTool(Tool inner, Duration limit) : ToolWrapper(std::move(inner)), limit_(limit) {}

  asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& context) override {
    ToolOutput output;
    const auto call = [&]() -> asio::awaitable<void> {
      try {
        output = co_await ToolWrapper::run(std::move(arguments), context);
      } catch (ResultDeferred& deferred) {
        // An external tool has no handler, so the limit can only be meant for its result.
        if (deferred.external_arguments) deferred.timeout = std::min(limit_, deferred.timeout.value_or(limit_));
        throw;
      }
    };
    const auto remove_additions = ContextInternals::make_rollback(context);
    const bool finished = co_await run_with_deadline(deadline_after(limit_), call());
    if (!finished) {
      if (remove_additions) remove_additions();
      throw ToolTimeout(name() + " timed out after " + std::to_string(limit_.count()) +
                        " ms. Its outcome is unknown: it may have taken effect.");
    }
    co_return output;
  }

 private:
  Duration limit_;
};

class IdempotentTool final : public ToolWrapper {
 public:
  using ToolWrapper::ToolWrapper;
  bool idempotent() const override { return true; }
};

class RetryingTool final : public ToolWrapper {
 public:
  RetryingTool(Tool inner, RetryPolicy policy, std::function<bool(const std::exception_ptr&)> worth_retrying)
      : ToolWrapper(std::move(inner)), policy_(policy), worth_retrying_(std::move(worth_retrying)) {}

  asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& context) override {
    const auto cancellation = co_await asio::this_coro::cancellation_state;
    // Every try numbers its nested calls from the same start, so that they get the same idempotency keys.
    std::size_t& call_count = ContextInternals::get_nested_call_count(context);
    const std::size_t initial_call_count = call_count;
    // A later call through this context must not get a key that any try has used.
    std::size_t max_call_count = initial_call_count;
    const OnExit restore_count([&] { call_count = std::max(call_count, max_call_count); });
    const auto remove_additions = ContextInternals::make_rollback(context);
    for (int retry = 0;; ++retry) {
      max_call_count = std::max(max_call_count, std::exchange(call_count, initial_call_count));
      std::optional<Duration> delay;
      try {
        co_return co_await ToolWrapper::run(arguments, context);
      } catch (...) {
        if (cancellation.cancelled() == asio::cancellation_type::none && !is_completing_deferred_call(context))
          delay = get_retry_delay(std::current_exception(), retry);
        if (!delay || (worth_retrying_ && !worth_retrying_(std::current_exception()))) throw;
      }
      if (remove_additions) remove_additions();
      co_await sleep_for(*delay);
    }
  }

 private:
  std::optional<Duration> get_retry_delay(const std::exception_ptr& failure, int retry) const {
    try {
      std::rethrow_exception(failure);
    } catch (const InvalidArguments&) {
      return std::nullopt;
    } catch (const Veto&) {
      return std::nullopt;
    } catch (const Error& error) {
      return policy_.delay_after(error.details(), retry);
    } catch (...) {
      return policy_.delay_after({.retryable = true}, retry);
    }
  }

  RetryPolicy policy_;
  std::function<bool(const std::exception_ptr&)> worth_retrying_;
};

class ConcurrencyLimitedTool final : public ToolWrapper {
 public:
  ConcurrencyLimitedTool(Tool inner, std::shared_ptr<AsyncSemaphore> permits)
      : ToolWrapper(std::move(inner)), permits_(std::move(permits)) {}

  asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& context) override {
    const auto permit = co_await permits_->acquire();
    co_return co_await ToolWrapper::run(std::move(arguments), context);
  }

 private:
  std::shared_ptr<AsyncSemaphore>
      permits_;  // Shared by all the tools that are derived from one `with_concurrency_limit`.
};

class OutputLimitedTool final : public ToolWrapper {
 public:
  OutputLimitedTool(Tool inner, std::size_t bytes) : ToolWrapper(std::move(inner)), bytes_(bytes) {}

  asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& context) override {
    ToolOutput output = co_await ToolWrapper::run(std::move(arguments), context);
    if (output.text().size() > bytes_) output = limit_tool_output(std::move(output), bytes_);
    co_return output;
  }

 private:
  std::size_t bytes_;
};

class ApprovalTool final : public ToolWrapper {
 public:
  ApprovalTool(Tool inner, std::function<bool(const json::object&)> needed)
      : ToolWrapper(std::move(inner)), needed_(std::move(needed)) {
    check_wrapper_rule(
        !changes_arguments(), this->inner(),
        "with_approval cannot wrap a custom wrapper that changes arguments; apply with_approval before that wrapper");
  }

  bool needs_approval(const json::object& arguments) const override {
    return !needed_ || needed_(arguments) || ToolWrapper::needs_approval(arguments);
  }

 private:
  std::function<bool(const json::object&)> needed_;
};

}  // namespace

asio::awaitable<ToolOutput> ToolWrapper::run(json::object arguments, AgentContext& context) {
  return inner_.run(std::move(arguments), context);
}

Tool with_timeout(const Tool& tool, Duration limit) {
  check_wrapper_rule(limit > Duration::zero(), tool, "a timeout must be positive");
  return wrap_tool<TimedTool>(tool, WrapperRank::timeout, limit);
}

Tool idempotent(const Tool& tool) { return wrap_tool<IdempotentTool>(tool, WrapperRank::idempotent); }

Tool with_retry(const Tool& tool, RetryPolicy policy, std::function<bool(const std::exception_ptr&)> worth_retrying) {
  check_wrapper_rule(tool.base().idempotent(), tool,
                     "only an idempotent tool is retried; if repeating a call is harmless, pass idempotent(tool)");
  policy.check();
  return wrap_tool<RetryingTool>(tool, WrapperRank::retry, policy, worth_retrying);
}

Tool with_concurrency_limit(const Tool& tool, std::size_t calls) {
  check_wrapper_rule(calls > 0, tool, "a concurrency limit must be at least 1");
  const auto permits = std::make_shared<AsyncSemaphore>(std::min<std::size_t>(calls, PTRDIFF_MAX));
  return wrap_tool<ConcurrencyLimitedTool>(tool, WrapperRank::concurrency_limit, permits);
}

Tool with_approval(const Tool& tool, std::function<bool(const json::object&)> needed) {
  return wrap_tool<ApprovalTool>(tool, WrapperRank::approval, needed);
}

Tool with_output_limit(const Tool& tool, std::size_t bytes) {
  check_wrapper_rule(bytes > 0, tool, "an output limit must be at least 1 byte");
  return wrap_tool<OutputLimitedTool>(tool, WrapperRank::output_limit, bytes);
}

Tool with_hooks(const Tool& tool, Hooks hooks) { return wrap_tool<HookedTool>(tool, WrapperRank::hooks, hooks); }

}  // namespace libagent
