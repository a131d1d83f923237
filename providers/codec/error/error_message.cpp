#include "codec/error/error_message.hpp"

#include "support/text/text_pattern.hpp"

#include <cstdint>

namespace libagent::detail {
namespace {

// Returns the number that `pattern` captures, ignoring thousands separators, or 0.
std::int64_t find_token_count(const TextPattern& pattern, std::string_view message) {
  constexpr std::size_t max_digit_count = 15;
  const auto match = pattern.find(message);
  if (!match) return 0;
  std::int64_t count = 0;
  for (const char digit : match->group.substr(0, max_digit_count)) {
    if (digit != ',') count = count * 10 + (digit - '0');
  }
  return count;
}

// Whether `max_tokens` alone is the cause, so that even an empty conversation would be rejected.
bool describes_excessive_output_limit(std::string_view message) {
  static const TextPattern output_parameter(R"(max_?(?:new_?|output_?|completion_?)?tokens|budget_tokens)");
  static const TextPattern input_size(R"(prompt|messages|inputs?\W{1,2}(?:tokens?|length|text)|\+)");
  if (output_parameter.matches(message) && !input_size.matches(message)) return true;
  static const TextPattern window_size(R"((?:context (?:length|window) (?:is|of)|must be <=) (\d[\d,]*))");
  static const TextPattern output_size(
      R"(too large: (\d+)|(\d+) (?:tokens )?(?:in|for) the (?:completion|output)|(\d+) (?:.max_new_tokens|output tokens))");
  const std::int64_t window_token_count = find_token_count(window_size, message);
  return window_token_count > 0 && find_token_count(output_size, message) >= window_token_count;
}

}  // namespace

bool describes_context_overflow(std::string_view message) {
  static const TextPattern excess(
      R"(exceed|too (?:long|large|big|many)|(?:longer|larger|greater|more) than|maximum|overflow|reduce|)"
      R"(not fit|is full|is only|limit|at most|must (?:be|have) (?:<|less|at most)|should be \[|but the)");
  static const TextPattern window(
      R"(context[ _-]?(?:length|window|size|limit|overflow)|the context \(|model[ _]len|n_ctx|sequence length|)"
      R"((?:prompt|input|conversation|message|total)s?\W{1,2}(?:length|tokens?\b|token_count)|)"
      R"((?:prompt|input) (?:has|contains|of|is|\() ?[\d,]+ tokens|model'?s? token limit|)"
      R"(length of the (?:messages|prompt|input))");
  static const TextPattern complete_phrase(
      R"(\b(?:prompt|input|conversation|context|messages?|request) (?:is |was |are )?too long|)"
      R"(\b(?:prompt|conversation|context) (?:is )?too (?:large|big)|\bprompt exceeds|too many (?:\w+ )?tokens|)"
      R"(token limit (?:is |was )?exceeded|exceed\w* (?:\w+ ){0,3}(?:token limit|number of tokens|tokens allowed)|)"
      R"((?:content|output|text)': string too long|超长|(?:上下文|输入)长度)");
  const bool names_overflow = complete_phrase.matches(message) || (window.matches(message) && excess.matches(message));
  return names_overflow && !describes_excessive_output_limit(message);
}

bool describes_oversized_request(std::string_view message) {
  static const TextPattern too_large(R"(request (?:is )?too large)");
  static const TextPattern token_limit(R"(tokens.*\blimit(?::| of)? (\d[\d,]*))");
  static const TextPattern requested(R"(\brequest(?:ed:?| of) ~?(\d[\d,]*))");
  const std::int64_t limit = find_token_count(token_limit, message);
  return too_large.matches(message) || (limit > 0 && find_token_count(requested, message) > limit);
}

bool describes_spent_credit(std::string_view message) {
  static const TextPattern empty_balance(
      R"((?:insufficient|not enough|out of|no remaining|negative|used all(?: \w+){0,3})[ _](?:\w+ )?(?:balance|credits?|funds)\b|)"
      R"(\b(?:balance|credits?|funds|wallet|budget)[ _](?:\w+ ){0,2})"
      R"((?:too low|insufficient|not enough|exhausted|depleted|used up|run out|empty)|)"
      R"(\bno (?:funds|balance)|key limit exceeded|)"
      R"(\bno credits|credit limit (?:exceeded|reached)|arrear|overdue|payment required|余额不足|欠费|)"
      R"((?:reached|exceed\w*|hit) (?:\w+ ){0,4}(?:spend(?:ing)?[ _](?:limit|cap)|budget\b)|)"
      R"((?:spend(?:ing)?[ _](?:limit|cap)|\bbudget)[ _](?:\w+ ){0,2}(?:reached|exceeded))");
  if (empty_balance.matches(message)) return true;
  static const TextPattern long_quota(
      R"(per[ _-]?(?:day|week|month)|\b(?:daily|weekly|monthly) (?:\w+ ){0,2}(?:quota|limit|allocation|credits)|)"
      R"(api usage limits)");
  // A daily quota with a sliding window may have capacity again within seconds.
  static const TextPattern short_wait(R"(per[ _-]?(?:min|sec)|concurren|try again in [\d.]+ ?(?:ms|s|seconds?)\b)");
  return long_quota.matches(message) && !short_wait.matches(message);
}

}  // namespace libagent::detail
