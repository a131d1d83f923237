#pragma once

#include <libagent/core/reply.hpp>
#include <libagent/core/request.hpp>

#include <concepts>
#include <memory>
#include <string>

namespace libagent {

/// A model. Derive from it to add a provider that speaks no known protocol, or to wrap another model.
class BaseLLM {
 public:
  BaseLLM() = default;
  BaseLLM(const BaseLLM&) = delete;
  BaseLLM& operator=(const BaseLLM&) = delete;
  virtual ~BaseLLM() = default;

  /// Such as `openai:gpt-4o-mini`, for messages.
  virtual std::string name() const = 0;

  /// Called by many runs at once, from any thread. Both arguments and this object outlive the call. It must honour
  /// cancellation, and should fail with `Error`, whose `retryable` tells wrappers whether to try again.
  virtual boost::asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) = 0;

  /// Whether `complete` honours `request.output`. If not, the model is given a tool to answer with instead.
  virtual bool supports_output(const Request& /*request*/) const { return false; }
};

/// A cheap shared handle to a model, safe on any thread and with any number of execution contexts.
class LLM {
 public:
  LLM() = default;
  template <std::derived_from<BaseLLM> Model>
  LLM(std::shared_ptr<Model> model) : model_(std::move(model)) {}

  explicit operator bool() const { return model_ != nullptr; }
  /// Throws `Error` with `invalid_config` if the handle is empty.
  BaseLLM& model() const;
  std::string name() const { return model().name(); }

  /// One model call. A reply that was cut by the token limit, filtered or refused is returned, and `finish` says so.
  boost::asio::awaitable<Reply> complete(std::string prompt) const;
  boost::asio::awaitable<Reply> complete(Request request) const;
  /// This handle and both arguments must outlive the call.
  boost::asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) const;

 private:
  std::shared_ptr<BaseLLM> model_;
};

/// The base of a model that adds behaviour to another. Pass `observer`, or a `ForwardingObserver` of it, to the inner
/// model: the retries and rate limits on the two sides of a wrapper cooperate through it.
class LLMWrapper : public BaseLLM {
 public:
  explicit LLMWrapper(LLM inner) : inner_(std::move(inner)) { inner_.model(); }

  const LLM& inner() const { return inner_; }
  std::string name() const override { return inner_.name(); }
  bool supports_output(const Request& /*request*/) const override { return true; }

 private:
  LLM inner_;
};

}  // namespace libagent
