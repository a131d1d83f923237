#include "conversation_support.hpp"
#include "support/forwarding_store.hpp"

#include <libagent/agui/encoder.hpp>

namespace libagent::testing::compactions {
namespace {

using CompactionTest = ConversationTest;

class ReadCountingStore final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;

  awaitable<std::vector<std::string>> read(const LogKey& key, std::size_t position, std::size_t limit) override {
    auto entries = co_await ForwardingStore::read(key, position, limit);
    for (const auto& entry : entries) read_bytes += entry.size();
    co_return entries;
  }
  awaitable<std::optional<std::string>> get(const DocumentKey& key) override {
    auto document = co_await ForwardingStore::get(key);
    read_bytes += document.value_or("").size();
    co_return document;
  }

  std::size_t read_bytes = 0;
};

// Counts the requests that do not start with the whole request before them.
int count_prefix_changes(const std::vector<Request>& requests) {
  int count = 0;
  std::string previous;
  for (const Request& request : requests) {
    const std::string current = serialize_messages(request.messages);
    if (!current.starts_with(previous)) ++count;
    previous = current;
  }
  return count;
}

TEST_F(CompactionTest, LargeResultsShrinkFirstAndEveryCallStays) {
  wait(take_turn("I am Ada."));
  limit_context(50'000);
  const RunResult result = wait(take_turn("refund:7 read:20000 read:20000 read:20000 read:900000"));
  EXPECT_EQ(refund_count, 1);
  EXPECT_EQ(result.steps, 6);
  EXPECT_THAT(get_last_request(), AllOf(HasSubstr("I am Ada."), HasSubstr("refunded 7"), HasSubstr("[cut: ")));
  EXPECT_GT(measure_size(result.messages).text_bytes, 960'000U);
  requests.erase(requests.begin(), requests.end() - 1);
  wait(take_turn("Hello."));
  EXPECT_THAT(requests, SizeIs(2)) << "the excerpts are remembered";
  EXPECT_EQ(count_prefix_changes(requests), 0);
}

TEST_F(CompactionTest, NoPolicyHidesACallOfTheRun) {
  const LLM summarizer = scripted_llm(say("They talked."));
  for (const ContextPolicy& policy : {ContextPolicy{.max_messages = 2}, ContextPolicy{.max_tokens = 1},
                                      ContextPolicy{.max_tokens = 500, .summarize = true, .summarizer = summarizer},
                                      ContextPolicy{.max_bytes = 100}}) {
    config = make_config(policy);
    refund_count = 0;
    EXPECT_EQ(wait(take_turn("refund:7 read:3000 read:3000 read:3000")).steps, 5);
    EXPECT_EQ(refund_count, 1);
  }
}

TEST_F(CompactionTest, AnOversizedMessageNeverHidesTheHistoryBeforeIt) {
  limit_context(40'000);
  for (const std::size_t size : {45'000, 500'000}) {
    for (const std::string tool : {"read:", "capture:"}) {
      wait(Sessions(memory).remove("s"));
      for (int turn = 0; turn < 10; ++turn) wait(take_turn("fact-" + std::to_string(turn) + std::string(2000, '.')));
      EXPECT_EQ(failure_of(take_turn(std::string(size, 'q'))).code(), ErrorCode::context_too_long);
      wait(take_turn(tool + std::to_string(size)));
      wait(take_turn("Hello."));
      EXPECT_THAT(get_last_request(), HasSubstr("fact-0")) << tool << size;
    }
  }
}

TEST_F(CompactionTest, AnOversizedQueryThatWasAnsweredIsShortenedByItself) {
  config = make_config({.max_tokens = 2000});
  for (const std::string& query : {std::string("I am Ada."), std::string(50'000, 'q'), std::string("Hello.")}) {
    wait(take_turn(query));
    EXPECT_THAT(get_last_request(), HasSubstr("I am Ada."));
  }
  EXPECT_LT(measure_size(requests.back().messages).text_bytes, 8000U);
}

TEST_F(CompactionTest, TheEventReachesStreamsFollowersAndAgUi) {
  config = make_config({.max_messages = 4});
  for (const char* query : {"a", "b"}) wait(take_turn(query));
  const Event event =
      collect(FunctionCallingAgent(config).stream("c", {.session_id = "s", .run_id = "r"})).events.at(0);
  EXPECT_EQ(to_json(event), json_of(R"({"type": "compaction", "step": 0, "cursor": 4, "content": {"reason": "policy",
      "dropped_messages": 2, "shortened_messages": 0, "summarized": false}})"));
  EXPECT_EQ(step_line(event), "Compaction (policy): 2 messages dropped, 0 shortened\n");
  RunFollower follower = Runs(memory).follow("r");
  EXPECT_EQ(to_json(wait(follower.next()).value()), to_json(event));
  EXPECT_THAT(agui::Encoder(agui::RunInput()).encode(event),
              AllOf(HasSubstr(R"("name":"compaction")"), HasSubstr(R"("droppedMessages":2)")));
}

TEST_F(CompactionTest, TheWindowMovesInLargeStepsUnderEachBound) {
  for (const ContextPolicy& policy :
       {ContextPolicy{.max_messages = 40}, ContextPolicy{.max_tokens = 660}, ContextPolicy{.max_bytes = 2100}}) {
    wait(Sessions(memory).remove("s"));
    config = make_config(policy);
    requests.clear();
    for (int turn = 0; turn < 100; ++turn) wait(take_turn(std::to_string(turn) + std::string(100, '.')));
    EXPECT_THAT(count_prefix_changes(requests), AllOf(::testing::Ge(5), ::testing::Le(9)));
    for (const Request& request : requests) EXPECT_LE(request.messages.size(), 41U);
  }
  config = make_config();
  wait(take_turn("Hello."));
  EXPECT_THAT(requests.back().messages, SizeIs(202)) << "a larger policy sees the older turns again";
}

TEST_F(CompactionTest, OldMediaIsNeitherSentNorLoadedAndItsTextStays) {
  constexpr std::size_t image_bytes = 600'000;
  const auto store = std::make_shared<ReadCountingStore>(memory);
  config = make_config({.max_bytes = 1'500'000});
  config.memory = store;
  for (int turn = 0; turn < 8; ++turn) {
    wait(take_turn("image-" + std::to_string(turn), RunSettings()
                                                        .run_id(turn % 2 == 0 ? "" : std::to_string(turn))
                                                        .attach({"image/png", std::string(image_bytes, 'p')})));
  }
  const auto take_measured_turn = [&] {
    store->read_bytes = 0;
    wait(take_turn("Hello."));
    EXPECT_THAT(get_last_request(), AllOf(HasSubstr("image-0"), HasSubstr("does not fit")));
    EXPECT_EQ(measure_size(requests.back().messages).media_bytes, 2 * image_bytes);
    return store->read_bytes;
  };
  requests.erase(requests.begin(), requests.end() - 1);
  EXPECT_LT(take_measured_turn(), 3 * image_bytes);

  // The checkpoint is only a cache.
  wait(memory->erase({{"", LogKind::session, "s"}, "libagent.window", "checkpoint"}));
  EXPECT_GT(take_measured_turn(), 8 * image_bytes);
  EXPECT_LT(take_measured_turn(), 3 * image_bytes);
  EXPECT_EQ(count_prefix_changes(requests), 0);
  EXPECT_EQ(measure_size(wait(Sessions(memory).read("s"))).media_bytes, 8 * image_bytes);
}

TEST_F(CompactionTest, TheNewestMediaStaysWhateverItsSize) {
  config = make_config({.max_bytes = 1000});
  wait(take_turn("Read this.", RunSettings().attach({"application/pdf", std::string(5000, 'p')})));
  wait(take_turn("And page two?"));
  EXPECT_EQ(measure_size(requests.back().messages).media_bytes, 5000U);
  wait(take_turn("capture:2000 capture:3000"));
  EXPECT_EQ(measure_size(requests.back().messages).media_bytes, 3000U);
}

}  // namespace
}  // namespace libagent::testing::compactions
