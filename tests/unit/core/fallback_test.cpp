#include "core/llm/circuit_breaker.hpp"
#include "support/namespace.hpp"
#include "unit/core/model_calls.hpp"

namespace libagent::testing {
namespace {

TEST(CircuitBreaker, OpensOnFailuresInARowAndClosesAfterOneProbe) {
  using enum CircuitBreaker::Outcome;
  CircuitBreaker breaker(2, 1min);
  const Clock::time_point start;
  for (const auto outcome : {failure, success, failure, unknown, failure}) {
    breaker.record(breaker.admit(start).value(), outcome, start);
  }
  EXPECT_FALSE(breaker.admit(start + 59s));
  const auto probe = breaker.admit(start + 60s).value();
  EXPECT_FALSE(breaker.admit(start + 61s));
  breaker.record(probe, failure, start + 70s);
  EXPECT_FALSE(breaker.admit(start + 129s));
  breaker.record(breaker.admit(start + 130s).value(), success, start + 130s);
  EXPECT_FALSE(breaker.is_open());
}

TEST(Fallback, PassesOverAModelThatThrowsAnyException) {
  const LLM broken = scripted_llm([](const Request&) -> ScriptedTurn { throw std::runtime_error("no key today"); });
  EXPECT_EQ(wait(with_fallback({broken, scripted_llm(say("a"))}).complete("q")).text(), "a");
}

TEST(CircuitBreaker, IgnoresStragglersAndReplacesAProbeThatHangs) {
  using enum CircuitBreaker::Outcome;
  CircuitBreaker breaker(1, 1min);
  const Clock::time_point start;
  const auto pass = breaker.admit(start).value();
  breaker.record(pass, failure, start);
  breaker.record(pass, success, start + 1s);
  breaker.record(pass, failure, start + 59s);
  EXPECT_TRUE(breaker.is_open());
  EXPECT_TRUE(breaker.admit(start + 60s));
  EXPECT_FALSE(breaker.admit(start + 119s));
  EXPECT_TRUE(breaker.admit(start + 120s));
}

TEST(Fallback, WithdrawsWhatTheFailedModelSaid) {
  auto broken = say("Half an");
  broken.error = Error(ErrorCode::truncated, "cut");
  std::vector<ErrorCode> heard;
  const LLM llm =
      with_fallback({scripted_llm(broken), scripted_llm(say("A whole answer"))},
                    {.on_failure = [&](const auto&, const Error& error) { heard.push_back(error.code()); }});
  const auto streamed = collect(FunctionCallingAgent({.llm = llm}).stream("Hi"));
  EXPECT_THAT(streamed.all<Restart>(), SizeIs(1));
  EXPECT_EQ(streamed.text(), "A whole answer");
  EXPECT_THAT(heard, ElementsAre(ErrorCode::truncated));
}

TEST(Fallback, OnlyTheProvidersFaultsOpenTheCircuit) {
  const auto asked_of_five = [](const ScriptedTurn& turn) {
    const auto first = scripted_llm(turn);
    const LLM llm = with_fallback({first, scripted_llm(say("ok"))});
    for (int i = 0; i < 5; ++i) EXPECT_EQ(wait(llm.complete("Hi")).text(), "ok");
    return first->requests().size();
  };
  EXPECT_EQ(asked_of_five(fail_with(ErrorCode::overloaded, 503)), 3);
  EXPECT_EQ(asked_of_five(fail_with(ErrorCode::rate_limit, 429)), 3);
  EXPECT_EQ(asked_of_five(fail_with(ErrorCode::bad_request, 404)), 3);
  EXPECT_EQ(asked_of_five(fail_with(ErrorCode::bad_request, 400)), 5);
  EXPECT_EQ(asked_of_five(fail_with(ErrorCode::context_too_long, 400)), 5);
  EXPECT_EQ(asked_of_five(fail_with(ErrorCode::rate_limit, 0)), 5);
}

TEST(Fallback, DoesNotGoAroundAContentFilter) {
  const LLM llm = with_fallback({scripted_llm(fail_with(ErrorCode::filtered, 400)), scripted_llm(say("ok"))});
  EXPECT_EQ(failure_of<Error>(llm.complete("Hi")).code(), ErrorCode::filtered);
}

TEST(Fallback, ACancelledProbeNeitherFallsBackNorWedgesTheBreaker) {
  const auto first = scripted_llm(fail_with(ErrorCode::overloaded, 503), never(), say("first"));
  const auto second = scripted_llm(say("second"));
  const LLM llm = with_fallback({first, second}, {.failure_threshold = 1, .cooldown = 0ms});
  wait(llm.complete("Hi"));
  asio::io_context io;
  PendingCall probe(io, llm);
  EXPECT_EQ(wait(llm.complete("Hi")).text(), "second");
  probe.cancel();
  io.run();
  EXPECT_TRUE(probe.error);
  EXPECT_THAT(second->requests(), SizeIs(2));
  EXPECT_EQ(wait(llm.complete("Hi")).text(), "first");
}

TEST(Fallback, WhenAllAreOpenOneCallAtATimeTriesTheLongestRested) {
  const auto down = fail_with(ErrorCode::overloaded, 503);
  const LLM llm =
      with_fallback({scripted_llm(down, never(), say("back")), scripted_llm(down)}, {.failure_threshold = 1});
  failure_of<Error>(llm.complete("Hi"));
  {
    asio::io_context io;
    const PendingCall probe(io, llm);
    const auto refusal = failure_of<Error>(llm.complete("Hi"));
    EXPECT_EQ(refusal.code(), ErrorCode::overloaded);
    EXPECT_THAT(refusal.what(), HasSubstr("skipped"));
  }
  EXPECT_EQ(wait(llm.complete("Hi")).text(), "back");
}

TEST(Fallback, TheFinalErrorIsTheLastModelsAndNamesEach) {
  const ScriptedServer first({chat_error(401, "Wrong key")});
  auto refusal = chat_error(402, "No credit");
  refusal.headers.emplace_back("x-request-id", "req_2");
  const ScriptedServer second({refusal});
  const auto error =
      failure_of<Error>(with_fallback({llm_at(first, "openai:one"), llm_at(second, "groq:two")}).complete("Hi"));
  EXPECT_EQ(error.code(), ErrorCode::spent_credit);
  EXPECT_EQ(error.details().provider_message, "No credit");
  EXPECT_EQ(error.details().request_id, "req_2");
  EXPECT_THAT(error.what(), AllOf(HasSubstr("openai:one"), HasSubstr("Wrong key"), HasSubstr("groq:two")));
}

TEST(Fallback, RefusesABadConfiguration) {
  EXPECT_THAT(thrown_by([] { with_fallback({}); }).what(), HasSubstr("at least one"));
  EXPECT_THAT(thrown_by([] { with_fallback({LLM()}); }).what(), HasSubstr("no model"));
  EXPECT_THAT(thrown_by([] { with_fallback({scripted_llm(say(""))}, {.failure_threshold = 0}); }).what(),
              HasSubstr("failure_threshold"));
}

}  // namespace
}  // namespace libagent::testing
