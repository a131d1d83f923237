// A key is planted in each place that takes one, and every server quotes all that it was sent.

#include "support/connect_proxy.hpp"
#include "support/postgres_server.hpp"
#include "support/running_server.hpp"

#include <libagent/core/message_json.hpp>
#include <libagent/core/text.hpp>

namespace libagent::testing {
namespace {

constexpr std::string_view key_mark = "planted";

std::string planted(const std::string& place) { return std::string(key_mark) + "-0123456789-" + place; }

std::string quotation(const std::string& target, const Headers& headers) {
  std::string text = "You sent " + target;
  for (const auto& [name, value] : headers) text.append(" ").append(value);
  return text;
}

// Keeps all that a tracer is told.
class Gossip final : public Tracer {
 public:
  void note_caller(Dependencies& /*dependencies*/) override {}
  std::unique_ptr<Span> start_run(const TracedRun& run, const Span* /*parent*/) override { return start(run.model); }
  std::unique_ptr<Span> start_tool_call(const Action& action, std::string_view description,
                                        const Span* /*parent*/) override {
    return start(json_text(action.arguments).append(description));
  }
  std::unique_ptr<Span> start_model_call(const std::string& model, const Request& request,
                                         const Span* /*parent*/) override {
    for (const Message& message : request.messages) heard += json_text(message_to_json(message));
    return start(model);
  }

  std::string heard;

 private:
  struct Listener final : Span {
    explicit Listener(std::string& to) : heard(to) {}
    void on_reply(const Reply& reply) override { heard += reply.text() + reply.origin; }
    void on_output(std::string_view text) override { heard += text; }
    void on_error(const Error& error) override { heard += error.what() + error.details().provider_message; }
    void on_usage(const Usage& /*usage*/) override {}
    std::string& heard;
  };

  std::unique_ptr<Span> start(const std::string& text) {
    heard += text;
    return std::make_unique<Listener>(heard);
  }
};

// What a failing run of `config` puts in its events, its error, its trace, its store and its verbose output.
std::string everything_told_by(AgentConfig config) {
  const auto gossip = std::make_shared<Gossip>();
  config.tracer = gossip;
  config.memory = make_in_memory_store();
  config.verbose = true;
  ::testing::internal::CaptureStdout();
  const Streamed streamed = collect(FunctionCallingAgent(config).stream("q", {.session_id = "s", .run_id = "r"}));
  std::string told = ::testing::internal::GetCapturedStdout() + gossip->heard;
  for (const Event& event : streamed.events) told += json_text(to_json(event));
  told += streamed.error.value().what() + streamed.error->details().provider_message;
  for (const LogKey& log : {LogKey{"", LogKind::run, "r"}, LogKey{"", LogKind::session, "s"}}) {
    for (const std::string& entry : wait(config.memory->read(log, 0, 1000))) told += entry;
  }
  return told;
}

class PlantedKeys : public ::testing::Test {
 protected:
  void expect_none_after(const Tool& tool, const std::string& arguments) {
    const LLM llm = scripted_llm(call(tool.name(), arguments), fail(Error(ErrorCode::auth, "No.")));
    EXPECT_THAT(everything_told_by({.llm = llm, .tools = {tool}}), tells_all_but_keys) << tool.name();
  }

  int status = 401;
  ScriptedServer quoting{[this](const ReceivedRequest& request) {
    return chat_error(status, quotation(request.target, request.headers));
  }};
  HttpOptions trusting{.ca_file = quoting.ca_file()};
  ::testing::Matcher<std::string> tells_all_but_keys = AllOf(HasSubstr("[redacted]"), Not(HasSubstr(key_mark)));
};

TEST_F(PlantedKeys, OfAModel) {
  const ScopedVariable variable("OPENAI_API_KEY", planted("variable").c_str());
  std::vector<LLMOptions> each(3, {.base_url = quoting.base_url() + "?sig=" + planted("query"),
                                   .headers = {{"x-gateway-token", planted("header")}},
                                   .http = trusting});
  each[0].api_key = planted("option");
  each[1].api_key_source = []() -> asio::awaitable<std::string> { co_return planted("callback"); };
  for (const LLMOptions& options : each) {
    EXPECT_THAT(everything_told_by({.llm = make_llm("openai:m", options)}), tells_all_but_keys);
  }
}

TEST_F(PlantedKeys, OfAProxy) {
  const ConnectProxy proxy(quoting.port(), "Basic another");
  trusting.proxy = "http://user:" + planted("proxy") + "@127.0.0.1:" + std::to_string(proxy.port());
  const LLM llm = make_llm("openai:m", {.base_url = "https://llm.example.test", .api_key = test_key, .http = trusting});
  EXPECT_THAT(everything_told_by({.llm = llm}),
              AllOf(HasSubstr("407"), Not(HasSubstr(key_mark)), Not(HasSubstr(base64_encode("user:plan")))));
}

TEST_F(PlantedKeys, OfTheBuiltInTools) {
  for (const int code : {200, 401}) {
    status = code;
    for (const HttpAuth& auth : {HttpAuth::bearer(planted("bearer")), HttpAuth::header("x-key", planted("named")),
                                 HttpAuth::basic("user", planted("basic"))}) {
      expect_none_after(make_http_tool(quoting.url() + "?key=" + planted("query"), auth, "get", {.http = trusting}),
                        R"({"path":"/"})");
    }
  }
  expect_none_after(make_web_search_tool(planted("search"), {.base_url = quoting.url(), .http = trusting}),
                    R"({"query":"q"})");
}

TEST_F(PlantedKeys, OfAnMCPServer) {
  MCPEndpoint remote(quoting.url() + "/mcp?token=" + planted("query"));
  remote.headers = {{"x-api-key", planted("header")}};
  const auto token = []() -> asio::awaitable<Secret> { co_return planted("callback"); };
  const auto headers = []() -> asio::awaitable<Headers> { co_return Headers{{"x-auth", planted("headers")}}; };
  MCPEndpoint child("sh", {"-c", "echo $SERVICE_TOKEN >&2; exit 1"});
  child.env["SERVICE_TOKEN"] = planted("environment");
  status = 500;
  for (const MCPClient& client :
       {MCPClient(remote, {.bearer_token = planted("bearer"), .http = trusting}),
        MCPClient(remote, {.get_token = token, .get_headers = headers, .http = trusting}), MCPClient(child)}) {
    EXPECT_THAT(everything_told_by({.llm = scripted_llm(say("Hi.")), .tool_sources = {client}}), tells_all_but_keys);
  }
  const MCPClient logged_in("https://user:" + planted("url") + "@127.0.0.1:" + std::to_string(quoting.port()),
                            {.http = trusting});
  EXPECT_THAT(everything_told_by({.llm = scripted_llm(say("Hi.")), .tool_sources = {logged_in}}),
              AllOf(tells_all_but_keys, Not(HasSubstr(base64_encode("user:plan")))));
}

TEST_F(PlantedKeys, OfAStore) {
  const std::string url = PostgresServer::shared().url();
  const std::string in_url = "postgresql://postgres:" + planted("url") + url.substr(url.find('@'));
  for (const Memory& store : {open_memory(in_url), open_postgresql_store(url, {.password = planted("option")})}) {
    const FunctionCallingAgent agent({.llm = scripted_llm(say("Hi.")), .memory = store});
    EXPECT_THAT(failure_of(agent.run("q", {.run_id = "r"})).what(),
                AllOf(HasSubstr("password"), Not(HasSubstr(key_mark))));
  }
}

}  // namespace
}  // namespace libagent::testing
