#include "core/llm/circuit_breaker.hpp"
#include "core/llm/rate_limit/provider_rejection.hpp"
#include "support/namespace.hpp"

#include <libagent/core/fallback.hpp>

#include <algorithm>
#include <mutex>

namespace libagent {
namespace {

enum class FailureClass : std::uint8_t {
  provider,  ///< Try the next model, and record a failure in this one's circuit breaker.
  request,   ///< Try the next model, which may accept the request.
  fatal,     ///< Rethrow.
};

FailureClass classify_failure(const Error& error) {
  using enum ErrorCode;
  switch (error.code()) {
    case auth:
    case spent_credit:
    case overloaded:
    case truncated:
    case timeout:
    case connection:
    case tls:
    case protocol:
    case internal:
      return FailureClass::provider;
    case rate_limit:
      return is_provider_rate_limit(error) ? FailureClass::provider : FailureClass::request;
    case bad_request:  // A 404 says that the model is gone.
      return error.details().status == 404 ? FailureClass::provider : FailureClass::request;
    case context_too_long:
    case invalid_config:
    case invalid_output:
    case limit_exceeded:
      return FailureClass::request;
    default:
      return FailureClass::fatal;
  }
}

// Whether the request timed out, here or at a gateway. A `connection` error with a 4xx status is a proxy's refusal.
bool is_final_timeout(const Error& error) {
  if (error.details().retryable) return false;
  if (error.code() == ErrorCode::connection) return error.details().status / 100 != 4;
  return error.code() == ErrorCode::timeout || error.code() == ErrorCode::truncated;
}

// Repeating the list would bill a request again that has timed out, and whose model `may_still_generate`.
Error make_list_error(const Error& last_error, const std::string& summary, bool may_still_generate) {
  ErrorDetails details = last_error.details();
  if (may_still_generate) details.retryable = false;
  return {last_error.code(), summary, std::move(details)};
}

class FallbackLLM final : public BaseLLM {
 public:
  FallbackLLM(const std::vector<LLM>& models, FallbackOptions options) : options_(std::move(options)) {
    for (const LLM& llm : models) {
      name_ += (name_.empty() ? "" : " or ") + llm.name();
      members_.push_back({llm, CircuitBreaker(options_.failure_threshold, options_.cooldown)});
    }
  }

  std::string name() const override { return name_; }
  // Each member gets the request as it is, and handles `request.output` itself.
  bool supports_output(const Request& /*request*/) const override { return true; }

  boost::asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override {
    const auto cancellation = co_await boost::asio::this_coro::cancellation_state;
    const Member* const forced_probe = select_probe_if_all_open();
    std::optional<Error> last_error;
    std::string error_summary;
    bool may_still_generate = false;
    for (Member& member : members_) {
      Attempt attempt(*this, member, &member == forced_probe);
      if (!attempt.permit) {
        error_summary += "; " + member.llm.name() + ": skipped after repeated failures";
        continue;
      }
      if (last_error) observer.on_restart();
      try {
        if (last_error) co_await observer.wait_before_retry(*last_error, Duration::zero());
        Reply reply = co_await member.llm.complete(request, observer);
        attempt.outcome = CircuitBreaker::Outcome::success;
        co_return reply;
      } catch (const Error& error) {
        const FailureClass failure_class = classify_failure(error);
        if (failure_class == FailureClass::fatal || cancellation.cancelled() != boost::asio::cancellation_type::none)
          throw;
        if (failure_class == FailureClass::provider) attempt.outcome = CircuitBreaker::Outcome::failure;
        may_still_generate |= is_final_timeout(error);
        last_error = error;
      } catch (const std::exception& error) {
        // From a host's own model, or its API key source.
        if (cancellation.cancelled() != boost::asio::cancellation_type::none) throw;
        attempt.outcome = CircuitBreaker::Outcome::failure;
        last_error = Error(ErrorCode::internal, error.what());
      }
      error_summary += "; " + format_failure(member, *last_error);
      if (options_.on_failure) options_.on_failure(member.llm.name(), *last_error);
    }
    error_summary.replace(0, 1, "no model replied:");
    if (!last_error) throw Error(ErrorCode::overloaded, error_summary, {.retryable = true});
    throw make_list_error(*last_error, error_summary, may_still_generate);
  }

 private:
  struct Member {
    LLM llm;
    CircuitBreaker breaker;
  };

  // Records the outcome when destroyed, so that a cancelled or abandoned probe releases its permit.
  struct Attempt {
    Attempt(FallbackLLM& owner, Member& member, bool ignore_cooldown) : mutex(owner.mutex_), breaker(member.breaker) {
      const std::scoped_lock lock(mutex);
      permit = ignore_cooldown ? breaker.admit_probe(get_current_time()) : breaker.admit(get_current_time());
    }
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;
    ~Attempt() {
      const std::scoped_lock lock(mutex);
      if (permit) breaker.record(*permit, outcome, get_current_time());
    }

    std::mutex& mutex;
    CircuitBreaker& breaker;
    std::optional<CircuitBreaker::Permit> permit;
    CircuitBreaker::Outcome outcome = CircuitBreaker::Outcome::unknown;
  };

  // Returns the member whose circuit opened first. Rejecting every call for a whole cooldown would outlast a short
  // outage.
  const Member* select_probe_if_all_open() {
    const std::scoped_lock lock(mutex_);
    if (!std::ranges::all_of(members_, &CircuitBreaker::is_open, &Member::breaker)) return nullptr;
    return &*std::ranges::min_element(members_, {},
                                      [](const Member& member) { return member.breaker.get_open_time(); });
  }

  static std::string format_failure(const Member& member, const Error& error) {
    const std::string model = member.llm.name();
    const std::string what = error.what();
    return what.starts_with(model) ? what : model + ": " + what;
  }

  FallbackOptions options_;
  std::string name_;
  std::mutex mutex_;  // Guards the breakers.
  std::vector<Member> members_;
};

}  // namespace

LLM with_fallback(const std::vector<LLM>& models) { return with_fallback(models, FallbackOptions()); }

LLM with_fallback(const std::vector<LLM>& models, FallbackOptions options) {
  if (models.empty()) throw Error(ErrorCode::invalid_config, "with_fallback needs at least one model");
  if (options.failure_threshold < 1)
    throw Error(ErrorCode::invalid_config, "FallbackOptions::failure_threshold must be at least 1");
  if (options.cooldown < Duration::zero())
    throw Error(ErrorCode::invalid_config, "FallbackOptions::cooldown must not be negative");
  return std::make_shared<FallbackLLM>(models, std::move(options));
}

}  // namespace libagent
