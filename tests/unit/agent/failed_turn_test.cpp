#include "conversation_support.hpp"
#include "support/watched_store.hpp"

namespace libagent::testing::failed_turns {
namespace {

using FailedTurnTest = ConversationTest;

constexpr std::array rejection_codes{ErrorCode::bad_request, ErrorCode::filtered, ErrorCode::refused,
                                     ErrorCode::vetoed};

TEST_F(FailedTurnTest, AQueryWithoutAReplyIsStoredButNotResent) {
  wait(take_turn("I am Ada."));
  for (const ErrorCode code : {ErrorCode::filtered, ErrorCode::overloaded, ErrorCode::context_too_long}) {
    reject_text("POISON", code);
    EXPECT_EQ(failure_of(take_turn("POISON")).code(), code);
    wait(take_turn("Hello."));
    EXPECT_THAT(get_last_request(), HasSubstr("I am Ada."));
  }
  EXPECT_THAT(get_stored_session(), HasSubstr("POISON"));
}

TEST_F(FailedTurnTest, ARejectedResultIsWithheldAndTheCallsStayVisible) {
  for (const ErrorCode code : rejection_codes) {
    for (const std::string run_id : {"", to_string(code).data()}) {
      wait(Sessions(memory).remove("s"));
      reject_text("POISON", code);
      EXPECT_EQ(failure_of(take_turn("refund:7 fetch:page", RunSettings().run_id(run_id))).code(), code);
      requests.clear();
      wait(take_turn("Hello."));
      wait(take_turn("Again."));
      EXPECT_THAT(requests, SizeIs(2));
      EXPECT_THAT(get_last_request(),
                  AllOf(HasSubstr("refund:7"), HasSubstr("refunded 7"), HasSubstr(R"("name":"fetch")")));
      EXPECT_THAT(get_stored_session(), HasSubstr("POISON"));
    }
  }
}

TEST_F(FailedTurnTest, RejectedArgumentsAreWithheldAndTheCallKeepsItsName) {
  for (const ErrorCode code : rejection_codes) {
    wait(Sessions(memory).remove("s"));
    reject_text(R"(\"4111)", code);
    wait(take_turn("I am Ada."));
    EXPECT_EQ(failure_of(take_turn("refund:4111")).code(), code);
    for (const char* query : {"Hello.", "Again."}) wait(take_turn(query));
    EXPECT_THAT(get_last_request(), AllOf(HasSubstr("I am Ada."), HasSubstr(R"("name":"refund","arguments":"{}")"),
                                          Not(HasSubstr(R"(\"4111)"))));
    EXPECT_THAT(get_stored_session(), HasSubstr(R"(\"4111)"));
  }
}

TEST_F(FailedTurnTest, VetoedArgumentsAreWithheldInReAct) {
  const auto llm = scripted_llm(say("Thought: POISON\nAction: refund\nAction Input: {\"value\":\"POISON\"}"),
                                say("Final Answer: done"));
  config.llm = llm;
  config.hooks.before_model = [](const Request& request) {
    if (serialize_messages(request.messages).find("POISON") != std::string::npos) throw Veto("rejected");
  };
  failure_of(ReActAgent(config).run("Refund.", {.session_id = "s"}));
  wait(ReActAgent(config).run("Hello.", {.session_id = "s"}));
  EXPECT_THAT(serialize_messages(llm->requests().back().messages), HasSubstr("Action: refund"));
}

TEST_F(FailedTurnTest, ARejectedAnswerFailsOnlyOneTurn) {
  for (const ErrorCode code : {ErrorCode::vetoed, ErrorCode::filtered}) {
    wait(Sessions(memory).remove("s"));
    reject_text("POISON", code);
    wait(take_turn("I am Ada."));
    wait(FunctionCallingAgent({.llm = scripted_llm(say("POISON")), .memory = memory})
             .run("Speak.", {.session_id = "s"}));
    EXPECT_EQ(failure_of(take_turn("a")).code(), code);
    for (const char* query : {"Hello.", "Again."}) wait(take_turn(query));
    EXPECT_EQ(requests.back().messages.at(2).text(), "done");
    EXPECT_THAT(get_last_request(), AllOf(HasSubstr("I am Ada."), HasSubstr("Speak."), HasSubstr("withheld")));
    EXPECT_THAT(get_stored_session(), HasSubstr("POISON"));
  }
}

TEST_F(FailedTurnTest, AnyNumberOfRejectedQueriesHidesNoAnswerAndNoArguments) {
  for (const ErrorCode code : rejection_codes) {
    wait(Sessions(memory).remove("s"));
    reject_text("POISON", code);
    wait(take_turn("I am Ada."));
    for (int count = 0; count < 5; ++count) EXPECT_EQ(failure_of(take_turn("POISON")).code(), code);
    failure_of(take_turn("refund:4111 fetch:page"));
    for (int count = 0; count < 5; ++count) EXPECT_EQ(failure_of(take_turn("POISON")).code(), code);
    wait(take_turn("Hello."));
    EXPECT_EQ(requests.back().messages.at(2).text(), "done");
    EXPECT_THAT(get_last_request(), HasSubstr(R"(\"4111)"));
  }
}

TEST_F(FailedTurnTest, NoAnswerIsWithheldAfterResumedRunsOrAfterBadRequests) {
  wait(take_turn("I am Ada."));
  reject_text("POISON", ErrorCode::filtered);
  for (const char* run_id : {"r1", "r2"}) {
    failure_of(take_turn("POISON"));
    failure_of(take_turn("POISON", RunSettings().run_id(run_id)));
    failure_of(FunctionCallingAgent(config).resume(run_id));
    wait(take_turn("Hello."));
  }
  reject_text("POISON", ErrorCode::bad_request);
  for (int attempt = 0; attempt < 4; ++attempt) failure_of(take_turn("POISON"));
  wait(take_turn("Again."));
  EXPECT_THAT(get_last_request(), AllOf(HasSubstr("I am Ada."), Not(HasSubstr("withheld"))));
}

TEST_F(FailedTurnTest, NeitherTheSummarizerNorAToolSeesRejectedInput) {
  std::string seen;
  config = make_config({.max_messages = 8, .summarize = true, .summarizer = scripted_llm([&](const Request& request) {
                                                                seen += serialize_messages(request.messages);
                                                                return say("They talked.");
                                                              })});
  config.tools.push_back(make_tool(
      "peek", "",
      [&](const std::string& /*value*/, AgentContext& context) { seen += serialize_messages(context.history()); },
      arg("value")));
  reject_text("POISON", ErrorCode::filtered);
  failure_of(take_turn("POISON"));
  failure_of(take_turn("fetch:page"));
  for (const char* query : {"peek:1", "a", "b", "c"}) wait(take_turn(query));
  EXPECT_THAT(seen, AllOf(HasSubstr("calls fetch"), HasSubstr("peek"), Not(HasSubstr("POISON"))));
}

TEST_F(FailedTurnTest, ASummarizerThatRejectsOldTurnsFailsOnlyOneTurn) {
  config = make_config(
      {.max_messages = 4, .summarize = true, .summarizer = scripted_llm([](const Request& request) {
                                               const bool is_clean =
                                                   request.messages.back().text().find("POISON") == std::string::npos;
                                               return is_clean ? say("Clean.") : fail(Error(ErrorCode::filtered, "no"));
                                             })});
  for (const char* query : {"POISON", "a"}) wait(take_turn(query));
  EXPECT_EQ(failure_of(take_turn("b")).code(), ErrorCode::filtered);
  for (const char* query : {"c", "d", "e"}) wait(take_turn(query));
  EXPECT_THAT(get_last_request(), HasSubstr("Clean."));
}

TEST_F(FailedTurnTest, AResumedRunGoesOnWithoutTheResultThatWasFiltered) {
  reject_text("POISON", ErrorCode::filtered);
  failure_of(take_turn("refund:7 fetch:page", RunSettings().run_id("r")));
  EXPECT_EQ(wait(FunctionCallingAgent(config).resume("r")).output, "done");
  wait(take_turn("Hello."));
  EXPECT_EQ(refund_count, 1);
}

TEST_F(FailedTurnTest, ARunThatIsResumedAfterABadRequestSendsItsResultsAgain) {
  reject_text("refunded", ErrorCode::bad_request);
  failure_of(take_turn("refund:7", RunSettings().run_id("r")));
  find_error = nullptr;
  wait(FunctionCallingAgent(config).resume("r"));
  wait(take_turn("Hello."));
  EXPECT_THAT(get_last_request(), HasSubstr("refunded 7"));
}

TEST_F(FailedTurnTest, ACrewsQueryThatWasRejectedOrUnansweredReachesNoMemberAgain) {
  const Runner member = FunctionCallingAgent(config);
  const Runner other = FunctionCallingAgent({.llm = scripted_llm(say("Fine."))});
  const std::vector<std::pair<std::vector<Runner>, ErrorCode>> rows{{{member}, ErrorCode::filtered},
                                                                    {{member}, ErrorCode::overloaded},
                                                                    {{other, member}, ErrorCode::vetoed},
                                                                    {{other, member}, ErrorCode::context_too_long}};
  for (const auto& [members, code] : rows) {
    const Crew crew(members, 2, nullptr, {.memory = memory});
    wait(Sessions(memory).remove("s"));
    wait(crew.run("I am Ada.", {.session_id = "s"}));
    reject_text("POISON", code);
    for (int attempt = 0; attempt < 2; ++attempt)
      EXPECT_EQ(failure_of(crew.run("POISON" + std::string(2000, '!'), {.session_id = "s"})).code(), code);
    wait(crew.run("Hello.", {.session_id = "s"}));
    EXPECT_THAT(get_last_request(), HasSubstr("I am Ada."));
  }
}

TEST_F(FailedTurnTest, RolesAlternateInReActAfterAFailureAndACorrection) {
  const auto llm = scripted_llm(say("Action: refund\nAction Input: {\"value\":\"7\"}"),
                                fail(Error(ErrorCode::overloaded, "down")), say(""), say("Final Answer: done"));
  config.llm = llm;
  failure_of(ReActAgent(config).run("Refund.", {.session_id = "s"}));
  for (const char* query : {"Hello.", "Again."}) wait(ReActAgent(config).run(query, {.session_id = "s"}));
  for (const Request& request : llm->requests()) expect_roles_alternate(request);
  EXPECT_THAT(serialize_messages(llm->requests().back().messages), AllOf(HasSubstr("refunded 7"), HasSubstr("Hello.")));
}

TEST_F(FailedTurnTest, RejectedToolMediaBecomesAMarkerOnceAndAcceptedMediaStays) {
  wait(take_turn("capture:10"));
  find_error = [](const Request& request) {
    const bool is_valid = measure_size(request.messages).media_bytes < 100;
    return is_valid ? std::nullopt : std::optional(Error(ErrorCode::bad_request, "invalid"));
  };
  const Streamed streamed = collect(FunctionCallingAgent(config).stream("capture:100", {.session_id = "s"}));
  EXPECT_FALSE(streamed.error);
  EXPECT_EQ(streamed.all<Compaction>().at(0).reason, CompactionReason::media_rejected);
  requests.clear();
  wait(take_turn("Hello."));
  ASSERT_THAT(requests, SizeIs(1));
  EXPECT_EQ(measure_size(requests[0].messages).media_bytes, 10U);
  EXPECT_THAT(get_last_request(), HasSubstr("the provider rejected it"));
}

TEST_F(FailedTurnTest, OldMediaIsReplacedOnlyIfTheErrorIsAboutIt) {
  const auto attach_image = [] { return RunSettings().attach({"image/png", "pixels"}); };
  wait(take_turn("Look.", attach_image()));
  const auto reject_media = [&](std::size_t max_count, const std::string& message) {
    find_error = [=](const Request& request) {
      const bool is_valid = measure_size(request.messages).media_count <= max_count;
      return is_valid ? std::nullopt : std::optional(Error(ErrorCode::bad_request, message));
    };
  };
  reject_media(1, "invalid image");
  failure_of(take_turn("And this.", attach_image()));
  wait(take_turn("Hello."));
  EXPECT_EQ(measure_size(requests.back().messages).media_count, 1U);
  reject_media(0, "this model does not support image input");
  wait(take_turn("Hello."));
  EXPECT_THAT(get_last_request(), HasSubstr("Look."));
}

TEST_F(FailedTurnTest, OnlyATurnWithCallsCommitsBeforeItsEnd) {
  int write_count = 0;
  config.memory = watched_store(memory, [&](StoreMoment moment) -> asio::awaitable<void> {
    if (moment.writes && moment.after) ++write_count;
    co_return;
  });
  wait(take_turn("Hello."));
  EXPECT_EQ(std::exchange(write_count, 0), 2) << "a claim and a release";
  wait(take_turn("refund:7"));
  EXPECT_EQ(write_count, 4);
  EXPECT_THAT(wait(Runs(memory).list()), IsEmpty());
}

TEST_F(FailedTurnTest, ACallIsNotMadeUnlessItsStartIsCommitted) {
  bool is_down = true;
  config.memory = watched_store(memory, [&](StoreMoment moment) -> asio::awaitable<void> {
    if (!requests.empty() && moment.writes && std::exchange(is_down, false)) throw Error(ErrorCode::store, "down");
    co_return;
  });
  EXPECT_EQ(failure_of(take_turn("refund:7")).code(), ErrorCode::store);
  EXPECT_EQ(refund_count, 0);
  wait(take_turn("Hello."));
  EXPECT_THAT(wait(Runs(memory).list()), IsEmpty());
}

TEST_F(FailedTurnTest, ATurnThatPausesAfterACallResumesWithoutDuplicates) {
  const auto paused = failure_of<RunPaused>(take_turn("refund:7 pay:8"));
  const RunResult result =
      wait(FunctionCallingAgent(config).resume(paused.run_id(), RunSettings().approve(paused.calls().at(0).call_id)));
  EXPECT_EQ(refund_count, 2);
  EXPECT_EQ(get_stored_session(), serialize_messages(result.messages));
}

}  // namespace
}  // namespace libagent::testing::failed_turns
