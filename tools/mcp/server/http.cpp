#include "mcp/server/http_checks.hpp"
#include "mcp/server/refusals.hpp"
#include "mcp/server/sessions.hpp"
#include "mcp/wire/message_parser.hpp"
#include "mcp/wire/versions.hpp"
#include "support/async/on_exit.hpp"

namespace libagent::mcp {
namespace {

// A response is plain JSON, unless something has to be said before it: then it becomes an event stream.
class HttpOutlet final : public Outlet {
 public:
  explicit HttpOutlet(Responder& responder) : responder_(responder) {}

  void send(std::string_view message) override {
    stream(std::string("event: message\ndata: ").append(message) + "\n\n");
  }
  bool congested() override { return responder_.congested(); }
  void keep_alive() override { stream(":\n\n"); }

  void respond(int status, std::string_view message, Headers headers = {}) {
    if (responder_.started()) return send(message);
    headers.emplace_back("content-type", "application/json");
    responder_.send(status, headers, message);
  }

 private:
  void stream(std::string_view bytes) {
    if (!responder_.started()) {
      responder_.start(
          200, {{"content-type", "text/event-stream"}, {"cache-control", "no-cache"}, {"x-accel-buffering", "no"}});
    }
    responder_.queue(bytes);
  }

  Responder& responder_;
};

struct HttpEndpoint {
  explicit HttpEndpoint(std::shared_ptr<Service> served)
      : service(std::move(served)), sessions(service->options().max_sessions) {}

  std::shared_ptr<Service> service;
  Sessions sessions;
  Peer nobody;  // Stateless requests have no peer to remember.
};

// One HTTP request.
class HttpTurn {
 public:
  HttpTurn(HttpEndpoint& endpoint, const IncomingRequest& request, Responder& responder)
      : endpoint_(endpoint),
        service_(*endpoint.service),
        request_(request),
        responder_(responder),
        outlet_(responder) {}

  static asio::awaitable<void> take(std::shared_ptr<HttpEndpoint> endpoint, const IncomingRequest& request,
                                    Responder& responder) {
    HttpTurn turn(*endpoint, request, responder);
    try {
      check_host_and_origin(request, turn.options());
      if (request.path() != turn.options().path) throw MCPError(rpc_code::refused, "Not found", nullptr, 404);
      if (turn.options().authenticate) co_await turn.authenticate();
      auto work = request.method == "POST" ? turn.post() : turn.manage_session();
      co_await std::move(work);
    } catch (const MCPError& error) {
      turn.refuse(error);
    }
  }

 private:
  const MCPServerOptions& options() const { return service_.options(); }

  asio::awaitable<void> authenticate() {
    auto caller = co_await options().authenticate(request_);
    if (!caller) throw MCPError(rpc_code::refused, "Unauthorized", nullptr, 401);
    tenant_ = std::move(*caller);
  }

  void refuse(const MCPError& error) {
    int status = error.details().status;
    if (status == 0 && stateless_) status = error.rpc_code() == rpc_code::unknown_method ? 404 : 400;
    Headers headers;
    if (status == 401) headers.emplace_back("www-authenticate", "Bearer");
    if (status == 405) headers.emplace_back("allow", "POST");
    outlet_.respond(status != 0 ? status : 200, error_text(id_, error), std::move(headers));
  }

  std::shared_ptr<Peer> session() {
    const std::string_view version = request_.header("mcp-protocol-version");
    const std::string_view id = request_.header("mcp-session-id");
    if (!version.empty() && find_handshake_version(version) == nullptr) {
      throw MCPError(rpc_code::invalid_request, "Unsupported MCP-Protocol-Version", nullptr, 400);
    }
    if (id.empty())
      throw MCPError(rpc_code::invalid_request, "Mcp-Session-Id is missing: send `initialize` first", nullptr, 400);
    if (auto peer = endpoint_.sessions.find(id, tenant_)) return peer;
    throw MCPError(rpc_code::refused, "Unknown session", nullptr, 404);
  }

  asio::awaitable<void> manage_session() {
    const std::string_view id = request_.header("mcp-session-id");
    if (id.empty() || (request_.method != "GET" && request_.method != "DELETE")) {
      throw MCPError(rpc_code::refused, "Method not allowed", nullptr, 405);
    }
    const auto peer = session();
    if (request_.method == "DELETE") {
      endpoint_.sessions.remove(id);
      co_return responder_.send(200, {}, "");
    }
    // A notification goes out on one stream only, and the newest is the one that the client still reads.
    peer->cancel_requests(true);
    const std::string key = "stream " + std::to_string(reinterpret_cast<std::uintptr_t>(this));
    co_await cancellably(*peer, key, service_.announce_changes(outlet_, "{}", ""), true);
  }

  RpcMessage read_message() {
    check_media_types(request_);
    if (request_.body.size() > options().max_message_bytes) throw too_large(options());
    auto parsed = parse_rpc_text(request_.body);
    if (!parsed) throw MCPError(rpc_code::parse_error, "Parse error", nullptr, 400);
    RpcMessage message(std::move(*parsed));
    if (!message.is_response()) id_ = message.id;
    if (message.kind == RpcMessage::Kind::invalid) throw not_a_message();
    return message;
  }

  asio::awaitable<void> post() {
    Inquiry inquiry{read_message(), endpoint_.nobody, outlet_, tenant_};
    stateless_ = inquiry.looks_stateless() || request_.header("mcp-protocol-version") == stateless_version;
    inquiry.stateless = stateless_;
    if (inquiry.message.kind != RpcMessage::Kind::request) {
      if (!stateless_) session()->hear(std::move(inquiry.message));
      responder_.send(202, {}, "");
    } else if (stateless_) {
      check_mirrored_headers(request_, inquiry, *service_.offer());
      co_await respond(inquiry);
    } else {
      const bool greets = inquiry.message.method == "initialize";
      const auto peer = greets ? std::make_shared<Peer>() : session();
      Inquiry in_session{std::move(inquiry.message), *peer, outlet_, tenant_};
      // In these revisions only a notification cancels a call; a lost connection does not.
      responder_.outlive_client(options().client_timeout);
      auto work = greets ? greet(in_session, peer) : cancellably(*peer, json_text(id_), respond(in_session), false);
      co_await std::move(work);
    }
  }

  asio::awaitable<void> respond(Inquiry& inquiry) {
    const std::string response = co_await service_.answer(inquiry);
    outlet_.respond(200, response);
  }

  asio::awaitable<void> greet(Inquiry& inquiry, std::shared_ptr<Peer> peer) {
    const std::string response = co_await service_.answer(inquiry);
    Headers headers;
    headers.emplace_back("mcp-session-id", endpoint_.sessions.add(std::move(peer), tenant_));
    outlet_.respond(200, response, std::move(headers));
  }

  // Work that the client cancels through its session gets no response: its stream just ends.
  asio::awaitable<void> cancellably(Peer& peer, std::string key, asio::awaitable<void> work, bool endless) {
    const auto task = std::make_shared<CancellableTask>(co_await asio::this_coro::executor);
    if (!peer.begin(key, task, endless)) throw id_in_use();
    const OnExit ending([&] { peer.end(key); });
    try {
      co_await task->run(std::move(work));
    } catch (...) {
      if (!task->is_cancelled()) throw;
      outlet_.keep_alive();
    }
  }

  HttpEndpoint& endpoint_;
  Service& service_;
  const IncomingRequest& request_;
  Responder& responder_;
  HttpOutlet outlet_;
  std::string tenant_;
  json::value id_;
  bool stateless_ = false;
};

}  // namespace

HttpHandler make_http_handler(std::shared_ptr<Service> service) {
  return std::bind_front(HttpTurn::take, std::make_shared<HttpEndpoint>(std::move(service)));
}

}  // namespace libagent::mcp
