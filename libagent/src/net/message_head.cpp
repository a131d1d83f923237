#include "net/message_head.hpp"

#include <boost/beast/core/string.hpp>
#include <boost/beast/http/status.hpp>

#include <algorithm>
#include <cstdio>
#include <ctime>

namespace libagent {
namespace {

bool is_http_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9')) return true;
    return std::string_view("-!#$%&'*+.^_`|~").find(c) != std::string_view::npos;
  });
}

// RFC 9110, section 5.6.7. The names do not come from `strftime`, which follows the host's locale.
void append_date_header(std::string& head) {
  constexpr std::array weekdays{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  constexpr std::array months{"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  thread_local std::time_t formatted_time = -1;
  thread_local std::array<char, 96> line{};
  if (const std::time_t now = std::time(nullptr); std::exchange(formatted_time, now) != now) {
    std::tm time{};
    gmtime_r(&now, &time);
    std::ignore = std::snprintf(line.data(), line.size(), "date: %s, %02d %s %04d %02d:%02d:%02d GMT\r\n",
                                weekdays.at(time.tm_wday), time.tm_mday, months.at(time.tm_mon), time.tm_year + 1900,
                                time.tm_hour, time.tm_min, time.tm_sec);
  }
  head += line.data();
}

}  // namespace

void check_header(std::string_view name, std::string_view value) {
  if (!is_http_token(name)) throw Error(ErrorCode::invalid_config, "a header's name is not an HTTP token");
  for (const char* reserved_name : {"host", "content-length", "transfer-encoding"}) {
    if (boost::beast::iequals(name, reserved_name)) {
      throw Error(ErrorCode::invalid_config, "the header '" + std::string(name) + "' is set by the client itself");
    }
  }
  if (!std::ranges::all_of(value, [](unsigned char c) { return c == '\t' || (c >= ' ' && c != 0x7F); })) {
    throw Error(ErrorCode::invalid_config,
                "the value of the header '" + std::string(name) + "' holds a line break or another control character");
  }
}

void detail::check_request(const HttpRequest& request) {
  if (!is_http_token(request.method) ||
      !std::ranges::all_of(request.target, [](char c) { return c > ' ' && c <= '~'; })) {
    throw Error(ErrorCode::invalid_config, "a request's method must be an HTTP token, and its target percent-encoded");
  }
  for (const auto& [name, value] : request.headers) check_header(name, value);
}

detail::ImplicitHeaders::ImplicitHeaders(const HttpRequest& request) {
  const auto is_user_agent = [](const Header& header) { return boost::beast::iequals(header.first, "user-agent"); };
  if (std::ranges::none_of(request.headers, is_user_agent)) headers_.at(count_++) = {"user-agent", "libagent"};
  std::size_t length = 0;
  for (const auto buffer : request.body) length += buffer.size();
  if (length == 0 && !request.method.starts_with('P')) return;
  content_length_ = std::to_string(length);
  headers_.at(count_++) = {"content-length", content_length_};
}

std::string detail::format_request_head(const HttpRequest& request, std::string_view host,
                                        std::string_view proxy_authorization, bool is_absolute_form) {
  check_request(request);
  std::string head;
  head.reserve(512);
  head.append(request.method).append(" ");
  if (is_absolute_form) {
    // Any other text would extend the host.
    if (!request.target.starts_with('/'))
      throw Error(ErrorCode::invalid_config, "a request's target must start with /");
    head.append("http://").append(host);
  }
  head.append(request.target).append(" HTTP/1.1\r\nhost: ").append(host);
  if (!proxy_authorization.empty()) head.append("\r\nproxy-authorization: ").append(proxy_authorization);
  const ImplicitHeaders implicit_headers(request);
  for (const auto headers : {std::span(request.headers), implicit_headers.get_headers()}) {
    for (const auto& [name, value] : headers) head.append("\r\n").append(name).append(": ").append(value);
  }
  head.append("\r\n\r\n");
  return head;
}

std::string detail::format_response_head(int status, const Headers& headers) {
  namespace http = boost::beast::http;
  std::string head;
  head.reserve(512);
  head.append("HTTP/1.1 ").append(std::to_string(status)).append(" ");
  head.append(std::string_view(http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)))))
      .append("\r\n");
  bool has_date = false;
  for (const auto& [name, value] : headers) {
    check_header(name, value);
    has_date = has_date || boost::beast::iequals(name, "date");
    head.append(name).append(": ").append(value).append("\r\n");
  }
  if (!has_date) append_date_header(head);
  return head;
}

}  // namespace libagent
