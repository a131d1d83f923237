#include "codec/error/rate_headers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>
#include <iomanip>
#include <sstream>

namespace libagent::detail {
namespace {

std::optional<double> take_number(std::string_view& text) {
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(end - text.size(), end, number, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  text = std::string_view(rest, end);
  return number;
}

std::optional<double> whole_number(std::string_view text) {
  const auto number = take_number(text);
  return text.empty() ? number : std::nullopt;
}

Duration from_milliseconds(double count) { return Duration(std::llround(std::ceil(std::clamp(count, 0.0, 1e12)))); }

std::optional<Duration> time_until(std::string_view date) {
  for (const char* format : {"%a, %d %b %Y %H:%M:%S", "%Y-%m-%dT%H:%M:%S"}) {
    std::istringstream stream{std::string(date)};
    stream.imbue(std::locale::classic());
    std::tm fields{};
    if (!(stream >> std::get_time(&fields, format)) || fields.tm_year <= 0) continue;
    const auto now = std::chrono::floor<Duration>(std::chrono::system_clock::now().time_since_epoch());
    return from_milliseconds(static_cast<double>(timegm(&fields)) * 1000 - static_cast<double>(now.count()));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  if (text.empty()) return std::nullopt;
  double milliseconds = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const auto number = take_number(rest);
    const std::string_view unit = rest.substr(0, rest.find_first_of("0123456789"));
    if (!number || (!unit.empty() && unit != "ms" && unit != "s" && unit != "m" && unit != "h"))
      return time_until(text);
    double scale = unit == "ms" ? 1 : 1000;
    if (unit == "m" || unit == "h") scale *= unit == "m" ? 60 : 3600;
    milliseconds += *number * scale;
    rest.remove_prefix(unit.size());
  }
  return from_milliseconds(milliseconds);
}

std::optional<Duration> retry_after_of(const ResponseHead& head) {
  if (const auto precise = whole_number(head.header("retry-after-ms")); precise > 0) return from_milliseconds(*precise);
  const auto coarse = parse_duration(head.header("retry-after"));
  return coarse > Duration::zero() ? coarse : std::nullopt;
}

std::optional<RateLimitReport> rate_limits_of(const ResponseHead& head) {
  std::optional<RateLimitReport> report;
  for (const auto& [name, value] : head.headers) {
    const auto has = [&name](std::string_view word) { return name.find(word) != std::string::npos; };
    // Anthropic's `tokens` headers repeat whichever of its input and output limits is tighter.
    if (!has("ratelimit-") || has("put-tokens") || has("-day") || has("-month") || !(has("-req") || has("-tokens")))
      continue;
    if (!report) report.emplace();
    Quota& quota = has("-req") ? report->requests : report->tokens;
    if (has("-limit")) quota.limit = whole_number(value);
    if (has("-remaining")) quota.remaining = whole_number(value);
    if (has("-reset")) quota.reset = parse_duration(value);
  }
  return report;
}

bool request_exceeds_token_limit(const ResponseHead& head) {
  const auto get_number = [&](std::string_view name) { return whole_number(head.header(name)); };
  const auto limit = get_number("x-ratelimit-limit-tokens-minute");
  if (!limit || *limit == 0) return false;
  if (const auto cost = get_number("x-ratelimit-tokens-query-cost"); cost > 0) return *cost > *limit;
  // The request was rejected although no tokens are used, and not for the number of requests.
  return get_number("x-ratelimit-remaining-tokens-minute") == limit &&
         get_number("x-ratelimit-remaining-req-minute") != 0;
}

}  // namespace libagent::detail
