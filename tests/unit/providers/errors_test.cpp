#include "codec/error/rate_headers.hpp"
#include "unit/providers/support.hpp"

namespace libagent::testing::codecs {
namespace {

struct ErrorCase {
  int status;
  const char* body;
  ErrorCode code;
  bool retryable;
};

TEST(ProviderErrors, AreClassifiedByTheirCodeAndThenTheirStatus) {
  using enum ErrorCode;
  const std::vector<ErrorCase> cases{
      {401, R"({"detail":"Invalid API Key"})", auth, false},
      {403, "", auth, false},
      {400, R"({"error":{"status":"INVALID_ARGUMENT","details":[{"reason":"API_KEY_INVALID"}]}})", auth, false},
      {402, R"({"error":{"message":"Insufficient Balance"}})", spent_credit, false},
      {429, R"({"error":{"code":"insufficient_quota"}})", spent_credit, false},
      {400, R"({"error":{"message":"Your credit balance is too low to access the API"}})", spent_credit, false},
      {429, R"({"error":{"message":"You exceeded your current quota"}})", rate_limit, true},
      {429, R"([{"error":{"status":"RESOURCE_EXHAUSTED"}}])", rate_limit, true},
      {200, R"({"error":{"code":429,"message":"Slow down"}})", rate_limit, true},
      {529, R"({"type":"error","error":{"type":"overloaded_error"}})", overloaded, true},
      {502, "<html>Bad Gateway</html>", overloaded, true},
      {503, "", overloaded, true},
      {504, "upstream timed out", timeout, true},
      {413, "", context_too_long, false},
      {400, R"({"error":{"message":"The input token count exceeds the maximum number of tokens allowed"}})",
       context_too_long, false},
      {400, R"({"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}})",
       context_too_long, false},
      {400, R"({"error":{"code":"content_filter"}})", filtered, false},
      {422, R"({"object":"error","message":{"detail":[]}})", bad_request, false},
      {200, R"({"error":{"type":"invalid_request_error"}})", bad_request, false},
      {500, R"({"error":{"code":500,"message":"tools param requires --jinja flag"}})", bad_request, false},
      {307, "", protocol, false}};
  for (const auto& expected : cases) {
    const auto failure = failure_from(Protocol::openai_chat, expected.body, expected.status);
    EXPECT_EQ(to_string(failure.code), to_string(expected.code)) << expected.status << expected.body;
    EXPECT_EQ(failure.retryable, expected.retryable) << expected.status << expected.body;
  }
}

TEST(ProviderErrors, CarryTheBodysRequestIdAndDelay) {
  const auto failure =
      failure_from(Protocol::gemini,
                   R"({"request_id":"req_1","error":{"message":"Wait","details":[{},{"retryDelay":"1.5s"}]}})", 429);
  EXPECT_EQ(failure.request_id, "req_1");
  EXPECT_EQ(failure.retry_after, 1500ms);
}

TEST(RateHeaders, DurationsComeInSeveralForms) {
  EXPECT_EQ(parse_duration("2"), 2s);
  EXPECT_EQ(parse_duration("12ms"), 12ms);
  EXPECT_EQ(parse_duration("1m30.5s"), 90'500ms);
  EXPECT_EQ(parse_duration("Wed, 21 Oct 2015 07:28:00 GMT"), 0ms);
  EXPECT_GT(parse_duration("2200-01-01T00:00:00Z"), 24h);
  for (const char* text : {"", "soon", "-1", "nan", "1x"}) EXPECT_EQ(parse_duration(text), std::nullopt) << text;
}

TEST(RateHeaders, ThePreciseDelayWinsUnlessItIsZero) {
  EXPECT_EQ(retry_after_of({429, {{"retry-after", "1"}, {"retry-after-ms", "20"}}}), 20ms);
  EXPECT_EQ(retry_after_of({429, {{"retry-after", "1"}, {"retry-after-ms", "0"}}}), 1s);
}

TEST(RateHeaders, LimitsAreReadInEachProvidersSpelling) {
  for (const char* name : {"x-ratelimit-remaining-requests", "anthropic-ratelimit-requests-remaining",
                           "x-ratelimit-remaining-req-minute"}) {
    EXPECT_EQ(rate_limits_of({200, {{name, "7"}}}).value().requests.remaining, 7) << name;
  }
  EXPECT_FALSE(rate_limits_of({200, {{"content-type", "text/plain"}}}));
}

}  // namespace
}  // namespace libagent::testing::codecs
