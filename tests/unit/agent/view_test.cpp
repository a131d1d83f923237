#include "agent/view/view.hpp"

#include "agent/view/reduction.hpp"
#include "agent/view/rejection.hpp"
#include "support/fixtures.hpp"

#include <sstream>

namespace libagent::testing::views {
namespace {

using record::Reduction;
using record::ReductionKind;

// A conversation is written as words. The first letter of a word is its kind: `q` a query, `u` another user message,
// `o` a user message without `is_query`, `a` an answer, `b` a blank answer, `c` a call, `r` its result and `s` a system
// message.
std::string encode_word(const std::string& word) {
  const char kind = word.front();
  if (word == "u-correction") return record::encode_session_entry(make_correction(word), false);
  if (kind == 'q' || kind == 'u') return record::encode_session_entry(Message::user(word), kind == 'q');
  if (word == "o-empty") return record::encode(Message::user("Your reply was empty. Answer, or call a tool."));
  if (kind == 'o') return record::encode(Message::user(word));
  if (kind == 'c') return record::encode(Message(Role::assistant, {ToolCall{"id", word, "{}"}}));
  if (kind == 'r') return record::encode(Message(Role::tool, {ToolResult{"id", "tool", {Text{word}}}}));
  return record::encode(kind == 's' ? Message::system(word) : Message::assistant(kind == 'a' ? word : " "));
}

// Returns the state of a run with the query `q` in a session that holds `stored`.
RunState make_state(const std::string& stored, const record::Compacted& compacted) {
  std::vector<record::SessionEntry> entries;
  std::istringstream words(stored);
  for (std::string word; words >> word;)
    entries.push_back(record::decode_session_entry(encode_word(word), entries.size()));
  RunState state;
  state.apply(record::MessageAppended{Message::user("q")});
  state.apply(record::Attached{entries.size()});
  state.apply(compacted);
  state.apply(record::HistoryLoaded{select_turns(std::move(entries), compacted)});
  return state;
}

std::string format_view(const RunState& state) {
  const std::vector<std::pair<std::string, std::string>> abbreviations{{"without an answer", "END"},
                                                                       {"withheld", "WITHHELD"},
                                                                       {"A summary", "SUMMARY"},
                                                                       {"o1\n\nYour reply was empty", "CORRECTED"}};
  std::vector<Message> view;
  append_view(state, view);
  check_calls_are_answered(view);
  std::string words;
  for (const Message& message : view) {
    std::string word = message.text();
    for (const auto* call : parts_of<ToolCall>(message.parts())) word = call->name;
    for (const auto* result : parts_of<ToolResult>(message.parts())) word = result_text(result->content);
    for (const auto& [text, abbreviation] : abbreviations) {
      if (word.find(text) != std::string::npos) word = abbreviation;
    }
    words.append(words.empty() ? "" : " ").append(word);
  }
  return words;
}

TEST(View, FollowsFromTheStoredMessages) {
  struct Row {
    const char* name;
    const char* stored;
    const char* expected;
    record::Compacted compacted{};
  };
  const std::vector<Row> rows{
      {"a new session", "", "q"},
      {"answered turns", "q1 a1 q2 c2 r2 a2", "q1 a1 q2 c2 r2 a2 q"},
      {"an unanswered query", "q1 a1 q2", "q1 a1 q"},
      {"a repeated query", "q1 q1 q1 a1", "q1 a1 q"},
      {"only unusable replies", "q1 a1 q2 a-bad u-correction", "q1 a1 q"},
      {"an answer before a sent message", "q1 a1 q2 a2 u-sent", "q1 a1 q2 a2 u-sent END q"},
      {"a turn that failed after a call", "q1 c1 r1 q2 q3 a3", "q1 c1 r1 END q3 a3 q"},
      {"a turn that failed after an added message", "q1 c1 r1 u1", "q1 c1 r1 OK u1 END q"},
      {"added messages", "q1 c1 r1 u1 s1 u2 a1", "q1 c1 r1 OK u1 s1 OK u2 a1 q"},
      {"a correction of an empty reply", "q1 u-correction a1", "q1\n\nu-correction a1 q"},
      {"a blank answer", "q1 b1", "q1 END q"},
      {"unmarked unanswered queries", "o1 a1 o2 o2 o3 a3 o4", "o1 a1 o3 a3 q"},
      {"an unmarked failed turn", "o1 c1 r1 o2 o3", "o1 c1 r1 END q"},
      {"an unmarked correction", "o1 o-empty a1", "CORRECTED a1 q"},
      {"a window that starts inside a turn", "r1 c1 r1 a1 q2 a2", "q2 a2 q"},
      {"a summary that ends inside a turn", "r1 c1 r1 a1", "SUMMARY c1 r1 a1 q", {.summary = "x"}},
      {"a summary", "q1 a1 q2 a2", "SUMMARY OK q2 a2 q", {.position = 2, .summary = "x"}},
      {"a position past the query", "q1 a1", "q", {.position = 9}},
      {"a turn listed as unanswered", "q1 c1 r1 q2 a2", "q2 a2 q", {.reductions = {{ReductionKind::unanswered, 0, 3}}}},
      {"a withheld result", "q1 c1 r1 c2 r2", "q1 c1 r1 c2 WITHHELD END q", {.reductions = {{{}, 4, 5}}}},
      {"a withheld turn", "q1 c1 r1", "WITHHELD c1 WITHHELD END q", {.reductions = {{{}, 0, 9}}}}};
  for (const Row& row : rows) EXPECT_EQ(format_view(make_state(row.stored, row.compacted)), row.expected) << row.name;
}

TEST(View, ARejectionWithholdsNothingOfEarlierTurnsWithoutASearch) {
  const RunState state = make_state("q1 c1 r1 a1 q2 c2 r2 c3 r3", {});
  EXPECT_FALSE(plan_withholding(state, Error(ErrorCode::filtered, ""), true));
}

TEST(View, EachMessageOfTheHistoryCanBeWithheldSeparately) {
  RunState state = make_state("q1 a1 q2 c2 r2", {});
  const auto candidates = list_withholding_candidates(state);
  ASSERT_THAT(candidates, SizeIs(5));
  state.apply(withhold_candidates(state.compacted, std::span(candidates).subspan(1, 1)));
  EXPECT_EQ(format_view(state), "q1 WITHHELD q2 c2 r2 END q");
  state.apply(withhold_candidates(state.compacted, candidates));
  EXPECT_EQ(format_view(state), "WITHHELD WITHHELD WITHHELD c2 WITHHELD END q");
}

TEST(View, AnUnusableReplyDoesNotEndAFailedTurn) {
  EXPECT_EQ(count_preceding_failures(make_state("q1 a1 q2 c2 r2 a-bad u-correction", {})), 1U);
  EXPECT_EQ(count_preceding_failures(make_state("q1 a1 q2 q3", {})), 2U);
  EXPECT_EQ(count_preceding_failures(make_state("q1 q2 a2", {})), 0U);
}

TEST(View, AWithheldReplyKeepsOnlyTheIdsAndNamesOfItsCalls) {
  const json::object vendor{{"signature", "POISON"}};
  const Message reply(Role::assistant,
                      {Reasoning{"POISON", vendor}, Text{"POISON", vendor}, ToolCall{"id", "tool", "POISON", vendor}},
                      "model");
  const std::vector<Reduction> reductions{{ReductionKind::reply_withheld, 0, 1}};
  const Message reduced = reduce_message(reply, {}, reductions);
  EXPECT_THAT(record::encode(reduced), Not(HasSubstr("POISON")));
  EXPECT_THAT(reduced.origin(), IsEmpty());
  ASSERT_THAT(reduced.parts(), SizeIs(2));
  const auto& call = std::get<ToolCall>(reduced.parts().back());
  EXPECT_EQ(call.id + " " + call.name + " " + call.arguments, "id tool {}");
}

TEST(View, ToolMediaIsCorrectedOrReplaced) {
  const std::string png = "\x89PNG\r\n\x1A\n...";
  const std::vector<std::pair<Media, std::string>> rows{
      {{"image/png", png}, "image/png"},
      {{"image/jpeg", png}, "image/png"},
      {{"application/octet-stream", "\xFF\xD8\xFF..."}, "image/jpeg"},
      {{"image/png", "GIF89a..."}, "image/gif"},
      {{"image/png", "RIFF....WEBP"}, "image/webp"},
      {{"image/png", "%PDF-1.7"}, "application/pdf"},
      {{"image/png", "", "https://example.test/a.png"}, "image/png"},
      {{"text/csv", "RIFF"}, "text/csv"},
      {{"image/png", "", "", "a.png"}, "[Media of type image/png (a.png) was omitted, because it is empty.]"},
      {{"image/SVG+xml; a=b", "<svg/>"},
       "[Media of type image/SVG+xml; a=b was omitted, because its format is not supported.]"}};
  for (const auto& [media, expected] : rows) {
    const Message reduced = reduce_message(Message(Role::tool, {ToolResult{"id", "tool", {media}}}), {}, {});
    const ContentBlock& block = std::get<ToolResult>(reduced.parts().at(0)).content.at(0);
    const auto* kept = std::get_if<Media>(&block);
    EXPECT_EQ(kept != nullptr ? kept->media_type : std::get<Text>(block).text, expected);
    EXPECT_TRUE(kept == nullptr || kept->bytes == media.bytes);
  }
}

TEST(View, AnExcerptIsMarkedBoundedAndStable) {
  std::string text = "start";
  for (int i = 0; i < 2000; ++i) text += "€\x01";
  text += "end";
  for (std::size_t max_bytes = 1000; max_bytes < 1020; ++max_bytes) {
    const std::vector<Reduction> limits{{ReductionKind::result_excerpt, 0, 1, max_bytes},
                                        {ReductionKind::text_excerpt, 0, 1, max_bytes}};
    const Message result =
        reduce_message(Message(Role::tool, {ToolResult{"id", "tool", {Text{text}, Text{text}}}}), {}, limits);
    const std::string excerpt = result_text(std::get<ToolResult>(result.parts().at(0)).content);
    EXPECT_THAT(excerpt, AllOf(::testing::StartsWith("start"), HasSubstr("[cut: "), ::testing::EndsWith("end"),
                               Not(HasSubstr("\uFFFD")), SizeIs(::testing::Le(max_bytes))));
    const Message call = reduce_message(Message(Role::assistant, {ToolCall{"id", "tool", text}}), {}, limits);
    EXPECT_TRUE(json_of(std::get<ToolCall>(call.parts().at(0)).arguments).is_object());
    for (const Message& reduced : {result, call})
      EXPECT_EQ(&reduce_message(reduced, {}, limits).parts(), &reduced.parts());
  }
}

}  // namespace
}  // namespace libagent::testing::views
