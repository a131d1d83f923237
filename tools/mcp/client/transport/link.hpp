#pragma once

#include "mcp/client/settings.hpp"
#include "mcp/client/transport/pending.hpp"
#include "mcp/wire/versions.hpp"
#include "support/async/semaphore.hpp"

#include <libagent/core/context.hpp>

#include <map>

namespace libagent::mcp {

struct Outgoing {
  std::string_view method;
  std::string members{};  ///< Of the parameters: JSON text without the braces and without `_meta`.
  Headers headers{};      ///< Those that mirror the body, for stateless HTTP.
  Duration timeout{};
  Clock::time_point last_moment = Clock::time_point::max();  ///< However often progress renews the timeout.
  AgentContext* context = nullptr;                           ///< Is told of progress.
};

/// The connection was gone before the server took the request, so it is safe to send that on a new one.
class NotDelivered : public Error {
 public:
  explicit NotDelivered(const Error& error) : Error(error) {}
};

/// One connection to a server: a child's life, or an HTTP session. Matches responses to requests, on any thread; a
/// derived class moves the bytes.
class Link : public std::enable_shared_from_this<Link> {
 public:
  explicit Link(std::shared_ptr<const ClientSettings> settings);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  virtual asio::awaitable<void> open() { co_return; }
  /// The result. The caller's executor serves the server's requests meanwhile.
  asio::awaitable<json::value> request(const Outgoing& outgoing);
  /// Sends a notification or a response, and waits until the server has it.
  asio::awaitable<void> tell(std::string text);
  /// Opens the stream on which the server says that its tools changed, unless it is open or there is none.
  asio::awaitable<void> watch();

  /// Fails what is pending, and starts to end the connection.
  void close();
  bool finished() const { return finished_; }
  asio::awaitable<void> wait_until_finished();

  bool usable() const { return usable_; }
  /// Grows whenever the server's tools may have changed.
  std::uint64_t changes() const { return changes_; }

  /// `version` is static.
  void speak(const std::string_view* version) { version_ = version; }
  std::string_view version() const;
  bool stateless() const { return version_ == &stateless_version; }
  /// Whether requests need `Outgoing::headers`.
  bool mirrors() const { return stateless() && settings_->http; }

  // What the server said that it can do; set before the link is shared.
  bool has_tools = false;
  bool announces_changes = false;

 protected:
  /// Starts to send, on `executor` if that takes work of its own. A message that is no request is done once it is sent.
  virtual void transmit(const std::shared_ptr<Pending>& pending, const asio::any_io_executor& executor) = 0;
  /// Ends the connection, and calls `mark_finished` at last. Called once.
  virtual void shut() = 0;
  /// Whether a handshake server's own messages need a GET.
  virtual bool needs_get() const { return false; }

  /// Takes the text of a message or a batch, which came in reply to `origin` if that is known. False if it is not JSON.
  bool receive(std::string_view text, Pending* origin);
  /// If `text` plainly is a result, leaves parsing it to the thread of the caller who awaits it. The library's one
  /// thread then only sorts, however many callers there are.
  bool hand_over(std::string_view text);
  std::shared_ptr<Pending> find(std::int64_t id);
  void fail_pending(const Error& error);
  /// Fails what is pending and all later requests.
  void end_with(const Error& reason);
  /// Later requests go to a new link.
  void retire() { usable_ = false; }
  void note_change() { ++changes_; }
  /// A message's exchange failed. If it was the watch, and the failure may pass, the watch is opened again later.
  void note_failure(const Pending& pending, const std::exception_ptr& failure);
  /// The server has accepted the watch. It announces no change from before then, so an earlier listing is not trusted.
  void note_opening(Pending& watch);
  void mark_finished();
  /// Waits until the server has accepted or refused a stream, or `time` has passed.
  static asio::awaitable<void> await_opening(Pending& stream, Duration time);

  const std::shared_ptr<const ClientSettings> settings_;
  const asio::any_io_executor home_;  // For what outlasts a call.

 private:
  void register_request(const std::shared_ptr<Pending>& pending);
  std::shared_ptr<Pending> prepare(const Outgoing& outgoing);
  asio::awaitable<json::value> await_result(Pending& pending, const Outgoing& outgoing);
  asio::awaitable<void> serve(const RpcMessage& request, Clock::time_point deadline);
  json::value result_in(std::string_view response) const;
  void abandon(Pending& pending);
  /// For a caller who leaves; safe while its context is being destroyed. True if no answer had come.
  bool withdraw(Pending& pending);
  void pass_on_questions(std::span<RpcMessage> unread);
  void decline(const RpcMessage& question);
  void tell_later(std::string text);
  void dispatch(RpcMessage message, Pending* origin);
  void on_request(RpcMessage& request, Pending* origin);
  void on_notification(RpcMessage& notification, Pending* origin);

  std::atomic<const std::string_view*> version_ = nullptr;
  std::atomic<std::int64_t> next_id_ = 1;
  std::atomic<std::uint64_t> changes_ = 0;
  std::atomic<std::uint64_t> questions_asked_ = 0;
  std::atomic<std::uint64_t> questions_settled_ = 0;
  std::atomic<bool> usable_ = true;
  std::atomic<bool> closing_ = false;
  std::atomic<bool> finished_ = false;
  AsyncSemaphore finish_{0};

  std::mutex mutex_;
  std::map<std::int64_t, std::shared_ptr<Pending>> pending_;
  std::shared_ptr<Pending> watch_;
  std::optional<Error> ending_;
};

std::shared_ptr<Link> make_stdio_link(std::shared_ptr<const ClientSettings> settings);
std::shared_ptr<Link> make_streamable_link(std::shared_ptr<const ClientSettings> settings);
std::shared_ptr<Link> make_sse_link(std::shared_ptr<const ClientSettings> settings);

}  // namespace libagent::mcp
