#include "control_support.hpp"

namespace libagent::testing {
namespace {

class SessionEdits : public ControlTest {
 protected:
  // A query that starts with "add" or "block" gets that call first.
  AgentConfig make_chat_config() {
    const auto respond = [this](const Request& request) {
      last_request = request.messages;
      const Message& last = request.messages.back();
      if (last.text().starts_with("add")) return call("add", R"({"a":1,"b":2})");
      return last.text().starts_with("block") ? call("block") : say("ok");
    };
    return make_config(scripted_llm(respond), {add_tool(), barrier.make_blocked_tool("block")});
  }
  static void take_turns(const Agent& agent, const std::string& session_id, const std::vector<std::string>& queries) {
    for (const std::string& query : queries) wait(agent.run(query, {.session_id = session_id}));
  }
  static DocumentKey make_data_key(const std::string& session_id) {
    return {{"", LogKind::session, session_id}, "cart", "item"};
  }

  std::vector<Message> last_request;
};
INSTANTIATE_TEST_SUITE_P(Stores, SessionEdits, get_store_names(), get_parameter_name);

TEST_P(SessionEdits, TruncationKeepsCallsWithTheirResultsAndKeepsData) {
  const FunctionCallingAgent agent(make_chat_config());
  take_turns(agent, "s", {"one", "add two", "three"});
  wait(remote->put(make_data_key("s"), "1"));
  EXPECT_EQ(wait(sessions.truncate_session("s", 100)), 8);
  EXPECT_EQ(wait(sessions.truncate_session("s", 5)), 5);
  EXPECT_EQ(wait(sessions.truncate_session("s", 4)), 3);
  take_turns(agent, "s", {"edited"});
  EXPECT_THAT(get_texts(last_request, Role::user), ElementsAre("one", "edited"));

  EXPECT_EQ(wait(sessions.truncate_session("s", 0)), 0);
  take_turns(agent, "s", {"again"});
  EXPECT_THAT(get_texts(last_request, Role::user), ElementsAre("again"));
  EXPECT_EQ(wait(remote->get(make_data_key("s"))), "1");
  EXPECT_EQ(wait(sessions.truncate_session("unknown", 3)), 0);
  wait(sessions.truncate_session("s", 0));
  wait(sessions.expire(0ms));
  EXPECT_FALSE(wait(remote->get(make_data_key("s"))));
}

TEST_P(SessionEdits, AForkIsIndependentOfItsSource) {
  const FunctionCallingAgent agent(make_chat_config());
  take_turns(agent, "s", {"one", "add two"});
  wait(remote->put(make_data_key("s"), "1"));
  EXPECT_EQ(wait(sessions.fork_session("s", "fork", 4)), 3);
  EXPECT_EQ(wait(sessions.fork_session("s", "empty", 0)), 0);
  EXPECT_EQ(failure_of<Error>(sessions.fork_session("s", "fork", 2)).code(), ErrorCode::conflict);
  EXPECT_EQ(failure_of<Error>(sessions.fork_session("s", "s", 2)).code(), ErrorCode::conflict);
  EXPECT_EQ(failure_of<Error>(Sessions(remote, "other").fork_session("s", "t", 2)).code(), ErrorCode::not_found);
  EXPECT_THAT(wait(sessions.read("s")), SizeIs(6));
  wait(sessions.remove("s"));
  take_turns(agent, "fork", {"other"});
  EXPECT_THAT(get_texts(last_request, Role::user), ElementsAre("one", "other"));
  for (const char* id : {"fork", "empty"}) EXPECT_EQ(wait(remote->get(make_data_key(id))), "1");
}

TEST_P(SessionEdits, ASummaryNeverDescribesRemovedMessages) {
  AgentConfig config = make_chat_config();
  const auto summarize = [](const Request& request) {
    std::string summary = "summary:";
    for (const char* word : {"alpha", "bravo", "charlie", "delta", "echo"}) {
      if (request.messages.back().text().find(word) != std::string::npos) summary.append(" ").append(word);
    }
    return say(summary);
  };
  config.context = {.max_messages = 4, .summarize = true, .summarizer = scripted_llm(summarize)};
  const FunctionCallingAgent agent(config);
  take_turns(agent, "s", {"alpha", "bravo", "charlie", "delta", "echo"});
  ASSERT_THAT(last_request.at(1).text(), HasSubstr("bravo"));

  wait(sessions.fork_session("s", "whole", 10));
  take_turns(agent, "whole", {"next"});
  EXPECT_THAT(last_request.at(1).text(), AllOf(HasSubstr("summary:"), HasSubstr("alpha")));
  wait(sessions.fork_session("s", "fork", 2));
  wait(sessions.truncate_session("s", 2));
  for (const char* id : {"s", "fork"}) {
    take_turns(agent, id, {"next"});
    EXPECT_THAT(get_texts(last_request, Role::user), ElementsAre("alpha", "next"));
  }
}

TEST_P(SessionEdits, WithheldInputStaysWithheldButNotItsReplacement) {
  AgentConfig config = make_chat_config();
  bool vetoes = true;
  config.hooks.before_model = [&](const Request& request) {
    if (vetoes && request.messages.back().role() == Role::tool) throw Veto("no");
  };
  const FunctionCallingAgent agent(config);
  failure_of(agent.run("add", {.session_id = "s"}));
  vetoes = false;
  wait(sessions.fork_session("s", "fork", 3));
  take_turns(agent, "fork", {"next"});
  EXPECT_THAT(get_texts(last_request, Role::tool), ElementsAre(Not("3")));
  wait(sessions.truncate_session("s", 0));
  take_turns(agent, "s", {"add", "next"});
  EXPECT_THAT(get_texts(last_request, Role::tool), ElementsAre("3"));
}

TEST_P(SessionEdits, AnUnfinishedTurnCanBeForkedButNotTruncated) {
  const FunctionCallingAgent agent(make_chat_config());
  take_turns(agent, "s", {"one"});
  {
    const WorkerThread worker(agent);
    submit("block", "s");
    ASSERT_TRUE(barrier.wait_for_arrival());
    EXPECT_EQ(wait(sessions.fork_session("s", "fork", 100)), 3);
  }
  EXPECT_THAT(failure_of<Error>(sessions.truncate_session("s", 0)).what(), HasSubstr("unfinished run 'block'"));
  take_turns(agent, "fork", {"two"});
  EXPECT_THAT(get_texts(last_request, Role::user), ElementsAre("one", "two"));
  wait(runs.cancel_run("block"));
  EXPECT_EQ(wait(sessions.truncate_session("s", 2)), 2);
  EXPECT_EQ(failure_of(agent.resume("block")).code(), ErrorCode::conflict);
}

}  // namespace
}  // namespace libagent::testing
