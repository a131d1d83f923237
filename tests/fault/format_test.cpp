#include "agent/state/records.hpp"
#include "fault/store_fixture.hpp"

#include <boost/asio/detached.hpp>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

namespace libagent::testing {
namespace {

Media fixture_image() { return {"image/png", std::string("\x89PNG\0\xFF", 6), "", "receipt.png"}; }
DocumentKey fixture_document() { return {{"", LogKind::session, "long"}, "notes", "größe"}; }

AgentConfig summarising_shop(const Memory& memory, const Shop& shop) {
  AgentConfig config = shop_config(memory, shop.effects_file, 1min);
  config.context = {.max_messages = 12, .summarize = true};
  return config;
}

void fill_with_every_kind_of_run(const Shop& shop) {
  // It dies just after storing its sixth entry, the start of its first charge.
  if (run_process(shop.child("run", {"interrupted", "cut", "q", "60"})).status != killed_status) {
    throw std::runtime_error("the child was not killed");
  }
  const Memory memory = open_memory(shop.url);
  const FunctionCallingAgent agent(summarising_shop(memory, shop));
  wait(agent.run("first", RunSettings().session_id("long").attach(fixture_image())));
  wait(agent.run("second", {.session_id = "long"}));
  wait(agent.run("third", {.session_id = "long", .run_id = "finished"}));
  wait(memory->put(fixture_document(), R"({"size":42})"));
  const auto shown = failure_of<RunPaused>(agent.run("refund", {.run_id = "edited"})).calls();
  wait(agent.resume("edited", RunSettings().edit(shown.at(0).call_id, {{"item", "e"}})));
  failure_of<RunPaused>(agent.run("refund", {.session_id = "waiting", .run_id = "paused"}));
  failure_of<RunPaused>(shop_team("chain", agent.config()).run("refund", {.run_id = "team"}));
  failure_of(agent.run("q", {.session_id = "stopped", .run_id = "failed", .max_steps = 1}));
  const auto settings =
      RunSettings().run_id("queued").metadata(json_of(R"({"user":7})")).remove_tool("look").timeout(1h);
  wait(Runs(memory, "acme").submit("shop", "q", settings));
}

std::set<std::size_t> get_record_types(const Memory& memory, const std::vector<std::string>& tenants) {
  std::set<std::size_t> types;
  for (const std::string& tenant : tenants) {
    for (const auto& log : wait(Runs(memory, tenant).list())) {
      for (const auto& entry : wait(memory->read(log.key, 0, log.length)))
        types.insert(record::decode_entry(entry).record.index());
    }
  }
  return types;
}

void expect_the_long_session(const Memory& memory, const Shop& shop) {
  const auto messages = wait(Sessions(memory).read("long"));
  ASSERT_THAT(messages, SizeIs(18));
  EXPECT_EQ(std::get<Media>(messages[0].parts().at(1)).bytes, fixture_image().bytes);
  EXPECT_EQ(messages[1].origin(), "scripted:shop");
  EXPECT_EQ(std::get<Reasoning>(messages[1].parts().at(0)).vendor.at("signature"), "c2lnbmVk");
  EXPECT_EQ(wait(memory->get(fixture_document())), R"({"size":42})");

  const auto llm = scripted_llm(say("ok"));
  AgentConfig config = summarising_shop(memory, shop);
  config.llm = llm;
  wait(FunctionCallingAgent(config).run("fourth", {.session_id = "long"}));
  EXPECT_THAT(llm->requests().at(0).messages.at(1).text(), HasSubstr("They bought things."));
  EXPECT_EQ(llm->requests().at(0).messages.at(3).text(), "third");
}

// Calls the external tool `sign` once, and then answers with everything that it was told.
Agent make_clerk(const Memory& memory) {
  const auto reply = [](const Request& request) {
    std::string received;
    for (const Message& message : request.messages) {
      for (const auto* result : parts_of<ToolResult>(message.parts())) received += result_text(result->content) + ";";
      if (message.role() == Role::user) received += message.text() + ";";
    }
    return received.find("signed") == std::string::npos ? call("sign") : say(received);
  };
  const Tool sign = make_external_tool("sign", "", {{"type", "object"}});
  return FunctionCallingAgent({.llm = scripted_llm(reply), .tools = {sign}, .memory = memory, .name = "clerk"});
}

// Adds what format 2 introduced, in the tenant "control".
void fill_with_controlled_runs(const Memory& memory) {
  const Runs runs(memory, "control");
  wait(runs.submit("clerk", "query", RunSettings().run_id("steered")));
  wait(runs.send_message("steered", "read", "message-1"));
  const auto calls = failure_of<RunPaused>(make_clerk(memory).resume("steered", {.tenant = "control"})).calls();
  wait(runs.submit_tool_result("steered", calls.at(0).call_id, "signed"));
  wait(runs.send_message("steered", "unread", "message-2"));

  wait(runs.submit("offline", "query", RunSettings().run_id("delayed").session_id("delayed")));
  const auto llm = scripted_llm(fail(Error(ErrorCode::connection, "the provider is down", {.retryable = true})));
  bool is_attempted = false;
  constexpr Duration delay = std::chrono::years(100);
  const WorkerOptions options{.on_outcome = [&](const LogKey&, const std::exception_ptr&) { is_attempted = true; },
                              .retry = {.initial_delay = delay, .max_delay = delay}};
  const FunctionCallingAgent agent({.llm = llm, .memory = memory, .name = "offline"});
  asio::io_context context;
  asio::co_spawn(context, Worker(AgentDirectory().add(agent), options).run(), asio::detached);
  while (!is_attempted) context.run_one();
}

void expect_controlled_runs_continue(const Memory& memory) {
  EXPECT_THAT(get_record_types(memory, {"", "control"}), SizeIs(::testing::Ge(14)));
  const Runs runs(memory, "control");
  EXPECT_EQ(wait(runs.get_queue_status()).depth, 2);
  wait(runs.send_message("steered", "repeated", "message-2"));
  EXPECT_THAT(wait(make_clerk(memory).resume("steered", {.tenant = "control"})).output,
              ::testing::MatchesRegex("query\\W+read;signed;unread;"));
  EXPECT_EQ(wait(runs.find_current_run("delayed")).value().status, RunStatus::queued);
  EXPECT_FALSE(wait(memory->get_coordinator()->claim_next_run({"offline"}, {"worker", 1min})));
}

void fill_store(const Shop& shop) {
  fill_with_every_kind_of_run(shop);
  fill_with_controlled_runs(open_memory(shop.url));
}

class FormatTest : public StoreFixtureTest {
 protected:
  void expect_all_is_read_and_resumed() const {
    const Memory memory = open_memory(shop.url);
    const Runs runs(memory);
    EXPECT_GE(get_record_types(memory, {""}).size(), 10U);
    expect_the_long_session(memory, shop);
    EXPECT_EQ(wait(agent(memory).run("third", {.session_id = "long", .run_id = "finished"})).output, "third:abcd");
    EXPECT_EQ(wait(runs.get("finished")).result.usage.input_tokens, 40);
    EXPECT_EQ(wait(runs.get("edited")).result.output, "refund:e");
    EXPECT_EQ(wait(runs.get("failed")).error.value().code(), ErrorCode::max_steps_exceeded);
    EXPECT_EQ(wait(Runs(memory, "acme").get("queued")).metadata.at("user"), 7);
    EXPECT_EQ(wait(agent(memory).resume("queued", {.tenant = "acme"})).output, "q:a-cd");

    const Runner team = shop_team("chain", agent(memory).config());
    EXPECT_EQ(wait(team.resume("team", RunSettings().approve(wait(runs.get("team")).pending.at(0).call_id))).output,
              "refund:r");

    const auto resumed = [&](const std::string& id, const RunSettings& settings) {
      const RunResult result = wait(agent(memory).resume(id, settings));
      expect_session_holds(memory, wait(runs.get(id)).session_id, {result});
      return result.output;
    };
    EXPECT_EQ(resumed("paused", RunSettings().approve(wait(runs.get("paused")).pending.at(0).call_id)), "refund:r");
    EXPECT_EQ(resumed("failed", RunSettings().max_steps(3)), "q:abcd");
    EXPECT_EQ(resumed("interrupted", RunSettings()), "q:?bcd");
  }
};

}  // namespace

void write_format_fixtures(const std::string& folder) {
  const TemporaryDirectory scratch;
  std::filesystem::create_directories(folder);
  fill_store({"sqlite:" + scratch / "store", scratch / "effects"});
  std::filesystem::copy_file(scratch / "store", folder + "/store.sqlite");

  const std::string url = PostgresServer::shared().fresh_database();
  fill_store({url, scratch / "effects"});
  // The killed run's lease must be over by any reader's clock.
  run_postgres_sql(url, "UPDATE libagent_logs SET leased_until = 1 WHERE leased_until > 0");
  std::istringstream dump(run_process({"/usr/bin/pg_dump", "--inserts", "--no-owner", "--no-privileges", url}).out);
  std::ofstream file(folder + "/store.sql");
  for (std::string line; std::getline(dump, line);) {
    // Lines that start with a backslash are for psql, not SQL.
    if (!line.empty() && !line.starts_with("--") && !line.starts_with('\\')) file << line << '\n';
  }
}

INSTANTIATE_TEST_SUITE_P(Stores, FormatTest, sql_stores(), sql_store_name);

TEST_P(FormatTest, TheFixtureOfVersion1IsReadAndResumed) {
  load_fixture(1);
  expect_all_is_read_and_resumed();
}

TEST_P(FormatTest, TheFixtureOfVersion2IsReadAndResumed) {
  load_fixture(2);
  expect_controlled_runs_continue(open_memory(shop.url));
  expect_all_is_read_and_resumed();
}

TEST_P(FormatTest, SoIsAStoreWrittenNow) {
  fill_store(shop);
  expect_controlled_runs_continue(open_memory(shop.url));
  expect_all_is_read_and_resumed();
}

}  // namespace libagent::testing
