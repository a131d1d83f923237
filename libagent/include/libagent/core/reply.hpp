#pragma once

#include <libagent/core/async.hpp>
#include <libagent/core/error.hpp>
#include <libagent/core/message.hpp>
#include <libagent/core/usage.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace libagent {

BOOST_DEFINE_ENUM_CLASS(FinishReason, stop, tool_calls, length, content_filter, refusal)

/// A model's whole reply. One that broke off is never a `Reply`, but an `Error`.
struct Reply {
  std::vector<Part> parts{};  ///< A call's id is empty where the provider gave none.
  FinishReason finish = FinishReason::stop;
  std::optional<Usage> usage{};
  std::string refusal{};
  std::string finish_raw{};  ///< The provider's own word for `finish`.
  std::string origin{};      ///< See `Message::origin`.
  std::string request_id{};
  /// Not empty if the reply is unusable: what an agent tells the model before it asks again.
  std::string correction{};
  /// The tools that a wrapper, such as a `before_model` hook, removed from the request. An agent does not run them.
  std::vector<std::string> withheld_tools{};

  /// The `provider:model` that answered, which behind a fallback may be any of several. Empty without an `origin`.
  std::string_view model() const { return std::string_view(origin).substr(0, origin.rfind('@')); }
  std::string text() const { return text_of(parts); }
  std::string reasoning() const { return text_of<Reasoning>(parts); }
  std::vector<const ToolCall*> tool_calls() const { return parts_of<ToolCall>(parts); }
};

/// What a provider's response headers say about one of its limits.
struct Quota {
  std::optional<double> limit{};
  std::optional<double> remaining{};
  std::optional<Duration> reset{};  ///< Until the whole limit is available again.
};

struct RateLimitReport {
  Quota requests{};
  Quota tokens{};
};

/// Hears a reply as it arrives. Calls never overlap, each text is valid UTF-8, and a view lasts for the call.
/// This base class ignores everything.
class ReplyObserver {
 public:
  ReplyObserver() = default;
  ReplyObserver(const ReplyObserver&) = delete;
  ReplyObserver& operator=(const ReplyObserver&) = delete;
  virtual ~ReplyObserver() = default;

  virtual void on_text(std::string_view /*delta*/) {}
  virtual void on_reasoning(std::string_view /*delta*/) {}
  /// A whole thought, from a model that states one apart from its text.
  virtual void on_thought(std::string_view /*thought*/) {}
  /// The attempt failed and another follows: all that was heard so far is withdrawn.
  virtual void on_restart() {}
  virtual void on_rate_limits(const RateLimitReport& /*report*/) {}
  /// The usage of an attempt whose reply will not be returned, because it failed, was cancelled or was vetoed. What
  /// the provider did not report is estimated.
  virtual void on_discarded(const Usage& /*usage*/) {}

  /// While this is true, the source should stop reading and await `drained`.
  virtual bool congested() { return false; }
  virtual boost::asio::awaitable<void> drained();

  /// True inside a `with_retry`. Another `with_retry` that is called with this observer makes only one attempt.
  virtual bool is_retried_by_caller() const { return false; }
  /// Awaited between an attempt that failed with `error` and the next. Waits for `delay` and for enclosing limiters.
  virtual boost::asio::awaitable<void> wait_before_retry(const Error& error, Duration delay);
  /// True if an enclosing wrapper applies the hook, or charges the run, with this `identity`, so that no inner one
  /// does.
  virtual bool is_applied_by_caller(const void* /*identity*/) const { return false; }
};

/// Passes everything on, so that a wrapper overrides only what it changes.
class ForwardingObserver : public ReplyObserver {
 public:
  explicit ForwardingObserver(ReplyObserver& next) : next_(next) {}

  void on_text(std::string_view delta) override { next_.on_text(delta); }
  void on_reasoning(std::string_view delta) override { next_.on_reasoning(delta); }
  void on_thought(std::string_view thought) override { next_.on_thought(thought); }
  void on_restart() override { next_.on_restart(); }
  void on_rate_limits(const RateLimitReport& report) override { next_.on_rate_limits(report); }
  void on_discarded(const Usage& usage) override { next_.on_discarded(usage); }
  bool congested() override { return next_.congested(); }
  boost::asio::awaitable<void> drained() override { return next_.drained(); }
  bool is_retried_by_caller() const override { return next_.is_retried_by_caller(); }
  boost::asio::awaitable<void> wait_before_retry(const Error& error, Duration delay) override {
    return next_.wait_before_retry(error, delay);
  }
  bool is_applied_by_caller(const void* identity) const override { return next_.is_applied_by_caller(identity); }

 private:
  ReplyObserver& next_;
};

}  // namespace libagent
