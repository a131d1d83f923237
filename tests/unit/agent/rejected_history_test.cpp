// How a session recovers if text that it has stored is rejected.
#include "conversation_support.hpp"
#include "support/watched_store.hpp"

namespace libagent::testing::rejected_history {
namespace {

class RejectedHistory : public ConversationTest {
 protected:
  // Vetoes the requests that contain `banned_text`, unless that is empty.
  Hooks make_guard() {
    return {.before_model = [this](const Request& request) {
      if (!banned_text.empty() && serialize_messages(request.messages).find(banned_text) != std::string::npos)
        throw Veto("banned");
    }};
  }

  static RunResult run_turn(const Runner& runner, const std::string& query) {
    return wait(runner.run(query, RunSettings().session_id("s")));
  }
  static ErrorCode fail_turn(const Runner& runner, const std::string& query, RunSettings settings = RunSettings()) {
    return failure_of(runner.run(query, settings.session_id("s"))).code();
  }

  std::ptrdiff_t count_requests(const std::string& text) const {
    return std::ranges::count_if(requests, [&](const Request& request) {
      return serialize_messages(request.messages).find(text) != std::string::npos;
    });
  }

  // Plays turns with "POISON" in a query and in a result, calls `ban_text`, and expects only those two to be withheld.
  void expect_recovery(const std::function<void()>& ban_text, ErrorCode code) {
    for (const char* query : {"I am Ada.", "Note POISON.", "refund:7 fetch:page", "I like tea.", "Thanks."})
      wait(take_turn(query));
    ban_text();
    EXPECT_EQ(failure_of(take_turn("First.")).code(), code);
    requests.clear();
    wait(take_turn("Second."));
    recovery_request_count = std::exchange(requests, {}).size();
    wait(take_turn("Third."));
    ASSERT_THAT(requests, SizeIs(1));
    EXPECT_THAT(get_last_request(), AllOf(HasSubstr("I am Ada."), HasSubstr("refunded 7"), HasSubstr(R"(\"page)"),
                                          HasSubstr("I like tea."), HasSubstr("Thanks."), HasSubstr("Second.")));
    EXPECT_EQ(std::ranges::count(requests[0].messages, "done", &Message::text), 6);
    EXPECT_THAT(get_stored_session(), AllOf(HasSubstr("Note POISON."), Not(HasSubstr("single word"))));
  }

  std::string banned_text;
  std::size_t recovery_request_count = 0;
};

TEST_F(RejectedHistory, ARejectedImageOfAFailedTurnStaysOutWhenTheNextQueryIsInvalidToo) {
  const auto has_media = [](const Request& request) { return measure_size(request.messages).media_count > 0; };
  find_error = [&](const Request& request) {
    return has_media(request) ? std::optional(Error(ErrorCode::overloaded, "down")) : std::nullopt;
  };
  failure_of(take_turn("capture:10"));
  find_error = [&](const Request& request) -> std::optional<Error> {
    if (has_media(request)) return Error(ErrorCode::bad_request, "invalid image");
    if (request.messages.back().text() == "invalid") return Error(ErrorCode::bad_request, "invalid text");
    return std::nullopt;
  };
  failure_of(take_turn("invalid"));
  requests.clear();
  wait(take_turn("next"));
  EXPECT_THAT(requests, SizeIs(1));
}

TEST_F(RejectedHistory, OfAChangedGuardIsFoundWithoutModelRequests) {
  config.hooks = make_guard();
  expect_recovery([&] { banned_text = "POISON"; }, ErrorCode::vetoed);
  EXPECT_EQ(recovery_request_count, 1U);
}

TEST_F(RejectedHistory, OfAGuardOnTheModelIsFound) {
  config.llm = with_hooks(config.llm, make_guard());
  expect_recovery([&] { banned_text = "POISON"; }, ErrorCode::vetoed);
}

TEST_F(RejectedHistory, OfAChangedFilterIsFound) {
  expect_recovery([&] { reject_text("POISON", ErrorCode::filtered); }, ErrorCode::filtered);
}

TEST_F(RejectedHistory, IncludesTheSummary) {
  config =
      make_config({.max_messages = 4, .summarize = true, .summarizer = scripted_llm(say("POISON"), say("Clean."))});
  config.hooks = make_guard();
  for (const char* query : {"a", "b", "c"}) wait(take_turn(query));
  ASSERT_THAT(get_last_request(), HasSubstr("POISON"));
  config.context.max_messages = 100;
  banned_text = "POISON";
  failure_of(take_turn("d"));
  for (const char* query : {"e", "f"}) wait(take_turn(query));
  EXPECT_THAT(get_last_request(), HasSubstr("The summary is withheld"));
}

TEST_F(RejectedHistory, IsNotAssumedIfEveryRequestIsRejected) {
  wait(take_turn("I am Ada."));
  reject_text("assistant", ErrorCode::bad_request);
  for (int count = 0; count < 3; ++count) failure_of(take_turn("Hello."));
  find_error = nullptr;
  wait(take_turn("Hello."));
  EXPECT_THAT(get_last_request(), Not(HasSubstr("withheld")));
}

TEST_F(RejectedHistory, IsNotAssumedIfAQueryIsRejectedOnlyInItsContext) {
  wait(take_turn("I am Ada."));
  find_error = [](const Request& request) {
    const bool is_rejected = request.messages.at(1).text() == "I am Ada." && request.messages.back().text() == "Who?";
    return is_rejected ? std::optional(Error(ErrorCode::filtered, "rejected")) : std::nullopt;
  };
  for (int count = 0; count < 4; ++count) failure_of(take_turn("Who?"));
  EXPECT_EQ(count_requests("Who?"), 4);
  wait(take_turn("Hello."));
  EXPECT_THAT(get_last_request(), Not(HasSubstr("withheld")));
}

TEST_F(RejectedHistory, IsNotSearchedWithTheModelAfterVetoedQueries) {
  config.hooks = make_guard();
  banned_text = "POISON";
  wait(take_turn("I am Ada."));
  for (int count = 0; count < 4; ++count) failure_of(take_turn("POISON"));
  EXPECT_THAT(requests, SizeIs(1));
}

TEST_F(RejectedHistory, OfAnAbandonedTurnFailsNoTurn) {
  config.llm = scripted_llm(together({call("fetch", R"({"value":"page"})"), call("pay", R"({"value":"8"})")}));
  wait(Runs(memory).abandon(failure_of<RunPaused>(take_turn("Fetch and pay.")).run_id()));
  config = make_config();
  reject_text("POISON", ErrorCode::filtered);
  wait(take_turn("Hello."));
  EXPECT_THAT(get_last_request(), AllOf(HasSubstr("Fetch and pay."), HasSubstr(R"(\"page)")));
}

TEST_F(RejectedHistory, IsNotAssumedAfterFilteredReplies) {
  reject_text("POISON", ErrorCode::filtered);
  failure_of(take_turn("refund:7 fetch:page"));
  const LLM filtering = scripted_llm([](const Request& request) {
    ScriptedTurn turn = say("Some text.");
    if (request.messages.back().text() == "Swear.") turn.reply.finish = FinishReason::content_filter;
    return turn;
  });
  for (int count = 0; count < 3; ++count)
    EXPECT_EQ(fail_turn(FunctionCallingAgent({.llm = filtering, .memory = memory}), "Swear."), ErrorCode::filtered);
  wait(take_turn("Hello."));
  EXPECT_THAT(get_last_request(), AllOf(HasSubstr("refund:7 fetch:page"), HasSubstr("refunded 7")));
}

TEST_F(RejectedHistory, OfACrewIsFoundForAnyMemberAtAnyDepth) {
  config.hooks = make_guard();
  const Runner guarded = FunctionCallingAgent(config);
  const Runner writer = FunctionCallingAgent(
      {.llm = scripted_llm([](const Request& request) {
         const std::string text = request.messages.back().text();
         return say(text.find("Speak.") > text.rfind("[user]") && text.find("Speak.") < text.size() ? "POISON"
                                                                                                    : "Fine.");
       })});
  const Runner nested = Crew({guarded}, 1);
  for (const auto& members :
       {std::vector{guarded, writer}, std::vector{writer, guarded}, std::vector{writer, nested}}) {
    const Crew crew(members, 2, nullptr, {.memory = memory});
    wait(Sessions(memory).remove("s"));
    banned_text.clear();
    for (const char* query : {"I am Ada.", "Speak.", "I like tea."}) run_turn(crew, query);
    banned_text = "POISON";
    EXPECT_EQ(fail_turn(crew, "First."), ErrorCode::vetoed);
    for (const char* query : {"Second.", "Third."}) run_turn(crew, query);
    EXPECT_THAT(get_last_request(),
                AllOf(HasSubstr("I am Ada."), HasSubstr("Speak."), HasSubstr("I like tea."), HasSubstr("Second.")));
  }
}

TEST_F(RejectedHistory, OfACrewStaysWithheldWhenAMemberResumes) {
  const auto llm = scripted_llm(say("POISON"), call("pay", R"({"value":"8"})"), say("done"));
  config.llm = llm;
  config.hooks = make_guard();
  const Crew crew({FunctionCallingAgent(config)}, 1, nullptr, {.memory = memory});
  run_turn(crew, "Speak.");
  banned_text = "POISON";
  fail_turn(crew, "First.");
  const auto paused = failure_of<RunPaused>(crew.run("Pay.", RunSettings().session_id("s").run_id("r")));
  EXPECT_EQ(wait(crew.resume("r", RunSettings().approve(paused.calls().at(0).call_id))).output, "done");
}

TEST_F(RejectedHistory, StaysReducedAfterItsRunIsAbandoned) {
  find_error = [](const Request& request) {
    const bool has_media = measure_size(request.messages).media_count > 0;
    return has_media ? std::optional(Error(ErrorCode::bad_request, "invalid image")) : std::nullopt;
  };
  failure_of<RunPaused>(take_turn("capture:10 pay:8", RunSettings().run_id("r")));
  wait(Runs(memory).abandon("r"));
  requests.clear();
  wait(take_turn("Hello."));
  EXPECT_THAT(requests, SizeIs(1));
  EXPECT_THAT(get_last_request(), HasSubstr("the provider rejected it"));
}

TEST_F(RejectedHistory, KeepsTheMarkerOfItsMediaIfTheNextReplyIsFiltered) {
  reject_text("Captured.", ErrorCode::overloaded);
  failure_of(take_turn("capture:10"));
  ScriptedTurn filtered = say("Some text.");
  filtered.reply.finish = FinishReason::content_filter;
  const LLM llm = scripted_llm(fail(Error(ErrorCode::bad_request, "invalid image")), filtered);
  EXPECT_EQ(fail_turn(FunctionCallingAgent({.llm = llm, .memory = memory}), "Swear."), ErrorCode::filtered);
  find_error = nullptr;
  wait(take_turn("Hello."));
  EXPECT_THAT(get_last_request(), AllOf(HasSubstr("Captured."), HasSubstr("the provider rejected it")));
}

TEST_F(RejectedHistory, OmitsACrewsQueryThatGotNoReplyBeforeAKill) {
  bool is_killed = false;
  AgentConfig killable;
  killable.limits.lease = 300ms;
  killable.memory = watched_store(memory, [&](StoreMoment moment) -> asio::awaitable<void> {
    if (is_killed && moment.writes) throw Error(ErrorCode::store, "the process was killed");
    co_return;
  });
  const Runner killed_member =
      FunctionCallingAgent({.llm = scripted_llm([&](const Request& /*request*/) {
                              is_killed = true;
                              return fail(Error(ErrorCode::cancelled, "the process was killed"));
                            })});
  const Crew crew({FunctionCallingAgent(config)}, 1, nullptr, {.memory = memory});
  run_turn(crew, "I am Ada.");
  for (const std::string run_id : {"", "abandoned"}) {
    is_killed = false;
    fail_turn(Crew({killed_member}, 1, nullptr, killable), "Send 50 euros.", RunSettings().run_id(run_id));
    if (!run_id.empty()) wait(Runs(memory).abandon(run_id));
    run_turn(crew, "Hello.");
    EXPECT_THAT(get_last_request(), AllOf(HasSubstr("I am Ada."), Not(HasSubstr("50 euros")))) << run_id;
  }
}

}  // namespace
}  // namespace libagent::testing::rejected_history
