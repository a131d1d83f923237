#pragma once

#include <boost/json/value.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace libagent::testing {

using HeaderList = std::vector<std::pair<std::string, std::string>>;

/// What the server does once it has sent a reply's body.
enum class Ending {
  clean,  ///< Ends the message and awaits the next request, unless either side said `Connection: close`.
  cut,    ///< Drops the TCP connection without ending the message, and without TLS's close_notify.
  reset,  ///< As `cut`, with a TCP reset. Bytes still in the server's socket buffer are lost.
  stall,  ///< Leaves the message unfinished and stays silent until the client leaves.
  close,  ///< Ends the message, then closes the connection unannounced, as an idle timeout would.
};

/// One scripted reply. The body is chunked unless `headers` has a `Content-Length`, which is sent unchecked.
/// A `raw` reply with no body and `Ending::cut` or `Ending::stall` sends no byte at all.
struct ServerReply {
  int status = 200;
  HeaderList headers{};
  std::string body{};
  std::size_t piece_size = 0;         ///< Bytes of the body in each write, chunk and TLS record; 0 sends it whole.
  std::chrono::milliseconds delay{};  ///< The wait before the head.
  std::chrono::milliseconds pace{};   ///< The wait between pieces.
  Ending ending = Ending::clean;
  bool raw = false;        ///< `body` is the whole HTTP response, sent as it is; `status` and `headers` are unused.
  std::size_t repeat = 1;  ///< How many times `body` is sent, for huge replies that take no memory.
};

struct ReceivedRequest {
  std::string method{};
  std::string target{};
  std::string body{};
  HeaderList headers{};
  std::size_t connection = 0;  ///< Which connection carried it, counted from 0 in order of arrival.
  bool resumed = false;        ///< The connection resumed a TLS session.
  std::string server_name{};   ///< The name that the client sent by SNI, if any.
  bool http2 = false;          ///< It came over HTTP/2.

  /// The first header of that name, in any case; empty if there is none.
  std::string header(std::string_view name) const;
  /// The parsed body. Throws if it is not JSON.
  boost::json::value json() const;
};

/// A `valid` certificate names 127.0.0.1, localhost and, for tests through a proxy, `*.example.test`.
/// Each of the others has exactly one fault; `expiring` has its own only after three seconds.
enum class Certificate { valid, expired, expiring, self_signed, wrong_host };

struct ServerOptions {
  bool tls = true;
  Certificate certificate = Certificate::valid;
  bool record = true;  ///< Keep each request for `requests()`. Turn it off under load.
  /// Speaks HTTP/2 to a client that offers it over TLS. `Ending::reset` then resets only the stream, `Ending::close`
  /// sends GOAWAY, and a `raw` reply with a body becomes HTTP_1_1_REQUIRED. It is `invalid_config` without nghttp2.
  bool http2 = false;
  std::uint32_t max_concurrent_streams = 100;  ///< On each HTTP/2 connection.
};

/// An HTTP server for tests, on a free port of 127.0.0.1 and a thread of its own.
///
///     ScriptedServer server({chat_error(429, "Slow down"), chat_text("Hello there")});
///
/// It listens once constructed, and any thread may query it. The destructor drops every connection at once.
/// A malformed request gets 400 and a body over 64 MiB gets 413; neither is recorded or reaches the script.
/// A client that closes its sending side has left. Constructors throw if the server cannot start.
class ScriptedServer {
 public:
  using Handler = std::function<ServerReply(const ReceivedRequest&)>;

  /// Sends `replies` in order, whatever is asked, and then repeats the last. There must be at least one.
  explicit ScriptedServer(std::vector<ServerReply> replies, ServerOptions options = {});
  explicit ScriptedServer(std::initializer_list<ServerReply> replies, ServerOptions options = {});
  /// Calls `handler` on the server's thread, one request at a time, so it should not block. A throw gives a 500.
  explicit ScriptedServer(Handler handler, ServerOptions options = {});
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;
  ~ScriptedServer();

  /// `https://127.0.0.1:PORT`, or `http://` without TLS.
  std::string url() const;
  /// `url()` followed by `/v1`.
  std::string base_url() const;
  unsigned short port() const;
  /// The PEM file of a throw-away authority for the client to trust, removed with the server. Empty without TLS.
  std::string ca_file() const;

  /// A request is recorded and counted before its reply starts.
  std::vector<ReceivedRequest> requests() const;
  std::size_t request_count() const;
  /// How many connections were accepted so far, failed handshakes included.
  std::size_t connections() const;
  std::size_t open_connections() const;
  /// The body bytes written so far, which stop growing when the client stops reading. A piece counts once its
  /// write has ended, so the client may see it first.
  std::size_t bytes_sent() const;

  /// Blocks until `count` requests have come in all. False at the timeout.
  bool wait_for_requests(std::size_t count, std::chrono::milliseconds timeout = std::chrono::seconds(10)) const;
  /// Blocks until no connection is open. False at the timeout.
  bool wait_until_closed(std::chrono::milliseconds timeout = std::chrono::seconds(10)) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace libagent::testing
