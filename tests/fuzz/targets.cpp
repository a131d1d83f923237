#include "fuzz/targets.hpp"

#include "agent/react/reader.hpp"
#include "agent/state/replay.hpp"
#include "mcp/wire/content.hpp"
#include "support/protocols.hpp"

#include <libagent/agui.hpp>
#include <libagent/core/message_json.hpp>
#include <libagent/core/text.hpp>
#include <libagent/net/sse_parser.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>

#include <fcntl.h>
#include <random>
#include <unistd.h>

namespace libagent::testing {
namespace {

void require(bool holds, const std::string& property) {
  if (!holds) throw std::logic_error("broken: " + property);
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  boost::algorithm::split(lines, text, [](char c) { return c == '\n'; });
  std::erase(lines, "");
  return lines;
}

using PieceSizes = std::function<std::size_t()>;

std::size_t all_at_once() { return std::string_view::npos; }

// `read` describes what it made of the input, which must not depend on where the input was split.
std::string read_whole_and_split(std::string_view input, const std::function<std::string(const PieceSizes&)>& read) {
  std::minstd_rand random(std::hash<std::string_view>()(input));
  std::string whole = read(all_at_once);
  const std::string split = read([&] { return 1 + random() % 24; });
  require(whole == split, "whole and split differ:\n" + whole + "\n" + split);
  return whole;
}

struct HeardText final : ReplyObserver {
  void on_text(std::string_view delta) override { text += checked(delta); }
  void on_reasoning(std::string_view delta) override { reasoning += checked(delta); }

  static std::string_view checked(std::string_view delta) {
    require(to_valid_utf8(std::string(delta)) == delta, "a delta is valid UTF-8");
    return delta;
  }

  std::string text;
  std::string reasoning;
};

std::string describe(const Reply& reply) {
  return json_text(message_to_json(Message(Role::assistant, reply.parts))) + json_text(to_json(reply.finish)) +
         json_text(to_json(reply.usage)) + reply.correction;
}

// `encode` throws for a body that is not JSON.
void encode_for_each_protocol(Request request, const std::function<void(Request&, const Provider&)>& adapt = {}) {
  for (const char* name : {"openai", "openai-responses", "anthropic", "gemini", "mistral"}) {
    const Provider provider = find_provider(name);
    if (adapt) adapt(request, provider);
    encode(provider, "m", request);
  }
}

void fuzz_sse(std::string_view input) {
  struct Listed final : SseParser::Handler {
    void on_event(std::string_view type, std::string_view data) override { ((all += type) += '|').append(data) += '|'; }
    void on_field(std::string_view name, std::string_view value) override { (all += name) += value; }
    std::string all;
  };
  read_whole_and_split(input, [&](const PieceSizes& next_size) {
    Listed events;
    SseParser parser(events, 1 << 20);
    for (std::string_view rest = input; !rest.empty();) {
      const std::string piece(rest.substr(0, next_size()));
      parser.feed(piece);
      rest.remove_prefix(piece.size());
    }
    parser.finish();
    return events.all;
  });
}

void send_back(const Reply& reply) {
  std::vector<Part> said = reply.parts;
  std::vector<Part> results;
  for (Part& part : said) {
    auto* call = std::get_if<ToolCall>(&part);
    if (call == nullptr) continue;
    call->id += std::to_string(results.size()) + "_";
    results.emplace_back(ToolResult{call->id, call->name, {Text{"ok"}}});
  }
  encode_for_each_protocol({}, [&](Request& request, const Provider& provider) {
    request.messages = {Message::user("Hi"), Message(Role::assistant, said, origin_of(provider, "m"))};
    if (!results.empty()) request.messages.emplace_back(Role::tool, results);
  });
}

// An input that starts with `!` is the body of a refusal.
void fuzz_decoder(Protocol protocol, std::string_view input) {
  const bool refusal = input.starts_with('!');
  std::string body(input.substr(refusal ? 1 : 0));
  std::optional<Reply> reply;
  const auto read = [&](const PieceSizes& next_size) -> std::string {
    HeardText heard;
    try {
      reply = decode(protocol, refusal ? 429 : 200, body, next_size, heard);
      return describe(*reply) + heard.text + heard.reasoning;
    } catch (const ProviderFailure& failure) {
      return std::string(to_string(failure.code));
    } catch (const Error& error) {
      return std::string(to_string(error.code()));
    }
  };
  const std::string outcome = read_whole_and_split(input, read);
  if (reply) send_back(*reply);
  if (!input.starts_with("data:") && !input.starts_with("event:")) return;
  // An empty event between any two makes the reader parse each in full.
  boost::algorithm::replace_all(body, "\n\n", "\n\ndata: {}\n\n");
  require(read(all_at_once) == outcome, "skipping what repeats changes nothing: " + outcome);
}

void fuzz_react(std::string_view input) {
  const std::string text = to_valid_utf8(std::string(input));
  read_whole_and_split(input, [&](const PieceSizes& next_size) {
    HeardText heard;
    ReActReader reader(heard);
    for (std::string_view rest = text; !rest.empty();) {
      const std::string piece(utf8_prefix(rest, std::max<std::size_t>(next_size(), 4)));
      reader.on_text(piece);
      rest.remove_prefix(piece.size());
    }
    Reply reply{.parts = {Text{text}}};
    reader.rewrite(reply);
    return describe(reply) + heard.text;
  });
}

// A schema, and then a value a line.
void fuzz_schema(std::string_view input) {
  const auto lines = lines_of(input);
  const auto document = lines.empty() ? std::nullopt : parse_json(lines[0]);
  if (!document) return;
  std::optional<Schema> schema;
  try {
    schema.emplace(*document, SchemaOptions{.limits = {.max_work = 20'000}});
  } catch (const Error&) {
    return;
  }
  for (const std::string& line : std::span(lines).subspan(1)) {
    json::value value = parse_json(line).value_or(line.size());
    to_string(schema->validate(value));
    to_string(schema->conform(value));
  }
  if (document->is_object()) {
    encode_for_each_protocol({.messages = {Message::user("Hi")}, .tools = ToolSpecs({{"t", "", *schema}})});
  }
}

// All that the server writes for `input`.
std::string served_over_pipes(std::string_view input) {
  static const MCPServer server({add_tool(), hang_tool(), with_approval(make_tool("pay", "", [] {}))});
  constexpr int room = 1 << 20;
  std::array<int, 2> in{};
  std::array<int, 2> out{};
  require(pipe(in.data()) == 0 && pipe(out.data()) == 0 && fcntl(out[1], F_SETPIPE_SZ, room) >= room, "pipes open");
  require(write(in[1], input.data(), input.size()) == std::ssize(input), "the input fits a pipe");
  close(in[1]);
  wait(server.serve_descriptors(in[0], out[1]));
  close(in[0]);
  close(out[1]);
  std::string written;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = read(out[0], piece.data(), piece.size())) > 0;) written.append(piece.data(), size);
  close(out[0]);
  return written;
}

void fuzz_json_rpc(std::string_view input) {
  for (const std::string& line : lines_of(input)) {
    mcp::id_at_an_end(line);
    const mcp::RpcMessage message(parse_json(line).value_or(nullptr));
    if (message.kind == mcp::RpcMessage::Kind::error) message.error();
    if (message.kind == mcp::RpcMessage::Kind::result) mcp::read_content(JsonView(message.body)["content"]);
  }
  for (const std::string& line : lines_of(served_over_pipes(input))) {
    require(parse_json(line).has_value(), "the server writes JSON: " + line);
  }
}

void fuzz_agui(std::string_view input) {
  agui::RunInput request;
  try {
    request = agui::parse_run_input(input);
  } catch (const Error& error) {
    return require(error.code() == ErrorCode::bad_request, "a refusal is the client's fault");
  }
  check_calls_are_answered(request.history());
  agui::Encoder encoder(std::move(request));
  std::string body = encoder.start();
  for (const Event::Payload& payload : std::initializer_list<Event::Payload>{
           TextDelta{"a"}, Restart(), Action{"c1", "add", nullptr}, Observation{"c1", "add", "3"}, Answer{"b"}}) {
    body += encoder.encode({payload, 1});
  }
  for (const std::string& line : lines_of(body)) {
    require(line.starts_with("data: ") && parse_json(line.substr(6)), "each event is JSON: " + line);
  }
}

asio::awaitable<void> read_and_resume(Memory memory, std::vector<std::string> entries, std::string name) {
  const LogKey key{"", LogKind::run, "r"};
  Lease lease{"fuzzer", 1min};
  co_await memory->claim(key, lease);
  const std::vector<LogWrite> writes(1, LogWrite{key, 0, std::move(entries), LogState{RunStatus::paused, name}});
  lease.time = {};
  co_await memory->commit(writes, lease);
  co_await Runs(memory).get("r");
  RunFollower follower = Runs(memory).follow("r");
  for (auto event = co_await follower.next(); event; event = co_await follower.next()) to_json(*event);

  AgentConfig config{.llm = scripted_llm(say("Done.")), .tools = {add_tool()}, .memory = memory, .name = name};
  config.tools.push_back(FunctionCallingAgent(config).as_tool("inner", ""));
  config.tools.push_back(with_approval(make_tool("pay", "", [] {})));
  const FunctionCallingAgent agent(config);
  co_await agent.resume("r");
}

// An entry a line.
void fuzz_journal(std::string_view input) {
  auto entries = lines_of(input);
  try {
    const std::string agent = replay(entries).start.agent;
    wait(read_and_resume(make_in_memory_store(), std::move(entries), agent));
  } catch (const Error& error) {
    require(error.code() != ErrorCode::internal, std::string("an error has its own code: ") + error.what());
  }
}

}  // namespace

const std::map<std::string, FuzzTarget>& fuzz_targets() {
  static const std::map<std::string, FuzzTarget> all{
      {"sse", fuzz_sse},
      {"openai_chat", std::bind_front(fuzz_decoder, Protocol::openai_chat)},
      {"openai_responses", std::bind_front(fuzz_decoder, Protocol::openai_responses)},
      {"anthropic", std::bind_front(fuzz_decoder, Protocol::anthropic)},
      {"gemini", std::bind_front(fuzz_decoder, Protocol::gemini)},
      {"react", fuzz_react},
      {"schema", fuzz_schema},
      {"json_rpc", fuzz_json_rpc},
      {"agui", fuzz_agui},
      {"journal", fuzz_journal}};
  return all;
}

}  // namespace libagent::testing
