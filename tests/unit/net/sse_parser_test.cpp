#include "support/fixtures.hpp"

#include <libagent/net/sse_parser.hpp>

namespace libagent::testing {
namespace {

struct EventLog final : SseParser::Handler {
  void on_event(std::string_view type, std::string_view data) override {
    events.push_back(std::string(type) + "|" + std::string(data));
  }
  std::vector<std::string> events;
};

// The events of `stream`, which must be the same for pieces of every size.
std::vector<std::string> sse_events(std::string_view stream) {
  std::vector<std::string> first;
  for (std::size_t size = stream.size(); size > 0; --size) {
    EventLog log;
    SseParser parser(log, 100);
    // Each piece dies after its call, so that a sanitizer sees a view that is kept too long.
    for (std::size_t at = 0; at < stream.size(); at += size) parser.feed(std::string(stream.substr(at, size)));
    parser.finish();
    if (size == stream.size()) first = log.events;
    EXPECT_EQ(log.events, first) << "in pieces of " << size;
  }
  return first;
}

}  // namespace

TEST(SseParser, LinesEndInLfCrlfOrCr) {
  EXPECT_THAT(sse_events("data: a\n\ndata: b\r\n\r\ndata: c\r\rdata: d\r\ndata: e\n\r"),
              ElementsAre("|a", "|b", "|c", "|d\ne"));
}

TEST(SseParser, DataMayLackItsSpaceOrSpanLines) {
  EXPECT_THAT(sse_events("data:a\ndata:  b\ndata\ndata: c: d\n\n"), ElementsAre("|a\n b\n\nc: d"));
}

TEST(SseParser, FillerIsSkipped) {
  EXPECT_THAT(sse_events("\xEF\xBB\xBF"
                         "data: 晴\n: note\nid: 7\nretry: 5\n\n\n\nevent: ping\n\ndata:\n\ndatabase: x\n\ndata: z\n\n"),
              ElementsAre("|晴", "|z"));
}

TEST(SseParser, ATypeBelongsToItsOwnEvent) {
  EXPECT_THAT(sse_events("data: a\nevent: error\n\ndata: b"), ElementsAre("error|a", "|b"));
}

TEST(SseParser, AnEndlessLineOrEventIsRefusedByName) {
  for (const std::string_view piece : {"0123456789", "data: 0123\n"}) {
    EventLog log;
    SseParser parser(log, 100);
    const auto error = thrown_by([&] {
      for (int i = 0; i < 30; ++i) parser.feed(piece);
    });
    EXPECT_EQ(error.code(), ErrorCode::limit_exceeded);
    EXPECT_THAT(error.what(), HasSubstr("max_event_bytes"));
  }
}

}  // namespace libagent::testing
