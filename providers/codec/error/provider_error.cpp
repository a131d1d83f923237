#include "codec/error/provider_error.hpp"

#include "codec/error/error_message.hpp"
#include "codec/error/rate_headers.hpp"
#include "support/text/text_pattern.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>

#include <array>

namespace libagent::detail {
namespace {

constexpr std::size_t max_classified_bytes = 1000;

std::string_view get_code_text(WireView code) { return code.is_string() ? code.text() : code.digits(); }

std::optional<ErrorCode> classify_structured_codes(WireView error) {
  using enum ErrorCode;
  // Specific codes come first, since servers send them beside a generic one. The numeric codes are Z.ai's.
  static const std::array<std::pair<TextPattern, ErrorCode>, 9> rules{{
      {"^insufficient_(?:user_)?(?:quota|balance|credits?|funds)|^billing_|(?:spend|usage)_limit_(?:exceeded|reached)$|"
       "^credit_\\w*(?:exhausted|limit)$|^(?:exceeded_current_quota_error|payment_required|budget_exceeded|arrearage)$|"
       "^(?:1113|130[89]|131[013-9]|132[01])$",
       spent_credit},
      {"context_(?:length|window)_exceeded$|^exceed_context_size_error$|prompt_too_long$|^1261$", context_too_long},
      {"^content_filter$|_policy(?:_violation)?$|^moderation_blocked$|^data_?inspection_?failed$", filtered},
      {"^(?:tool_use|output_parse|json_validate)_failed$", invalid_output},
      {"^(?:invalid_prompt|data_residency_mismatch)$|(?:^|_)image(?:_|$)", bad_request},
      {"^(?:invalid_api_key|authentication_error|permission_error|api_key_invalid|unauthenticated|permission_denied)$",
       auth},
      {"^(?:rate_limit_error|rate_limit_exceeded|resource_exhausted)$", rate_limit},
      {"^overloaded_error$", overloaded},
      {"^(?:timeout_error|vector_store_timeout)$", timeout},
  }};
  const std::array codes{error["details"]["error_code"], error["code"], error["type"], error["status"],
                         error["details"].first()["reason"]};
  for (const auto& [pattern, error_code] : rules) {
    for (const WireView code : codes) {
      if (code && pattern.matches(get_code_text(code))) return error_code;
    }
  }
  return std::nullopt;
}

ErrorCode classify_status(std::int64_t status) {
  if (status == 401 || status == 403) return ErrorCode::auth;
  if (status == 402) return ErrorCode::spent_credit;
  if (status == 408 || status == 504) return ErrorCode::timeout;
  if (status == 413) return ErrorCode::context_too_long;
  if (status == 429) return ErrorCode::rate_limit;
  if (status / 100 == 3) return ErrorCode::protocol;
  return status / 100 == 4 && status != 409 ? ErrorCode::bad_request : ErrorCode::overloaded;
}

// Gemini uses one message for all quotas, and names the exceeded ones in a `QuotaFailure` detail.
bool violates_daily_quota(WireView error) {
  for (const WireView detail : error["details"].items()) {
    for (const WireView violation : detail["violations"].items()) {
      if (violation["quotaId"].text().find("PerDay") != std::string_view::npos) return true;
    }
  }
  return false;
}

ErrorCode classify_rate_limit(std::int64_t status, WireView error, std::string_view message, bool exceeds_token_limit) {
  // Mistral's code 1300 is every rate limit; only its headers show that the request alone exceeds the limit.
  if (status == 413 || describes_oversized_request(message) ||
      (exceeds_token_limit && get_code_text(error["code"]) == "1300")) {
    const bool limits_output = message.find("output tokens per") != std::string_view::npos;
    return limits_output ? ErrorCode::bad_request : ErrorCode::context_too_long;
  }
  return violates_daily_quota(error) || describes_spent_credit(message) ? ErrorCode::spent_credit
                                                                        : ErrorCode::rate_limit;
}

ErrorCode classify_error(int http_status, WireView error, std::string_view stated_message, bool exceeds_token_limit) {
  using enum ErrorCode;
  // Inside a stream the HTTP status is 200, and the error may carry its own.
  std::int64_t status = http_status == 200 ? error["code"].otherwise(error["status_code"]).count() : http_status;
  if (status == 0 && error["type"].text() == "invalid_request_error") status = 400;
  const auto structured_code = classify_structured_codes(error);
  const ErrorCode code = structured_code.value_or(classify_status(status));
  // OpenRouter's own message says only that the upstream provider failed.
  const WireView metadata = error["metadata"];
  const std::string message = std::string(stated_message.substr(0, max_classified_bytes))
                                  .append("\n")
                                  .append(metadata["raw"].text().substr(0, max_classified_bytes));
  if (code == rate_limit) return classify_rate_limit(status, error, message, exceeds_token_limit);
  if (code == auth && (metadata["flagged_input"] || metadata["reasons"])) return filtered;
  if (code != auth && (structured_code || (code != bad_request && code != overloaded))) return code;
  if (describes_spent_credit(message)) return spent_credit;
  // Local servers report an overflow as an internal error, or inside a stream without a status.
  const bool may_be_overflow = code == bad_request || status == 500 || status == 0;
  if (may_be_overflow && describes_context_overflow(message)) return context_too_long;
  // llama.cpp answers 500 when it was started without support for tools.
  return status == 500 && message.find("--jinja") != std::string::npos ? bad_request : code;
}

}  // namespace

bool is_transient(ErrorCode code) {
  using enum ErrorCode;
  return code == rate_limit || code == overloaded || code == timeout || code == invalid_output;
}

bool is_error_payload(WireView payload) {
  const WireView error = payload["error"];
  return error.has_members() || !error.text().empty() || payload["type"].text() == "error" ||
         payload["object"].text() == "error";
}

ProviderFailure read_failure(int status, WireView payload, std::string_view body, bool exceeds_token_limit) {
  payload = payload.first().otherwise(payload);
  const WireView error = payload["error"].is_object() ? payload["error"] : payload;
  std::string message(trim(body));
  if (message.empty() && payload) message = json_text(payload.copy());
  for (const WireView stated : {payload["detail"], payload["message"], payload["error"], error["message"]}) {
    if (stated.is_string()) message = stated.text();
  }
  const ErrorCode code = classify_error(status, error, message, exceeds_token_limit);
  ProviderFailure failure(code, std::move(message), is_transient(code));
  failure.request_id = payload["request_id"].text();
  for (const WireView detail : error["details"].items()) {
    if (detail["retryDelay"]) failure.retry_after = parse_duration(detail["retryDelay"].text());
  }
  return failure;
}

void throw_past_limit(const char* name, std::size_t limit) {
  throw Error(ErrorCode::limit_exceeded, std::string("the reply went past ") + name + " = " + std::to_string(limit));
}

}  // namespace libagent::detail
