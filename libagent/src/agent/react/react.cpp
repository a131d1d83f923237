#include "agent/react/react.hpp"

#include "agent/react/reader.hpp"
#include "agent/view/view.hpp"
#include "support/llm/tool_prompt.hpp"

#include <libagent/core/json.hpp>

#include <functional>

namespace libagent::detail {
namespace {

const std::size_t react_memo_key = std::hash<std::string_view>()("react");

constexpr std::string_view answer_format = R"(Thought: your reasoning
Final Answer: your answer to the user)";

std::string make_format_rules(const ToolSpecs& tools, const ToolChoice& choice) {
  if (tools.empty() || choice.mode == ToolChoice::Mode::none)
    return "Reply in exactly this format:\n\n" + std::string(answer_format);
  std::string rules = "You have these tools:\n";
  for (const auto& tool : tools.all()) {
    rules += "\n" + tool.name + ": " + tool.description + "\nInput schema: " + json_text(tool.schema.json()) + "\n";
  }
  rules += R"(
To use a tool, reply in exactly this format and then stop. The result comes back as an Observation; never write one yourself.

Thought: your reasoning
Action: the name of one tool
Action Input: its arguments, as one JSON object

When you know the answer, reply in exactly this format:

)";
  rules.append(answer_format);
  if (choice.mode != ToolChoice::Mode::required) return rules;
  return rules + "\n\nStart by using " + (choice.tool.empty() ? "a tool" : choice.tool) + ".";
}

void embed_tools(Request& request) {
  const ToolSpecs tools = std::exchange(request.tools, {});
  const ToolChoice choice = std::exchange(request.settings.tool_choice, {});
  const auto make_message = [&] {
    Message message = Message::system(make_format_rules(tools, choice));
    // The specs are copied, because `tools` owns the message, which must not own `tools`.
    const ToolSpecs copy(std::vector<ToolSpec>(tools.all().begin(), tools.all().end()));
    get_tool_prompt(message, ToolPrompt{copy, choice, embed_tools});
    return message;
  };
  const bool is_memoised = !tools.empty() && choice.mode == ToolChoice::Mode::automatic;
  request.messages.push_back(is_memoised ? tools.memo().get(react_memo_key, make_message) : make_message());
}

Message to_react_text(const Message& message) {
  std::string text;
  std::vector<Media> media;
  for (const auto* result : parts_of<ToolResult>(message.parts())) {
    text += (text.empty() ? "Observation: " : "\nObservation: ") + result_text(result->content);
    for (const auto* block : parts_of<Media>(result->content)) media.push_back(*block);
  }
  if (message.role() == Role::tool) return Message::user(std::move(text), std::move(media));

  text = message.text();
  const auto calls = parts_of<ToolCall>(message.parts());
  if (is_inserted_acknowledgement(message)) return Message::assistant("Thought: " + text);
  if (calls.empty()) return Message::assistant(is_unparsed(message) ? text : "Final Answer: " + text);
  if (!text.empty()) text = "Thought: " + text;
  for (const auto* call : calls) {
    text += (text.empty() ? "Action: " : "\nAction: ") + call->name + "\nAction Input: " + call->arguments;
  }
  return Message::assistant(std::move(text));
}

Request make_text_request(const Request& request) {
  Request text_request{.tools = request.tools, .settings = request.settings, .tenant = request.tenant};
  for (const auto& message : request.messages) {
    const bool is_unchanged = message.role() == Role::system || message.role() == Role::user;
    text_request.messages.push_back(
        is_unchanged ? message : message.memo().get(react_memo_key, [&] { return to_react_text(message); }));
  }
  embed_tools(text_request);
  if (request.output) {
    text_request.messages.push_back(Message::system("The Final Answer must be only a JSON object of this schema: " +
                                                    json_text(request.output->schema.json())));
  }
  return text_request;
}

class ReActLLM final : public LLMWrapper {
 public:
  using LLMWrapper::LLMWrapper;

  asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override {
    const Request text_request = make_text_request(request);
    ReActReader reader(observer);
    Reply reply = co_await inner().complete(text_request, reader);
    reader.rewrite(reply);
    // No provider enforces a required call here, and small models ignore the request for one.
    const bool must_call = request.settings.tool_choice.mode == ToolChoice::Mode::required &&
                           reply.withheld_tools.size() < request.tools.all().size();
    if (must_call && reply.correction.empty() && reply.tool_calls().empty()) {
      reply.correction = "Use a tool before you answer: reply with Thought, Action and Action Input.";
    }
    co_return reply;
  }
};

}  // namespace

LLM with_react(const LLM& llm) { return std::make_shared<ReActLLM>(llm); }

}  // namespace libagent::detail
