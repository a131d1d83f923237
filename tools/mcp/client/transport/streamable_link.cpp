#include "mcp/client/transport/http_link.hpp"
#include "mcp/wire/headers.hpp"
#include "mcp/wire/message_parser.hpp"

#include <libagent/core/text.hpp>

namespace libagent::mcp {
namespace {

class StreamableLink final : public HttpLink {
 public:
  using HttpLink::HttpLink;

 private:
  bool needs_get() const override { return true; }

  asio::awaitable<void> carry(Pending& pending) override {
    const bool in_session = add_session(pending);
    Response response(*this, pending);
    const std::string_view method = pending.text.empty() ? "GET" : "POST";
    co_await exchange_or_break(method, pending, response);
    // A server without a stream of its own may answer the GET with 404 too.
    if (in_session && method == "POST" && says_session_is_gone(response)) {
      retire();
      throw NotDelivered(settings_->failure(ErrorCode::connection, "has ended the session", response.head.status));
    }
    check_status(response);
    while (resumable(pending, response)) {
      co_await sleep_for(response.retry);
      std::erase_if(pending.headers, [](const auto& header) { return header.first == "last-event-id"; });
      pending.headers.emplace_back("last-event-id", response.last_event_id);
      co_await exchange_or_break("GET", pending, response);
      check_status(response);
    }
    if (pending.id != 0 && !response.is_stream() && !receive(response.body, &pending)) {
      throw settings_->failure(ErrorCode::protocol, "answered with neither JSON nor an event stream");
    }
  }

  asio::awaitable<void> exchange_or_break(std::string_view method, Pending& pending, Response& response) {
    try {
      co_await exchange(method, pending, response);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::truncated || !resumable(pending, response)) throw;
    }
  }

  bool resumable(const Pending& pending, const Response& response) const {
    return pending.id != 0 && !pending.done() && !stateless() && response.is_stream() &&
           !response.last_event_id.empty();
  }

  // The protocol asks for 404, but the reference servers, and the many that copy them, say 400.
  static bool says_session_is_gone(const Response& response) {
    const int status = response.head.status;
    if (status != 400) return status == 404;
    const json::value body = parse_rpc_text(response.body).value_or(nullptr);
    const JsonView code = JsonView(body)["error"]["code"];
    const bool about_arguments = code && *code == rpc_code::invalid_params;
    return !about_arguments && lower_case(response.body).find("session") != std::string::npos;
  }

  void on_head(const ResponseHead& head, Pending& pending) override {
    if (pending.text.empty()) note_opening(pending);
    if (pending.method != "initialize") return;
    const std::scoped_lock lock(session_mutex_);
    session_id_ = head.header("mcp-session-id");
  }

  bool add_session(Pending& pending) {
    const std::scoped_lock lock(session_mutex_);
    if (!session_id_.empty()) pending.headers.emplace_back("mcp-session-id", session_id_);
    return !session_id_.empty();
  }

  void shut() override {
    const auto goodbye = std::make_shared<Pending>();
    goodbye->background = true;
    if (!add_session(*goodbye)) return mark_finished();
    const auto ended = [self = shared_from_this(), this, goodbye](const std::exception_ptr&) { mark_finished(); };
    std::make_shared<CancellableTask>(home_)->start_cleanup(end_session(*goodbye), ended,
                                                            deadline_after(std::chrono::seconds(2)));
  }

  asio::awaitable<void> end_session(Pending& goodbye) {
    Response response(*this, goodbye);
    co_await exchange("DELETE", goodbye, response);
  }

  std::mutex session_mutex_;
  std::string session_id_;
};

}  // namespace

std::shared_ptr<Link> make_streamable_link(std::shared_ptr<const ClientSettings> settings) {
  return std::make_shared<StreamableLink>(std::move(settings));
}

}  // namespace libagent::mcp
