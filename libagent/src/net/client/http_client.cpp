#include "net/client/transport.hpp"
#include "support/namespace.hpp"

#include <libagent/net/http_client.hpp>

#include <algorithm>

namespace libagent {
namespace {

const Transport& select_transport([[maybe_unused]] const HttpRoute& route) {
#ifdef LIBAGENT_WITH_HTTP2
  if (route.options.http2 && route.tls) return get_http2_transport();
#endif
  return get_http1_transport();
}

asio::awaitable<void> send_request(std::shared_ptr<const HttpRoute> route, const HttpRequest& request,
                                   ResponseSink& sink) {
  const Transport& transport = select_transport(*route);
  return transport.send(std::move(route), request, sink);
}

class BoundedSink final : public ResponseSink {
 public:
  struct LimitExceeded : std::exception {};

  explicit BoundedSink(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  void on_head(ResponseHead head) override { static_cast<ResponseHead&>(response) = std::move(head); }

  void on_body(std::string_view bytes) override {
    const std::size_t capacity = max_bytes_ - response.body.size();
    response.body += bytes.substr(0, capacity);
    if (bytes.size() > capacity) throw LimitExceeded();
  }

  HttpResponse response;

 private:
  std::size_t max_bytes_;
};

asio::awaitable<HttpResponse> fetch_response(std::shared_ptr<const HttpRoute> route, const HttpRequest& request,
                                             std::size_t max_bytes) {
  BoundedSink sink(max_bytes);
  try {
    co_await send_request(std::move(route), request, sink);
  } catch (const BoundedSink::LimitExceeded&) {
    sink.response.truncated = true;
  }
  co_return std::move(sink.response);
}

}  // namespace

std::string_view find_header(const Headers& headers, std::string_view name) {
  const auto found = std::ranges::find_if(headers, [&](const auto& header) { return header.first == name; });
  return found != headers.end() ? std::string_view(found->second) : std::string_view();
}

std::string_view ResponseHead::header(std::string_view name) const { return find_header(headers, name); }

asio::awaitable<void> ResponseSink::drained() { co_return; }

HttpClient::HttpClient(const Url& server, const HttpOptions& options) : route_(make_route(server, options)) {}

asio::awaitable<void> HttpClient::send(const HttpRequest& request, ResponseSink& sink) const {
  return send_request(route_, request, sink);
}

asio::awaitable<HttpResponse> HttpClient::fetch(const HttpRequest& request, std::size_t max_body_bytes) const {
  return fetch_response(route_, request, max_body_bytes);
}

}  // namespace libagent
