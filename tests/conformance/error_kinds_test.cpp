#include "unit/providers/support.hpp"

namespace libagent::testing::codecs {
namespace {

void expect_body_code(int status, const std::string& body, ErrorCode expected) {
  EXPECT_EQ(to_string(failure_from(Protocol::openai_chat, body, status).code), to_string(expected)) << status << body;
}

void expect_message_code(int status, std::initializer_list<const char*> messages, ErrorCode expected) {
  for (const char* message : messages)
    expect_body_code(status, R"({"error":{"message":)" + json_text(json::string(message)) + "}}", expected);
}

constexpr const char* validation_message =
    "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192. Given: 9000 `inputs` tokens and "
    "512 `max_new_tokens`";
constexpr const char* max_tokens_message =
    "'max_tokens' or 'max_completion_tokens' is too large: 2048. This model's maximum context length is 8192 tokens "
    "and your request has 7000 input tokens";
constexpr const char* daily_limit_message =
    "Rate limit reached on tokens per day (TPD): Limit 100000, Used 99996, Requested 484. Please "
    "try again in 6m54.72s.";

Error request_error(ServerReply reply) {
  const ScriptedServer server({std::move(reply)});
  return failure_of<Error>(llm_at(server).complete("Hello"));
}

TEST(ErrorKinds, AContextOverflowIsRecognisedInEachServersWording) {
  expect_message_code(
      400,
      {"The prompt has 140000 tokens but this model supports at most 128000.",
       "Input length 3390 exceeds the maximum allowed input length of 3000 tokens.",
       "The input (9000 tokens) is longer than the model's context length (8192 tokens).", validation_message,
       "Input is too long for requested model.",
       "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
       "Please reduce the length of the messages or completion.",
       "prompt token count of 12000 exceeds the limit of 8000",
       "The number of tokens to keep from the initial prompt is greater than the context length.",
       "invalid params, context window exceeds limit", "Your request exceeded model token limit: 8192",
       "Range of input length should be [1, 30720]",
       "Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum context length",
       "Prompt has 32769 tokens, but the configured context size is 32768 tokens",
       "input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000", max_tokens_message, "Prompt 超长"},
      ErrorCode::context_too_long);
  for (const int status : {200, 500})
    expect_message_code(status, {"Context size has been exceeded."}, ErrorCode::context_too_long);
  expect_body_code(400, R"({"object":"error","type":"invalid_request_prompt_too_long","code":"3059"})",
                   ErrorCode::context_too_long);
}

TEST(ErrorKinds, OtherLimitsAreNotAContextOverflow) {
  expect_message_code(
      400,
      {"max_tokens: 200000 > 64000, which is the maximum allowed number of output tokens for this model",
       "max_tokens is too large: 100000. This model supports at most 16384 completion tokens, whereas you provided "
       "100000.",
       "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the "
       "`context_window` for this model",
       "'max_tokens' or 'max_completion_tokens' is too large: 8192. This model's maximum context length is 4096 tokens "
       "and your request has 37 input tokens",
       "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 17 `inputs` tokens and "
       "10000 `max_new_tokens`",
       "Range of max_tokens should be [1, 8192]",
       "Invalid 'messages[1].tool_calls[0].id': string too long. Expected a string with maximum length 40.",
       "Invalid 'tools': array too long. Expected an array with maximum length 128.",
       "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum"},
      ErrorCode::bad_request);
  expect_message_code(500, {"context deadline exceeded"}, ErrorCode::overloaded);
}

TEST(ErrorKinds, ARequestAboveTheTokenRateLimitIsAContextOverflow) {
  expect_body_code(413, R"({"error":{"type":"tokens","code":"rate_limit_exceeded"}})", ErrorCode::context_too_long);
  expect_message_code(429,
                      {"Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 31538.",
                       "Rate limit reached on tokens per min. Limit: 10,000, Requested: 12,000."},
                      ErrorCode::context_too_long);
  const auto get_mistral_code = [](const char* header, const char* value) {
    return request_error(
               {.status = 429,
                .headers = {{"x-ratelimit-limit-tokens-minute", "500"}, {header, value}},
                .body = R"({"object":"error","message":"Rate limit exceeded","type":"rate_limited","code":"1300"})"})
        .code();
  };
  EXPECT_EQ(get_mistral_code("x-ratelimit-remaining-tokens-minute", "500"), ErrorCode::context_too_long);
  EXPECT_EQ(get_mistral_code("x-ratelimit-tokens-query-cost", "501"), ErrorCode::context_too_long);
  EXPECT_EQ(get_mistral_code("x-ratelimit-remaining-tokens-minute", "20"), ErrorCode::rate_limit);
}

TEST(ErrorKinds, SpentCreditIsRecognisedByCodeOrWording) {
  for (const std::string error :
       {R"("type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"})",
        R"("code":"project_spend_limit_exceeded")", R"("code":"credit_balance_exhausted")",
        R"("type":"exceeded_current_quota_error")", R"("type":"1113")", R"("code":1310)",
        R"("status":"RESOURCE_EXHAUSTED","details":[{"violations":[{"quotaId":"RequestsPerDayPerProject"}]}])"})
    expect_body_code(429, R"({"error":{)" + error + "}}", ErrorCode::spent_credit);
  for (const int status : {400, 403, 429, 500}) {
    expect_message_code(
        status,
        {"Insufficient balance or no resource package. Please recharge.",
         "Your team has either used all available credits or reached its monthly spending limit.",
         "You have reached your specified API usage limits.", "Your prepayment credits are depleted.",
         "Your project has exceeded its monthly spending cap.", "You have used all of your prepaid credits",
         "No funds left on this account", "Monthly budget exhausted", "Your wallet is empty.",
         "Key limit exceeded (total limit)", "Sorry, your account balance is insufficient",
         "Rate limit exceeded: free-models-per-day", daily_limit_message},
        ErrorCode::spent_credit);
  }
}

TEST(ErrorKinds, ARequestAboveTheTokenLimitIsAnOverflowByItsNumbers) {
  expect_message_code(429, {"A request of 600000 tokens exceeds the limit of 500000 tokens per minute"},
                      ErrorCode::context_too_long);
  expect_message_code(429, {"A request of 600 tokens exceeds the limit of 500000 tokens per minute"},
                      ErrorCode::rate_limit);
}

TEST(ErrorKinds, ALimitThatResetsSoonIsARateLimit) {
  expect_message_code(
      429,
      {"Rate limit reached on tokens per minute (TPM): Limit 6000, Used 5000, Requested 1500. Upgrade at "
       "https://example.test/billing",
       "You exceeded your current quota, please check your plan and billing details. Quota exceeded for metric: "
       "input_token_count, limit: 1000000",
       "This request would exceed the rate limit of 20,000 input tokens per minute. Please reduce the prompt length or "
       "try again later.",
       "Rate limit reached on requests per day (RPD): Limit 10000, Used 10000, Requested 1. Please try again in 8.64s.",
       "Rate limit exceeded: free-models-per-min. Add credits to raise your daily limit.",
       "Too many concurrent requests. Your daily quota is not affected.",
       "Too many tokens, please wait before trying again."},
      ErrorCode::rate_limit);
}

TEST(ErrorKinds, PolicyImageAndGenerationFailuresHaveTheirOwnCodes) {
  using enum ErrorCode;
  const std::map<std::string, ErrorCode> codes{{"bio_policy", filtered},
                                               {"misalignment_policy_violation", filtered},
                                               {"image_content_policy_violation", filtered},
                                               {"invalid_base64_image", bad_request},
                                               {"image_too_large", bad_request},
                                               {"unsupported_image_media_type", bad_request},
                                               {"data_residency_mismatch", bad_request},
                                               {"server_error", overloaded}};
  for (const auto& [name, code] : codes) {
    const auto failure =
        failure_from(Protocol::openai_responses,
                     sse({R"({"type":"response.failed","response":{"error":{"code":")" + name + "\"}}}"}));
    EXPECT_EQ(failure.code, code) << name;
    EXPECT_EQ(failure.retryable, code == overloaded) << name;
  }
  expect_body_code(403, R"({"error":{"code":403,"metadata":{"reasons":["violence"],"flagged_input":"x"}}})", filtered);
  expect_body_code(400, R"({"error":{"code":"output_parse_failed"}})", invalid_output);
}

TEST(ErrorKinds, ARedirectNamesItsLocationWithoutCredentials) {
  for (const int status : {307, 308}) {
    const Error error =
        request_error({.status = status, .headers = {{"location", "https://me:hunter2@example.test/v2?k=hunter2"}}});
    EXPECT_EQ(error.code(), ErrorCode::protocol);
    EXPECT_THAT(error.what(), AllOf(HasSubstr("https://example.test/v2"), Not(HasSubstr("hunter2"))));
  }
}

}  // namespace
}  // namespace libagent::testing::codecs
