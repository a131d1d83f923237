// A link's sending side. What comes back is sorted in link_inbound.cpp.

#include "mcp/client/transport/link.hpp"

#include "mcp/client/elicitation.hpp"
#include "mcp/client/transport/background.hpp"
#include "support/async/on_exit.hpp"

namespace libagent::mcp {
namespace {

void report_progress(JsonView report, AgentContext& context) {
  std::optional<double> fraction;
  if (report["progress"].number() && report["total"].number() && (*report["total"]).to_number<double>() > 0) {
    fraction = std::clamp((*report["progress"]).to_number<double>() / (*report["total"]).to_number<double>(), 0.0, 1.0);
  }
  context.progress(std::string(report["message"].text()), fraction);
}

std::string cancelling_reply(const RpcMessage& question) {
  return result_message(question.id, R"({"action":"cancel"})");
}

bool is_passing(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const Error& error) {
    return error.code() == ErrorCode::connection || error.code() == ErrorCode::timeout ||
           error.code() == ErrorCode::auth || error.details().status == 429 || error.details().status > 501;
  } catch (...) {
    return false;  // It was cancelled.
  }
  return false;
}

}  // namespace

void Link::register_request(const std::shared_ptr<Pending>& pending) {
  const std::scoped_lock lock(mutex_);
  if (ending_) throw NotDelivered(*ending_);
  // A handshake request cannot be resent on another link, so it is registered to receive this link's close reason.
  if (!usable_ && pending->method.starts_with("tools/")) {
    throw NotDelivered(settings_->failure(ErrorCode::connection, "is no longer connected"));
  }
  pending_.emplace_hint(pending_.end(), pending->id, pending);
}

Link::Link(std::shared_ptr<const ClientSettings> settings)
    : settings_(std::move(settings)),
      home_(settings_->options.executor ? settings_->options.executor : background_executor()) {}

std::string_view Link::version() const {
  const std::string_view* const version = version_;
  return version != nullptr ? *version : std::string_view();
}

std::shared_ptr<Pending> Link::prepare(const Outgoing& outgoing) {
  auto pending = std::make_shared<Pending>();
  pending->max_progress = settings_->options.max_queued_progress;
  pending->id = next_id_++;
  pending->method = outgoing.method;
  const bool is_call = outgoing.method == "tools/call";
  std::string params;
  params.reserve(outgoing.members.size() + settings_->stateless_meta.size() + 64);
  params.append("{").append(outgoing.members);
  if (is_call || stateless()) {
    params += outgoing.members.empty() ? R"("_meta":{)" : R"(,"_meta":{)";
    if (is_call) params.append(R"("progressToken":)").append(std::to_string(pending->id));
    if (stateless()) params.append(is_call ? "," : "").append(settings_->stateless_meta);
    params += '}';
  }
  pending->text = request_text(pending->id, outgoing.method, params += '}');
  if (mirrors()) pending->headers = outgoing.headers;
  return pending;
}

asio::awaitable<json::value> Link::request(const Outgoing& outgoing) {
  const auto pending = prepare(outgoing);
  register_request(pending);
  const OnExit unregister([&] {
    const std::scoped_lock lock(mutex_);
    pending_.erase(pending->id);
  });
  const OnExit leaving([&] { withdraw(*pending); });
  transmit(pending, co_await asio::this_coro::executor);
  try {
    json::value result = co_await await_result(*pending, outgoing);
    pending->hurry_carrier();
    co_return result;
  } catch (...) {
    abandon(*pending);
    throw;
  }
}

asio::awaitable<json::value> Link::await_result(Pending& pending, const Outgoing& outgoing) {
  for (;;) {
    const auto deadline = std::min(deadline_after(outgoing.timeout), outgoing.last_moment);
    const std::uint64_t settled_before = questions_settled_;
    const AsyncEvent::Cause cause = co_await pending.wakeup.wait_nothrow(deadline);
    if (cause == AsyncEvent::Cause::cancelled) throw_cancelled();
    Pending::News news = pending.take();
    std::span<RpcMessage> unread = news.messages;
    const OnExit leaving([&] { pass_on_questions(unread); });
    while (!unread.empty()) {
      const RpcMessage& message = std::exchange(unread, unread.subspan(1)).front();
      if (message.kind == RpcMessage::Kind::request) {
        co_await serve(message, outgoing.last_moment);
      } else if (outgoing.context != nullptr) {
        report_progress(message.body, *outgoing.context);
      }
    }
    if (news.error) std::rethrow_exception(news.error);
    if (!news.unparsed.empty()) co_return result_in(news.unparsed);
    if (news.done) co_return std::move(news.result);
    const bool overdue = get_current_time() >= outgoing.last_moment;
    // Where all calls share one stream, a question that another call took may be this one's.
    const bool may_have_asked = !needs_get() && questions_asked_ != settled_before;
    if (overdue || (cause == AsyncEvent::Cause::deadline && news.messages.empty() && !may_have_asked)) {
      const std::string limit = overdue ? "max_call_time" : std::to_string(outgoing.timeout.count()) + " ms";
      throw settings_->failure(ErrorCode::timeout,
                               "did not answer " + std::string(outgoing.method) + " within " + limit);
    }
  }
}

asio::awaitable<void> Link::serve(const RpcMessage& request, Clock::time_point deadline) {
  // The question may be another call's, so the server must get a reply however this call ends.
  std::optional<std::string> owed = cancelling_reply(request);
  ++questions_asked_;
  const OnExit settling([&] {
    if (owed) tell_later(std::move(*owed));
    ++questions_settled_;
  });
  const json::value answer = co_await elicit(*settings_, request.body, deadline);
  owed = result_message(request.id, json_text(answer));
  try {
    co_await tell(*owed);
    owed.reset();
  } catch (const NotDelivered& error) {
    // The call that asked was delivered, and must not be sent again.
    throw Error(error.code(), error.what(), error.details());
  }
}

void Link::abandon(Pending& pending) {
  const bool unanswered = withdraw(pending);
  // A server that answered with an error keeps its connection, which is on its way back to the pool.
  unanswered || !usable_ ? pending.cancel_carrier() : pending.hurry_carrier();
}

bool Link::withdraw(Pending& pending) {
  const bool unanswered = !pending.done();
  pending.finish(nullptr);
  Pending::News unread = pending.take();
  pass_on_questions(unread.messages);
  // On stateless HTTP, closing the response is the cancellation.
  if (unanswered && !mirrors() && pending.method.starts_with("tools/")) {
    tell_later(notification_text("notifications/cancelled", R"({"requestId":)" + std::to_string(pending.id) + "}"));
  }
  return unanswered;
}

void Link::pass_on_questions(std::span<RpcMessage> unread) {
  for (RpcMessage& message : unread) {
    if (message.kind != RpcMessage::Kind::request) continue;
    // Where each call has a stream of its own, the question was most likely for the call that is leaving.
    needs_get() ? decline(message) : on_request(message, nullptr);
  }
}

void Link::decline(const RpcMessage& question) { tell_later(cancelling_reply(question)); }

asio::awaitable<void> Link::tell(std::string text) {
  const auto pending = std::make_shared<Pending>();
  pending->text = std::move(text);
  transmit(pending, co_await asio::this_coro::executor);
  const Outgoing limits{.method = "a message", .timeout = settings_->options.connect_timeout};
  try {
    co_await await_result(*pending, limits);
  } catch (...) {
    abandon(*pending);
    throw;
  }
}

void Link::tell_later(std::string text) {
  if (closing_) return;
  const auto pending = std::make_shared<Pending>();
  pending->text = std::move(text);
  pending->background = true;
  transmit(pending, home_);
}

asio::awaitable<void> Link::watch() {
  const bool wanted =
      stateless() ? announces_changes : needs_get() && (announces_changes || !settings_->capabilities.empty());
  if (!wanted) co_return;
  auto stream = std::make_shared<Pending>();
  if (stateless()) stream = prepare({"subscriptions/listen", R"("notifications":{"toolsListChanged":true})"});
  stream->background = true;
  {
    const std::scoped_lock lock(mutex_);
    // One that ended without ever opening was refused, and would be again.
    if (closing_ || (watch_ && !(watch_->done() && watch_->opened()))) {
      if (watch_) watch_->overtaken = true;
      co_return;
    }
    watch_ = stream;
    transmit(stream, home_);
  }
  // Not for long, since some servers send no head until they have an event.
  co_await await_opening(*stream, std::chrono::seconds(1));
  stream->overtaken = true;
}

void Link::note_opening(Pending& watch) {
  if (watch.overtaken) note_change();
  watch.mark_open();
}

void Link::note_failure(const Pending& pending, const std::exception_ptr& failure) {
  if (!pending.background || !is_passing(failure)) return;
  const std::scoped_lock lock(mutex_);
  if (watch_.get() != &pending) return;
  // The next listing tries again, and no listing is trusted until one succeeds.
  note_change();
  watch_.reset();
}

asio::awaitable<void> Link::await_opening(Pending& stream, Duration time) {
  const auto deadline = deadline_after(time);
  while (!stream.opened() && !stream.done() && get_current_time() < deadline) co_await stream.wakeup.wait(deadline);
}

void Link::close() {
  if (closing_.exchange(true)) return;
  end_with(settings_->failure(ErrorCode::connection, "was disconnected by the client"));
  {
    const std::scoped_lock lock(mutex_);
    if (watch_) watch_->cancel_carrier();
  }
  shut();
}

void Link::mark_finished() {
  finished_ = true;
  finish_.release();
}

asio::awaitable<void> Link::wait_until_finished() { co_await finish_.acquire(); }

}  // namespace libagent::mcp
