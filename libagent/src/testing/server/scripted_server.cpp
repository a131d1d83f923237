#include "support/json/json_number.hpp"
#include "support/json/json_parser.hpp"
#include "testing/server/certificates.hpp"
#include "testing/server/http2/server_session.hpp"
#include "testing/server/http_wire.hpp"
#include "testing/server/loopback_listener.hpp"
#include "testing/server/server_connection.hpp"

#include <libagent/core/error.hpp>
#include <libagent/testing/scripted_server.hpp>

#include <boost/system/system_error.hpp>

#include <algorithm>

namespace libagent::testing {
namespace {

struct ServerTls {
  explicit ServerTls(const ServerOptions& options) : authority(context.native_handle(), options.certificate) {
#ifdef LIBAGENT_WITH_HTTP2
    if (options.http2) accept_http2(context.native_handle());
#else
    if (options.http2) throw Error(ErrorCode::invalid_config, "http2 is set, but libagent was built without nghttp2");
#endif
  }

  boost::asio::ssl::context context{boost::asio::ssl::context::tls_server};
  TestAuthority authority;
};

ScriptedServer::Handler reply_in_order(std::vector<ServerReply> replies) {
  if (replies.empty()) throw Error(ErrorCode::invalid_config, "a scripted server needs at least one reply");
  return [replies = std::move(replies), next = std::size_t{0}](const ReceivedRequest&) mutable {
    return replies[std::min(next++, replies.size() - 1)];
  };
}

}  // namespace

std::string ReceivedRequest::header(std::string_view name) const {
  return std::string(find_header(headers, name).value_or(""));
}

boost::json::value ReceivedRequest::json() const {
  auto parsed = parse_json_text(body, {.oversized_numbers = OversizedNumbers::preserve, .max_depth = 256});
  if (!parsed.value) throw boost::system::system_error(parsed.error);
  resolve_verbatim_numbers(*parsed.value);
  return std::move(*parsed.value);
}

struct ScriptedServer::Impl {
  Impl(Handler handler, ServerOptions options)
      : state(std::move(handler), options),
        tls(options.tls ? std::make_unique<ServerTls>(options) : nullptr),
        listener([this](boost::asio::ip::tcp::socket socket) {
          serve_connection(std::move(socket), tls ? &tls->context : nullptr, state);
        }) {}

  ServerState state;
  std::unique_ptr<ServerTls> tls;
  LoopbackListener listener;
};

ScriptedServer::ScriptedServer(std::vector<ServerReply> replies, ServerOptions options)
    : ScriptedServer(reply_in_order(std::move(replies)), options) {}

ScriptedServer::ScriptedServer(std::initializer_list<ServerReply> replies, ServerOptions options)
    : ScriptedServer(reply_in_order(replies), options) {}

ScriptedServer::ScriptedServer(Handler handler, ServerOptions options)
    : impl_(std::make_unique<Impl>(std::move(handler), options)) {}

ScriptedServer::~ScriptedServer() = default;

std::string ScriptedServer::url() const {
  return (impl_->tls ? "https://127.0.0.1:" : "http://127.0.0.1:") + std::to_string(port());
}

std::string ScriptedServer::base_url() const { return url() + "/v1"; }
unsigned short ScriptedServer::port() const { return impl_->listener.port(); }
std::string ScriptedServer::ca_file() const { return impl_->tls ? impl_->tls->authority.file() : std::string(); }

std::vector<ReceivedRequest> ScriptedServer::requests() const { return impl_->state.requests(); }
std::size_t ScriptedServer::request_count() const { return impl_->state.counts().requests; }
std::size_t ScriptedServer::connections() const { return impl_->state.counts().connections; }
std::size_t ScriptedServer::open_connections() const { return impl_->state.counts().open_connections; }
std::size_t ScriptedServer::bytes_sent() const { return impl_->state.bytes_sent(); }

bool ScriptedServer::wait_for_requests(std::size_t count, std::chrono::milliseconds timeout) const {
  return impl_->state.wait_until([count](const auto& counts) { return counts.requests >= count; }, timeout);
}

bool ScriptedServer::wait_until_closed(std::chrono::milliseconds timeout) const {
  return impl_->state.wait_until([](const auto& counts) { return counts.open_connections == 0; }, timeout);
}

}  // namespace libagent::testing
