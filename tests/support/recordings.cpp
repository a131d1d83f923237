#include "support/recordings.hpp"

namespace libagent::testing {

std::filesystem::path recordings_folder() { return std::filesystem::path(LIBAGENT_SHARED_DIR) / "corpus/recordings"; }

Reply RecordedExchange::decode(const std::function<std::size_t()>& next_size, ReplyObserver& observer) const {
  const JsonView response = JsonView(data)["response"];
  return testing::decode(provider.protocol, static_cast<int>(response["status"].count()), response["body"].text(),
                         next_size, observer);
}

bool RecordedExchange::starts_loop() const {
  return !JsonView(data)["expect"]["tool_calls"].items().empty() && !next_request.is_null();
}

std::vector<WireEntry> RecordedExchange::recorded_follow_up() const {
  auto entries = entries_of(provider.protocol, next_request);
  const auto earlier = entries_of(provider.protocol, data.at("request").at("body"));
  entries.erase(entries.begin(), std::ranges::mismatch(entries, earlier).in1);
  return entries;
}

json::value RecordedExchange::our_follow_up() const {
  ReplyObserver nobody;
  const Reply reply = decode([] { return std::string::npos; }, nobody);
  auto recorded = recorded_follow_up();
  std::erase_if(recorded, [](const WireEntry& entry) { return entry.kind != "result"; });
  std::vector<Part> results;
  for (const auto* call : reply.tool_calls()) {
    results.emplace_back(ToolResult{call->id, call->name, {Text{recorded.at(results.size()).text}}});
  }
  const Request request{.messages = {Message::user("Go on."),
                                     Message(Role::assistant, reply.parts, origin_of(provider, "recorded")),
                                     Message(Role::tool, results)}};
  return encode(provider, "recorded", request);
}

std::vector<RecordedExchange> recorded_exchanges() {
  std::vector<RecordedExchange> all;
  for (const auto& file : json_files(recordings_folder())) {
    const json::value recording = read_json_file(file);
    Provider provider = find_provider(recording.at("provider").as_string());
    provider.protocol = protocol_named(recording.at("protocol").as_string());
    const std::string stem = file.stem();
    const json::array& exchanges = recording.at("exchanges").as_array();
    for (std::size_t i = 0; i < exchanges.size(); ++i) {
      all.push_back({stem.substr(stem.size() - 4) + "/" + std::to_string(i), provider, exchanges[i],
                     i + 1 < exchanges.size() ? exchanges[i + 1].at("request").at("body") : json::value()});
    }
  }
  return all;
}

}  // namespace libagent::testing
