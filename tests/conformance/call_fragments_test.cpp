#include "codec/reply/reply_builder.hpp"
#include "unit/providers/support.hpp"

#include <random>

namespace libagent::testing::codecs {
namespace {

using Fragments = std::vector<std::string>;

constexpr std::array fragmenting_protocols{Protocol::openai_chat, Protocol::openai_responses, Protocol::anthropic};

std::string quote_json(std::string_view text) { return json_text(json::string(text)); }

// `header` holds members such as `"index":0,`.
std::string make_chat_fragment(const std::string& header, std::string_view name, std::string_view arguments) {
  return sse({R"({"choices":[{"delta":{"tool_calls":[{)" + header + R"("function":{"name":)" + quote_json(name) +
              R"(,"arguments":)" + quote_json(arguments) + "}}]}}]}"});
}

std::string make_chat_finish() { return sse({R"({"choices":[{"finish_reason":"tool_calls"}]})"}); }

// One call of `f` with the id `a`.
std::string make_call_stream(Protocol protocol, const Fragments& fragments, bool repeat_name = false) {
  std::string body;
  if (protocol == Protocol::openai_chat) {
    body = make_chat_fragment(R"("index":0,"id":"a",)", "f", "");
    for (const auto& fragment : fragments)
      body += make_chat_fragment(repeat_name ? R"("index":0,"id":"a",)" : R"("index":0,)", repeat_name ? "f" : "",
                                 fragment);
    return body + make_chat_finish();
  }
  if (protocol == Protocol::anthropic) {
    const std::string start =
        sse({R"({"type":"content_block_start","content_block":{"type":"tool_use","id":"a","name":"f","input":{}}})"});
    body = start;
    for (const auto& fragment : fragments) {
      if (repeat_name) body += start;
      body += sse({R"({"type":"content_block_delta","delta":{"partial_json":)" + quote_json(fragment) + "}}"});
    }
    return body + sse({R"({"type":"message_delta","delta":{"stop_reason":"tool_use"}})"});
  }
  body = sse({R"({"type":"response.output_item.added","item":{"type":"function_call","call_id":"a","name":"f"}})"});
  for (const auto& fragment : fragments)
    body += sse({R"({"type":"response.function_call_arguments.delta","delta":)" + quote_json(fragment) + "}"});
  return body + sse({R"({"type":"response.completed","response":{}})"});
}

// Returns each call as `name arguments`.
std::vector<std::string> decode_calls(Protocol protocol, std::string_view body) {
  ReplyObserver observer;
  const Reply reply = decode(protocol, 200, body, [] { return std::string::npos; }, observer);
  std::vector<std::string> calls;
  for (const auto* call : reply.tool_calls()) calls.push_back(call->name + " " + call->arguments);
  return calls;
}

void expect_arguments(const Fragments& fragments, const std::string& expected) {
  for (const Protocol protocol : fragmenting_protocols) {
    for (const bool repeat_name : {false, true}) {
      EXPECT_THAT(decode_calls(protocol, make_call_stream(protocol, fragments, repeat_name)),
                  ElementsAre("f " + expected))
          << spec_of(protocol) << ", repeat_name = " << repeat_name << ::testing::PrintToString(fragments);
    }
  }
}

// Few keys and strings of JSON punctuation make fragments resemble each other.
json::object generate_arguments(std::mt19937& random, int depth) {
  const std::array<const char*, 7> strings{"a", "a", "a", "{}", "{\"a\":", "}{\\", ""};
  json::object object;
  for (auto count = random() % 3; count > 0; --count) {
    json::value& value = object[strings.at(random() % strings.size())];
    const auto kind = random() % (depth > 0 ? 6 : 2);
    if (kind == 0) value = 100;
    if (kind == 1) value = strings.at(random() % strings.size());
    if (kind == 2) value = json::array(2, generate_arguments(random, depth - 1));
    if (kind > 2) value = generate_arguments(random, depth - 1);
  }
  return object;
}

Fragments split_randomly(std::mt19937& random, const std::string& text) {
  Fragments fragments(1);
  const auto mean_size = 1 + random() % 20;
  for (const char byte : text) {
    if (!fragments.back().empty() && random() % (byte == '{' ? 2 : mean_size) == 0) fragments.emplace_back();
    fragments.back() += byte;
  }
  return fragments;
}

TEST(CallFragments, AnySplitOfValidArgumentsIsUnchanged) {
  std::mt19937 random(1);
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    const std::string arguments = json_text(generate_arguments(random, 3));
    expect_arguments(split_randomly(random, arguments), arguments);
  }
  expect_arguments({R"({"a":)", R"({"a":1}})"}, R"({"a":{"a":1}})");
  expect_arguments({R"({"a":)", R"({"a":)", "{}", "}", "}"}, R"({"a":{"a":{}}})");
}

TEST(CallFragments, PlaceholdersRepetitionsAndCumulativeFragmentsGiveTheArguments) {
  std::mt19937 random(2);
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    const std::string arguments = json_text(json::object{{"key", generate_arguments(random, 2)}});
    const Fragments fragments = split_randomly(random, arguments);
    Fragments cumulative;
    Fragments doubled;
    for (const auto& fragment : fragments) {
      cumulative.push_back((cumulative.empty() ? "" : cumulative.back()) + fragment);
      doubled.insert(doubled.end(), 2, fragment);
    }
    expect_arguments(doubled, arguments);
    for (const Fragments& base : {fragments, cumulative}) {
      expect_arguments(base, arguments);
      for (const std::string& suffix : {arguments, std::string("{}"), base.back()}) {
        Fragments faulty = base;
        faulty.push_back(suffix);
        expect_arguments(faulty, arguments);
        faulty.insert(faulty.begin(), "{}");
        expect_arguments(faulty, arguments);
      }
    }
  }
}

TEST(CallFragments, ClosedSnapshotsAndReformattedCopiesGiveTheArguments) {
  expect_arguments({R"({"a":"b"})", R"({"a":"bc"})", R"({"a":"bc","d":1})"}, R"({"a":"bc","d":1})");
  expect_arguments({R"({"a": 1,)", R"( "b": 2})", R"({"b":2,"a":1})"}, R"({"a": 1, "b": 2})");
  expect_arguments({R"({}{"a":1})"}, R"({"a":1})");
  expect_arguments({"null", R"({"a":1})"}, R"({"a":1})");
}

TEST(CallFragments, ConflictingOrTruncatedArgumentsAreNotRepaired) {
  expect_arguments({R"({"a":1}{"a":2})"}, R"({"a":1}{"a":2})");
  expect_arguments({"{}", R"({"a":)"}, R"({}{"a":)");
  expect_arguments({R"({"a":)", R"({"b":1})"}, R"({"a":{"b":1})");
}

TEST(CallFragments, SupersededFragmentsDoNotCountAgainstTheContentLimit) {
  const ReplyLimits limits{.max_content_bytes = 100'000};
  ReplyObserver observer;
  ReplyBuilder builder(observer, limits);
  const std::size_t part = builder.open(ToolCall());
  const std::string arguments = R"({"text":")" + std::string(5000, 'x') + "\"}";
  for (std::size_t size = 11; size <= arguments.size(); size += 25) builder.append(part, arguments.substr(0, size));
  EXPECT_EQ(builder.take().tool_calls().at(0)->arguments, arguments);
}

TEST(CallFragments, ChangingIdsGiveOneCallEach) {
  for (const char* repeated_name : {"", "f"}) {
    for (const Fragments& fragments : {Fragments{"", R"({"a")", ":1}", ""}, Fragments{R"({"a")", ":", "1}"},
                                       Fragments{R"({"a")", R"({"a":)", R"({"a":1})"}}) {
      std::string body;
      int id = 0;
      for (const std::string index : {"0", "1"}) {
        const char* name = "f";
        for (const auto& fragment : fragments) {
          body += make_chat_fragment(R"("index":)" + index + R"(,"id":")" + std::to_string(++id) + "\",",
                                     std::exchange(name, repeated_name), fragment);
        }
      }
      EXPECT_THAT(decode_calls(Protocol::openai_chat, body + make_chat_finish()),
                  ElementsAre(R"(f {"a":1})", R"(f {"a":1})"))
          << body;
    }
  }
}

TEST(CallFragments, ChangingIdsWithARepeatOrABraceInAStringGiveOneCall) {
  for (const auto& [fragments, expected] : {std::pair(Fragments{R"({"a":)", "1}", R"({"a":1})"}, R"(f {"a":1})"),
                                            {Fragments{R"({"a":")", "{}", R"("})"}, R"(f {"a":"{}"})"}}) {
    std::string body;
    int id = 0;
    for (const auto& fragment : fragments)
      body += make_chat_fragment(R"("index":0,"id":")" + std::to_string(++id) + "\",", "f", fragment);
    EXPECT_THAT(decode_calls(Protocol::openai_chat, body + make_chat_finish()), ElementsAre(expected));
  }
}

TEST(CallFragments, DistinctCallsThatShareAnIndexStaySeparate) {
  const std::string first = R"("index":0,"id":"a",)";
  const std::string second = R"("index":0,"id":"b",)";
  const auto decode_chat = [](const std::string& body) {
    return decode_calls(Protocol::openai_chat, body + make_chat_finish());
  };
  EXPECT_THAT(decode_chat(make_chat_fragment(first, "f", "") + make_chat_fragment(second, "f", "")),
              ElementsAre("f {}", "f {}"));
  EXPECT_THAT(decode_chat(make_chat_fragment(first, "f", R"({"a":1})") + make_chat_fragment(first, "f", R"({"a":2})")),
              ElementsAre(R"(f {"a":1})", R"(f {"a":2})"));
  EXPECT_THAT(decode_chat(make_chat_fragment(first, "f", R"({"a":)") + make_chat_fragment(second, "f", R"({"a":)") +
                          make_chat_fragment(first, "", "1}") + make_chat_fragment(second, "", "2}")),
              ElementsAre(R"(f {"a":1})", R"(f {"a":2})"));
}

}  // namespace
}  // namespace libagent::testing::codecs
