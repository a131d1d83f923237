// Whole runs over TLS. The model is a scripted server on another thread, whose time is not counted.

#include "features/table.hpp"

namespace bench {

using namespace libagent;
using namespace libagent::testing;

namespace {

struct Scenario {
  std::string model = "openai:m";
  std::vector<ServerReply> replies{};  // Of one run.
  std::vector<Tool> tools{};
  enum class Use : std::uint8_t { stream, run, listener, react, typed } use = Use::stream;
};

struct Words {
  std::vector<std::string> words;
};
BOOST_DESCRIBE_STRUCT(Words, (), (words))

asio::awaitable<void> run_once(const Agent& agent, Scenario::Use use) {
  if (use == Scenario::Use::run) {
    co_await agent.run("q");
  } else if (use == Scenario::Use::typed) {
    co_await agent.run<Words>("q");
  } else if (use == Scenario::Use::listener) {
    const auto settings = RunSettings().on_event([](const Event&) {});
    co_await agent.run("q", settings);
  } else {
    auto events = agent.stream("q");
    for (auto event = co_await events.next(); event;) event = co_await events.next();
  }
}

Cost measure(const Scenario& scenario) {
  std::size_t next = 0;
  const ScriptedServer server(
      [&](const ReceivedRequest&) { return scenario.replies[next++ % scenario.replies.size()]; }, {.record = false});
  LLMOptions options{.base_url = server.base_url(), .api_key = "bench-key-0123456789"};
  options.http.ca_file = server.ca_file();
  const AgentConfig config{.llm = make_llm(scenario.model, options),
                           .tools = scenario.tools,
                           .limits = {.max_tool_output_bytes = std::size_t{16} << 20}};
  const Agent agent =
      scenario.use == Scenario::Use::react ? Agent(ReActAgent(config)) : Agent(FunctionCallingAgent(config));
  Cost cost = least_cost([&] { return run_once(agent, scenario.use); });
  if (scenario.replies.front().body.size() > 100'000) cost.bytes = scenario.replies.front().body.size();
  return cost;
}

Scenario tokens(std::string model, std::string_view opening, std::string_view token, std::string_view closing,
                std::size_t count) {
  const auto event = [](std::string_view json) { return "data: " + std::string(json) + "\n\n"; };
  return {std::move(model), {sse_reply(event(opening) + repeated(event(token), count) + event(closing))}};
}

Scenario answering(const std::string& text, Scenario::Use use) { return {.replies = {chat_text(text)}, .use = use}; }

Scenario calling(const std::vector<ChatCall>& calls, std::size_t tool_count = 1) {
  Scenario scenario{.replies = {chat_calls(calls), chat_text("Done.")}};
  const auto echo = [](const std::string& text, std::size_t times) { return repeated(text, times); };
  for (std::size_t i = 0; i < tool_count; ++i) {
    scenario.tools.push_back(make_tool("echo" + std::to_string(i), "Repeats a text.", echo, arg("text", "What"),
                                       arg("times", "How often") = 0));
  }
  return scenario;
}

void protocol_rows() {
  row("OpenAI Chat, tokens", 1000,
      [](auto n) { return measure(answering(repeated(" word", n), Scenario::Use::stream)); });
  row("OpenAI Responses, tokens", 1000, [](auto n) {
    return measure(tokens(
        "openai-responses:m", R"({"type":"response.created"})",
        R"({"type":"response.output_text.delta","sequence_number":4,"item_id":"msg_0123456789abcdef0123456789abcdef",)"
        R"("output_index":0,"content_index":0,"delta":" word","logprobs":[],"obfuscation":"kQ3vZp8L"})",
        R"({"type":"response.completed","response":{}})", n));
  });
  row("Anthropic, tokens", 1000, [](auto n) {
    return measure(tokens("anthropic:m", R"({"type":"content_block_start","index":0,"content_block":{"type":"text"}})",
                          R"({"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":" word"}})",
                          R"({"type":"message_stop"})", n));
  });
  row("Gemini, tokens", 1000, [](auto n) {
    return measure(tokens(
        "gemini:m", "{}",
        R"({"candidates":[{"content":{"parts":[{"text":" word"}],"role":"model"},"index":0}],"usageMetadata":)"
        R"({"promptTokenCount":9,"totalTokenCount":20},"modelVersion":"gemini-2.5-flash","responseId":"0123456789abcdef"})",
        R"({"candidates":[{"finishReason":"STOP"}]})", n));
  });
}

void agent_rows() {
  using enum Scenario::Use;
  row("`run`, tokens", 1000, [](auto n) { return measure(answering(repeated(" word", n), run)); });
  row("A listener, tokens", 1000, [](auto n) { return measure(answering(repeated(" word", n), listener)); });
  row("Non-ASCII tokens", 1000, [](auto n) { return measure(answering(repeated(" 晴れ🌤", n), stream)); });
  row("ReAct, tokens", 1000, [](auto n) {
    return measure(
        answering("Thought:" + repeated(" word", n / 2) + "\nFinal Answer:" + repeated(" word", n / 2), react));
  });
  row("A typed answer, tokens", 1000,
      [](auto n) { return measure(answering(R"({"words":["a")" + repeated(R"(, "word")", n) + "]}", typed)); });
  for (const std::size_t size : {5, 50}) {
    row("Tools declared", size, [](auto n) { return measure(calling({{"echo0", R"({"text":"a"})"}}, n)); });
  }
  for (const std::size_t size : {1, 20}) {
    row("Parallel calls", size,
        [](auto n) { return measure(calling(std::vector<ChatCall>(n, {"echo0", R"({"text":"a"})"}))); });
  }
  row("Arguments in small fragments, KB", 100,
      [](auto n) { return measure(calling({{"echo0", R"({"text":")" + std::string(n * 1000, 'x') + "\"}"}})); });
  row("A tool's result, KB", 1000, [](auto n) {
    return measure(calling({{"echo0", R"({"text":")" + repeated(R"(a café \"x\"\n and a half)", 50) + R"(","times":)" +
                                          std::to_string(n * 10 / 11) + "}"}}));
  });
}

}  // namespace

void wire_rows() {
  protocol_rows();
  agent_rows();
}

}  // namespace bench
