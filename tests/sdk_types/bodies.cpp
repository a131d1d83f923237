// Prints the request bodies that the codecs write as TypeScript, one call of `check<Type>` a line. See `run`.

#include "support/recordings.hpp"

namespace libagent::testing {
namespace {

void print_check(Protocol protocol, const json::value& body) {
  constexpr std::array types{"ChatBody", "ResponsesBody", "AnthropicBody", "GeminiBody"};
  const bool uses_beta = JsonView(body)["thinking"]["block_binding"].is_object();
  std::cout << "check<" << (uses_beta ? "AnthropicBetaBody" : types.at(static_cast<std::size_t>(protocol))) << ">("
            << json_text(body) << ");\n";
}

Request conversation(const Provider& provider, const std::string& origin) {
  const WireTurn turn{"Let me see.", {{"a", "add", R"({"a":1,"b":2})"}, {"b", "add", "{}"}}, "signed"};
  ReplyObserver nobody;
  Reply reply = decode(provider.protocol, 200, whole_reply(provider.protocol, turn).body, [] { return 4096; }, nobody);
  // OpenRouter's field, which OpenAI never sends.
  if (provider.protocol == Protocol::openai_chat) reply.parts.pop_back();
  const Media image{"image/png", "png"};
  const Media pdf{"application/pdf", "pdf"};
  return {.messages = {Message::system("Be brief."),
                       Message::user("Look.", {image,
                                               pdf,
                                               {"text/csv", "a,b"},
                                               {.media_type = "image/png", .url = "https://example.test/a.png"},
                                               {.media_type = "application/pdf", .url = "https://example.test/a.pdf"}}),
                       Message(Role::assistant, reply.parts, origin),
                       Message(Role::tool, {ToolResult{"a", "add", {Text{"3"}, image, pdf}},
                                            ToolResult{"b", "add", {Text{"a is missing"}}, true}}),
                       Message::assistant("It is 3."), Message::user("Thanks.")},
          .tools = ToolSpecs({add_tool().spec(), hang_tool().spec()})};
}

std::vector<ModelSettings> settings_to_try() {
  std::vector<ModelSettings> all{{},
                                 {.temperature = 0.5, .top_p = 0.5, .max_tokens = 2000, .seed = 1, .stop = {"END"}}};
  for (const auto& choice : {ToolChoice(), ToolChoice::none(), ToolChoice::required(), ToolChoice::required("add")}) {
    all.push_back({.tool_choice = choice, .parallel_tool_calls = false});
  }
  for (int effort = 0; effort <= static_cast<int>(ReasoningEffort::max); ++effort) {
    all.push_back({.reasoning_effort = static_cast<ReasoningEffort>(effort)});
  }
  return all;
}

// Each of these must be refused, or the check proves nothing.
void print_wrong_bodies(Protocol protocol, const json::value& body) {
  constexpr std::array calls{"/messages/2/tool_calls/0", "/input/3", "/messages/1/content/2", "/contents/1/parts/1"};
  for (const char* place : {"", "/tools/0", calls.at(static_cast<std::size_t>(protocol))}) {
    json::value wrong = body;
    wrong.at_pointer(place).as_object()["no_such_field"] = 1;
    std::cout << "// @ts-expect-error\n";
    print_check(protocol, wrong);
  }
}

void print_features(const char* preset, const std::string& model) {
  const Provider provider = find_provider(preset);
  print_check(provider.protocol, encode(provider, model, conversation(provider, "another model")));
  Request request = conversation(provider, origin_of(provider, model));
  print_wrong_bodies(provider.protocol,
                     encode(provider, "unknown", conversation(provider, origin_of(provider, "unknown"))));
  if (provider.protocol != Protocol::anthropic)
    request.messages.push_back(Message::user("Listen.", {{"audio/wav", "wav"}}));
  request.output = std::make_shared<ToolSpec>(add_tool().spec());
  for (const auto& settings : settings_to_try()) {
    request.settings = settings;
    print_check(provider.protocol, encode(provider, model, request));
  }
}

void print_recorded_loops() {
  if (!std::filesystem::is_directory(recordings_folder())) {
    std::cerr << "Skipping the recorded loops, which are not at " << recordings_folder() << '\n';
    return;
  }
  for (const auto& exchange : recorded_exchanges()) {
    // The other providers add fields of their own, which no official type describes.
    const std::string& name = exchange.provider.name;
    const bool official = name == "openai" || name == "azure" || name == "anthropic" || name == "gemini";
    if (official && exchange.starts_loop()) print_check(exchange.provider.protocol, exchange.our_follow_up());
  }
}

}  // namespace
}  // namespace libagent::testing

int main() try {
  using libagent::testing::print_features;
  for (const char* model : {"gpt-5.2", "gpt-6-luna", "gpt-6.3-astra"}) {
    print_features("openai-chat", model);
    print_features("openai-responses", model);
  }
  for (const char* model :
       {"claude-haiku-4-5", "claude-sonnet-4-6", "claude-haiku-5-5", "claude-sonnet-5-5", "claude-opus-5-6"}) {
    print_features("anthropic", model);
  }
  for (const char* model : {"gemini-2.5-flash", "gemini-3.5-flash", "gemini-4-neon"}) print_features("gemini", model);
  libagent::testing::print_recorded_loops();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
