#pragma once

#include "testing/server/server_state.hpp"

#include <libagent/core/async.hpp>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>

namespace libagent::testing {

/// Makes `context` choose `h2` through ALPN when the client offers it.
void accept_http2(SSL_CTX* context);
bool has_selected_http2(const SSL* tls);

struct Http2Peer {
  boost::asio::ssl::stream<boost::asio::ip::tcp::socket&>* tls = nullptr;
  std::shared_ptr<void> tls_owner;  ///< Keeps `tls` alive for as long as an operation is pending on it.
  std::function<ServerReply(ReceivedRequest&)> answer;
};

/// Serves HTTP/2 until the connection ends, which may also be by an exception.
boost::asio::awaitable<void> serve_http2(Http2Peer peer, ServerState& state);

}  // namespace libagent::testing
