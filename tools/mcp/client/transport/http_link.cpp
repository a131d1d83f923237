#include "mcp/client/transport/http_link.hpp"

#include "mcp/wire/headers.hpp"
#include "mcp/wire/message_parser.hpp"
#include "support/http/content_encoding.hpp"

#include <libagent/core/text.hpp>

#include <charconv>

namespace libagent::mcp {

void HttpLink::Response::reset() {
  head = {};
  body.clear();
  parser_.reset();
  next_event_id_ = last_event_id;
}

void HttpLink::Response::end() {
  if (parser_) parser_->finish();
}

void HttpLink::Response::on_head(ResponseHead response_head) {
  head = std::move(response_head);
  pending_.carrier_has_head = true;
  is_body_encoded_ = is_body_encoded(head);
  if (!ok()) return;
  const std::string_view type = head.header("content-type");
  if (!type.starts_with("application/") && lower_case(type).starts_with("text/event-stream")) {
    parser_.emplace(static_cast<SseParser::Handler&>(*this), link_.settings_->options.max_message_bytes);
  }
  link_.on_head(head, pending_);
}

void HttpLink::Response::on_body(std::string_view bytes) {
  if (is_body_encoded_ && !bytes.empty()) {
    if (ok()) throw link_.settings_->failure(ErrorCode::protocol, describe_encoded_body(head), head.status);
    body = describe_encoded_body(head);  // The status still classifies the failure.
    return;
  }
  try {
    if (parser_) return parser_->feed(bytes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::limit_exceeded) throw;
    throw link_.settings_->message_too_long();
  }
  if (body.size() + bytes.size() > link_.settings_->options.max_message_bytes)
    throw link_.settings_->message_too_long();
  body += bytes;
}

// The connection is worth keeping only if the server ends the stream soon after its answer.
std::optional<Duration> HttpLink::Response::get_trailer_timeout() const {
  if (!pending_.done()) return std::nullopt;
  if (!give_up_at_) give_up_at_ = deadline_after(Duration(250));
  return std::chrono::ceil<Duration>(*give_up_at_ - get_current_time());
}

void HttpLink::Response::on_event(std::string_view type, std::string_view data) {
  last_event_id = next_event_id_;
  if (type == "endpoint") return link_.on_endpoint(trim(data), pending_);
  if (!type.empty() && type != "message") return;
  if (!link_.receive(data, &pending_) && pending_.id != 0 && data.starts_with('{')) {
    throw link_.settings_->failure(ErrorCode::protocol, "sent an event that is not valid JSON");
  }
}

void HttpLink::Response::on_field(std::string_view name, std::string_view value) {
  if (name == "id") next_event_id_ = value;
  std::uint32_t milliseconds = 0;
  if (name == "retry" && std::from_chars(value.data(), value.data() + value.size(), milliseconds).ec == std::errc()) {
    retry = std::max(Duration(milliseconds), Duration(10));
  }
}

HttpLink::HttpLink(std::shared_ptr<const ClientSettings> settings)
    : Link(std::move(settings)),
      target_(settings_->url.target()),
      credentials_(std::make_shared<const HostHeaders>(settings_->credentials)) {}

void HttpLink::transmit(const std::shared_ptr<Pending>& pending, const asio::any_io_executor& executor) {
  // A server that floods us with requests must not get a connection for each reply.
  const bool aside = pending->is_aside();
  if (aside && ++in_background_ > settings_->options.max_background_posts) {
    --in_background_;
    return pending->finish(nullptr);
  }
  const auto carrier = std::make_shared<CancellableTask>(executor);
  pending->carrier = carrier;
  auto ended = [self = shared_from_this(), this, pending, aside](std::exception_ptr error) {
    if (aside) --in_background_;
    if (!error && pending->id != 0 && !pending->done()) {
      if (!answers_in_response()) return;
      error =
          std::make_exception_ptr(settings_->failure(ErrorCode::connection, "ended its response without an answer"));
    }
    note_failure(*pending, error);
    pending->finish(nullptr, std::move(error));
    if (pending->opened()) note_change();
  };
  if (aside) return carrier->start_cleanup(carry_in_time(*pending), std::move(ended));
  carrier->start(carry_in_time(*pending), {}, std::move(ended));
}

asio::awaitable<void> HttpLink::carry_in_time(Pending& pending) {
  const MCPClientOptions& options = settings_->options;
  const Duration time = std::min<Duration>(options.connect_timeout, std::chrono::seconds(10));
  if (pending.is_aside()) pending.carrier.lock()->set_deadline(deadline_after(time));
  // The host's callbacks never run on the library's thread.
  if (!pending.background && (options.get_token || options.get_headers)) co_await renew_credentials(pending);
  co_await carry(pending);
}

asio::awaitable<void> HttpLink::renew_credentials(Pending& pending) {
  auto fresh = std::make_shared<HostHeaders>(settings_->credentials);
  Headers added;
  if (settings_->options.get_headers) added = co_await settings_->options.get_headers();
  if (settings_->options.get_token) {
    const Secret token = co_await settings_->options.get_token();
    if (!token.empty()) added.emplace_back("authorization", "Bearer " + std::string(trim(token.reveal())));
  }
  for (const auto& [name, value] : added) fresh->set(name, value);
  const std::scoped_lock lock(state_mutex_);
  credentials_ = pending.credentials = std::move(fresh);
}

asio::awaitable<void> HttpLink::exchange(std::string_view method, Pending& pending, Response& response) {
  for (int redirects = 0; redirects < 4; ++redirects) {
    std::unique_lock lock(state_mutex_);
    const std::string target = target_;
    const auto credentials = pending.credentials ? pending.credentials : credentials_;
    lock.unlock();
    const bool posts = method == "POST";
    const bool harmless = !posts || pending.method != "tools/call";
    HttpRequest request{.method = method, .target = target, .repeatable = harmless, .pooled = true};
    // Nothing would ever close it in the pool of the library's own thread.
    request.keeps_connection = !pending.background || settings_->options.executor;
    request.headers.reserve(credentials->all().size() + pending.headers.size() + 5);
    request.headers.assign(credentials->all().begin(), credentials->all().end());
    request.headers.insert(request.headers.end(), pending.headers.begin(), pending.headers.end());
    request.headers.emplace_back("accept", posts ? "application/json, text/event-stream" : "text/event-stream");
    request.headers.emplace_back("accept-encoding", "identity");
    if (!version().empty()) request.headers.emplace_back("mcp-protocol-version", version());
    if (stateless() && pending.id != 0) request.headers.emplace_back("mcp-method", pending.method);
    if (posts) request.headers.emplace_back("content-type", "application/json");
    if (posts) request.body.emplace_back(pending.text);
    response.reset();
    co_await settings_->http->send(request, response);
    response.end();
    if (response.head.status != 307 && response.head.status != 308) co_return;
    move_target(response.head.header("location"));
  }
}

void HttpLink::check_status(const Response& response) const {
  if (response.ok()) return;
  const int status = response.head.status;
  ErrorCode code = status >= 500 ? ErrorCode::overloaded : ErrorCode::bad_request;
  if (status == 401 || status == 403) code = ErrorCode::auth;
  if (status == 429) code = ErrorCode::rate_limit;
  const RpcMessage message(parse_rpc_text(response.body).value_or(nullptr));
  const bool explained = message.kind == RpcMessage::Kind::error;
  if (explained && code == ErrorCode::bad_request) throw message.error(status);
  const std::string said = clip(redact(explained ? message.error().what() : std::string(trim(response.body))), 300);
  throw settings_->failure(code, "answered with status " + std::to_string(status) + (said.empty() ? "" : ": " + said),
                           status);
}

void HttpLink::move_target(std::string_view reference) {
  const std::scoped_lock lock(state_mutex_);
  const auto next = settings_->url.resolve(target_, reference);
  if (!next)
    throw settings_->failure(ErrorCode::protocol, "pointed to something that is not a web URL without credentials");
  if (!next->same_origin(settings_->url)) {
    throw settings_->failure(ErrorCode::protocol,
                             "pointed to another origin, " + next->authority() + ", which is not followed");
  }
  target_ = next->target();
}

}  // namespace libagent::mcp
