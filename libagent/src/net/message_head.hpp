#pragma once

#include <libagent/net/http_client.hpp>

#include <array>
#include <span>

namespace libagent::detail {

/// Throws `Error` with `invalid_config` if any text in `request` would be read as more than the one field that it is.
void check_request(const HttpRequest& request);

/// The headers that the client adds to a request on either transport, except for the host.
class ImplicitHeaders {
 public:
  explicit ImplicitHeaders(const HttpRequest& request);
  ImplicitHeaders(const ImplicitHeaders&) = delete;
  ImplicitHeaders& operator=(const ImplicitHeaders&) = delete;
  ~ImplicitHeaders() = default;

  using Header = std::pair<std::string_view, std::string_view>;
  std::span<const Header> get_headers() const { return std::span(headers_).first(count_); }

 private:
  std::string content_length_;
  std::array<Header, 2> headers_{};
  std::size_t count_ = 0;
};

/// The request line and headers, with the blank line. Throws as `check_request` does. `proxy_authorization` may be
/// empty. The absolute form is for a proxy that forwards a plain HTTP request.
std::string format_request_head(const HttpRequest& request, std::string_view host,
                                std::string_view proxy_authorization = {}, bool is_absolute_form = false);

/// The status line, `headers` and a `date` if they have none, without the blank line.
std::string format_response_head(int status, const Headers& headers);

}  // namespace libagent::detail
