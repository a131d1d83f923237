#include "service/routes.hpp"

#include "service_page.hpp"

#include <libagent/agui.hpp>
#include <libagent/core/text.hpp>

#include <openssl/sha.h>

namespace shop {

namespace asio = boost::asio;
using namespace libagent;

namespace {

void send_text(Responder& responder, int status, const std::string& type, std::string_view body, Headers headers = {}) {
  headers.emplace_back("content-type", type + "; charset=utf-8");
  headers.emplace_back("x-content-type-options", "nosniff");
  headers.emplace_back("content-security-policy",
                       "default-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'");
  responder.send(status, headers, body);
}

// A page of another site must not reach the service by pointing its own name at this machine.
bool is_addressed_to_loopback(const IncomingRequest& request) {
  const std::string_view host = request.header("host").substr(0, request.header("host").rfind(':'));
  return host == "127.0.0.1" || host == "localhost";
}

// Put your own authentication here. In this sample a client is whoever knows a secret that it chose itself. The store
// gets only the secret's hash.
std::optional<std::string> tenant_of(const IncomingRequest& request) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view authorization = request.header("authorization");
  if (!authorization.starts_with(scheme) || authorization.size() < scheme.size() + 16) return std::nullopt;
  std::string hash(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(authorization.data()), authorization.size(),
         reinterpret_cast<unsigned char*>(hash.data()));
  return base64_encode(hash);
}

// Answers the request itself if it gives no response to stream.
std::optional<agui::Response> admit(const Runner& agent, const IncomingRequest& request, Responder& responder) {
  const auto tenant = tenant_of(request);
  if (!tenant) {
    send_text(responder, 401, "text/plain",
              "Send `Authorization: Bearer SECRET`, with 16 or more characters of your own.\n",
              {{"www-authenticate", "Bearer"}});
  } else if (!agent.config().gate.has_room()) {
    send_text(responder, 503, "text/plain", "The service is busy.\n", {{"retry-after", "1"}});
  } else {
    try {
      return agui::Response(agent, agui::parse_run_input(request.body), RunSettings().tenant(*tenant));
    } catch (const Error& error) {
      send_text(responder, 400, "text/plain", std::string(error.what()) + '\n');
    }
  }
  return std::nullopt;
}

// When the client leaves, the server cancels this coroutine, and that cancels the run.
asio::awaitable<void> stream_run(agui::Response response, Responder& responder) {
  const Headers headers{{"content-type", "text/event-stream"}, {"cache-control", "no-store"}};
  responder.start(200, headers);
  while (auto piece = co_await response.next()) {
    responder.queue(*piece);
    if (responder.congested()) co_await responder.write("");
  }
  if (const auto& error = response.error(); error && error->code() != ErrorCode::paused) {
    std::cerr << printable(error->partial().run_id + ": " + error->what()) + '\n';
  }
}

asio::awaitable<void> route(Runner agent, const IncomingRequest& request, Responder& responder) {
  const std::string action = request.method + " " + std::string(request.path());
  if (!is_addressed_to_loopback(request)) {
    send_text(responder, 403, "text/plain", "This service answers only to localhost.\n");
  } else if (action == "POST /agent") {
    if (auto response = admit(agent, request, responder)) co_await stream_run(std::move(*response), responder);
  } else if (action == "GET /") {
    send_text(responder, 200, "text/html", page_html);
  } else if (action == "GET /page.js") {
    send_text(responder, 200, "text/javascript", page_script);
  } else {
    send_text(responder, 404, "text/plain", "Not found.\n");
  }
}

}  // namespace

HttpHandler routes(Runner agent) { return std::bind_front(route, std::move(agent)); }

}  // namespace shop
