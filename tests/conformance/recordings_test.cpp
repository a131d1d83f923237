#include "support/recordings.hpp"

#include "codec/reply/reply_reader.hpp"

#include <boost/asio/use_future.hpp>

#include <map>
#include <random>

namespace libagent::testing::recordings {
namespace {

class Recordings : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::is_directory(recordings_folder())) {
      GTEST_SKIP() << "The recorded provider traffic is not at " << recordings_folder();
    }
  }
};

struct Listener final : ReplyObserver {
  void on_text(std::string_view delta) override { text += delta; }
  void on_reasoning(std::string_view delta) override { reasoning += delta; }

  std::string text;
  std::string reasoning;
};

void add_signatures(json::array& found, const json::object& vendor) {
  for (const char* key : {"signature", "data", "thoughtSignature", "encrypted_content"}) {
    if (vendor.contains(key) && !JsonView(vendor.at(key)).text().empty()) found.push_back(vendor.at(key));
  }
  if (const auto* details = vendor.if_contains("reasoning_details")) {
    for (const auto& detail : details->as_array()) add_signatures(found, detail.as_object());
  }
}

json::array signatures_of(const Reply& reply) {
  json::array found;
  for (const auto& part : reply.parts) {
    if (const auto* text = std::get_if<Text>(&part)) add_signatures(found, text->vendor);
    if (const auto* reasoning = std::get_if<Reasoning>(&part)) add_signatures(found, reasoning->vendor);
    if (const auto* call = std::get_if<ToolCall>(&part)) add_signatures(found, call->vendor);
  }
  return found;
}

json::array calls_of(const Reply& reply) {
  json::array calls;
  for (const auto* call : reply.tool_calls()) {
    const auto arguments = parse_json(call->arguments);
    json::object entry{{"id", nullptr}, {"name", call->name}, {"arguments", arguments.value_or(nullptr)}};
    if (!call->id.empty()) entry["id"] = call->id;
    if (!arguments) entry["arguments_raw"] = call->arguments;
    calls.emplace_back(std::move(entry));
  }
  return calls;
}

json::value usage_of(const Reply& reply) {
  if (!reply.usage) return nullptr;
  return json::object{{"input", reply.usage->input_tokens},
                      {"output", reply.usage->output_tokens},
                      {"cache_read", reply.usage->cache_read_tokens},
                      {"cache_write", reply.usage->cache_write_tokens},
                      {"reasoning", reply.usage->reasoning_tokens}};
}

// The outcome in the form of a recording's `expect`.
json::value get_outcome(const RecordedExchange& exchange, const std::function<Reply(ReplyObserver&)>& decode) {
  try {
    Listener heard;
    const Reply reply = decode(heard);
    EXPECT_EQ(heard.text, reply.text());
    EXPECT_EQ(heard.reasoning, reply.reasoning());
    return json::object{{"text", reply.text()},           {"reasoning", reply.reasoning()},
                        {"refusal", reply.refusal},       {"signatures", signatures_of(reply)},
                        {"tool_calls", calls_of(reply)},  {"finish", boost::describe::enum_to_string(reply.finish, "")},
                        {"finish_raw", reply.finish_raw}, {"usage", usage_of(reply)}};
  } catch (const ProviderFailure& failure) {
    const json::object error{{"status", exchange.data.at("response").at("status")}, {"message", failure.message}};
    return json::object{{"error", error}};
  }
}

json::value outcome(const RecordedExchange& exchange, const std::function<std::size_t()>& next_size) {
  return get_outcome(exchange, [&](ReplyObserver& observer) { return exchange.decode(next_size, observer); });
}

TEST_F(Recordings, DecodeToWhatIsExpectedHoweverTheyAreSplit) {
  const auto exchanges = recorded_exchanges();
  EXPECT_THAT(exchanges, SizeIs(274));
  std::mt19937 random(1);
  for (const auto& exchange : exchanges) {
    SCOPED_TRACE(exchange.name);
    const json::value whole = outcome(exchange, [] { return std::string::npos; });
    EXPECT_EQ(whole, exchange.data.at("expect"));
    EXPECT_EQ(outcome(exchange, [] { return 1; }), whole);
    for (const std::size_t longest : {16, 700})
      EXPECT_EQ(outcome(exchange, [&] { return 1 + random() % longest; }), whole);
  }
}

#ifdef LIBAGENT_WITH_HTTP2
TEST_F(Recordings, DecodeToWhatIsExpectedOverOneHttp2Connection) {
  const auto exchanges = recorded_exchanges();
  const auto replay = [&, random = std::mt19937(1)](const ReceivedRequest& request) mutable {
    const JsonView response = JsonView(exchanges.at(std::stoul(request.body)).data)["response"];
    return ServerReply{.status = static_cast<int>(response["status"].count()),
                       .body = std::string(response["body"].text()),
                       .piece_size = 1 + random() % 700};
  };
  const ScriptedServer server(replay, {.http2 = true});
  const HttpClient client(Url::parse(server.url(), "url"), {.ca_file = server.ca_file(), .http2 = true});
  asio::io_context context;
  for (std::size_t index = 0; index < exchanges.size(); ++index) {
    const RecordedExchange& exchange = exchanges[index];
    const auto decode_over_http2 = [&](ReplyObserver& observer) {
      const ReplyLimits limits;
      ReplyReader reader(codec_for(exchange.provider.protocol), observer, limits);
      const std::string body = std::to_string(index);
      const HttpRequest request{.method = "POST", .body = {body}};
      auto sent = asio::co_spawn(context, client.send(request, reader), asio::use_future);
      context.restart();
      context.run();
      sent.get();
      reader.end_response(true);
      return reader.take_reply();
    };
    EXPECT_EQ(get_outcome(exchange, decode_over_http2), exchange.data.at("expect")) << exchange.name;
  }
  EXPECT_TRUE(server.requests().at(0).http2);
  EXPECT_EQ(server.connections(), 1U);
}
#endif

TEST_F(Recordings, ErrorsGetTheirCodes) {
  std::map<std::string, std::string> found;
  for (const auto& exchange : recorded_exchanges()) {
    if (!exchange.data.at("expect").as_object().contains("error")) continue;
    ReplyObserver nobody;
    const auto failure = thrown_by<ProviderFailure>([&] { exchange.decode([] { return 4096; }, nobody); });
    std::string& names = found[std::string(to_string(failure.code)) + (failure.retryable ? ", retried" : "")];
    names += (names.empty() ? "" : " ") + exchange.name;
  }
  const std::map<std::string, std::string> expected{
      {"auth", "9cd0/0 0852/0 c31d/0 8516/0 9285/0"},
      {"bad_request", "ddd9/0 19c3/0 3e34/0 8fc4/0 4385/0 442e/0 2dec/0 40b0/0 700d/0 f1ea/0 dfee/0 9239/1"},
      {"context_too_long", "e571/0 c8dc/0 30c8/0 2a34/0"},
      {"invalid_output, retried", "80d2/0"},
      {"overloaded, retried", "6d2a/0"},
      {"rate_limit, retried", "bb42/0 55cc/0 59d9/0 59d9/1 59d9/2"},
      {"spent_credit", "85bc/0"}};
  EXPECT_EQ(found, expected);
}

// Removes what the recording client chose and the API did not ask for.
void neutralise(std::vector<WireEntry>& entries, const RecordedExchange& exchange) {
  const auto expected_calls = JsonView(exchange.data)["expect"]["tool_calls"].items();
  const bool ids_given = !expected_calls.empty() && JsonView(expected_calls[0])["id"];
  for (auto& entry : entries) {
    if (!ids_given) entry.id.clear();
    if (entry.kind != "signature" || exchange.provider.protocol != Protocol::gemini) continue;
    // Google's Python SDK sends the same bytes in base64's other alphabet.
    std::ranges::replace(entry.text, '-', '+');
    std::ranges::replace(entry.text, '_', '/');
  }
}

// In five loops the recording client did something of its own.
void allow_for_recording_client(std::vector<WireEntry>& ours, std::vector<WireEntry>& recorded,
                                const std::string& name) {
  // It had the provider store the calls, and sent only the results.
  if (name == "2e4a/1" || name == "2e4a/2") {
    for (auto* entries : {&ours, &recorded})
      std::erase_if(*entries, [](const auto& entry) { return entry.kind != "result"; });
  }
  // It gave a call that Gemini had left unsigned the mark for another model's calls.
  if (name == "9284/0") std::erase_if(recorded, [](const auto& entry) { return entry.kind == "signature"; });
  // It appended a call that the model never made, and its result.
  if (name == "d27d/0") recorded.resize(recorded.size() - 4);
  // It sent the item's `id` in place of the `call_id`.
  if (name == "e53a/0") recorded.at(1).id = recorded.at(3).id = ours.at(1).id;
}

TEST_F(Recordings, FollowUpsCarryTheSameCallsResultsAndSignatures) {
  int loops = 0;
  for (const auto& exchange : recorded_exchanges()) {
    if (!exchange.starts_loop()) continue;
    SCOPED_TRACE(exchange.name);
    ++loops;
    auto recorded = exchange.recorded_follow_up();
    auto ours = entries_of(exchange.provider.protocol, exchange.our_follow_up());
    neutralise(recorded, exchange);
    neutralise(ours, exchange);
    allow_for_recording_client(ours, recorded, exchange.name);
    EXPECT_EQ(ours, recorded);
  }
  EXPECT_EQ(loops, 76);
}

}  // namespace
}  // namespace libagent::testing::recordings
