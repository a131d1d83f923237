#include "core/llm/output_tool.hpp"

#include <algorithm>
#include <functional>
#include <mutex>

namespace libagent::detail {
namespace {

std::string make_unique_tool_name(const ToolSpecs& tools) {
  std::string name = "final_answer";
  while (std::ranges::find(tools.all(), name, &ToolSpec::name) != tools.all().end()) name += '_';
  return name;
}

ToolSpecs append_output_tool(const ToolSpecs& tools, const ToolSpec& output) {
  std::vector<ToolSpec> specs(tools.all().begin(), tools.all().end());
  specs.push_back({make_unique_tool_name(tools), "Give the final answer. " + output.description, output.schema});
  return ToolSpecs(std::move(specs));
}

// Reuses the latest list made from these tools, so that their schemas are not encoded again at each step.
ToolSpecs get_offered_tools(const ToolSpecs& tools, const std::shared_ptr<const ToolSpec>& output) {
  struct CachedTools {
    std::mutex mutex;
    std::shared_ptr<const ToolSpec> output;
    ToolSpecs offered;
  };
  if (tools.empty()) return append_output_tool(tools, *output);
  static const std::size_t memo_key = std::hash<std::string_view>()("output tool");
  CachedTools& cached = *tools.memo().get(memo_key, [] { return std::make_unique<CachedTools>(); });
  const std::scoped_lock lock(cached.mutex);
  if (cached.output != output) {
    cached.offered = append_output_tool(tools, *output);
    cached.output = output;
  }
  return cached.offered;
}

std::string offer_output_tool(Request& request) {
  // "No tools" is about the caller's tools; the answer still needs this one.
  if (request.settings.tool_choice.mode == ToolChoice::Mode::none) {
    request.settings.tool_choice = {};
    request.tools = ToolSpecs();
  }
  request.tools = get_offered_tools(request.tools, std::exchange(request.output, nullptr));
  std::string name = request.tools.all().back().name;
  // An instruction rather than a forced call, which providers reject while a model is reasoning.
  request.messages.push_back(Message::system("Give your final answer only by calling the tool " + name + "."));
  return name;
}

// An answer beside other calls was written without their results, so it is dropped and the calls go on.
void drop_answers(Reply& reply, const std::string& tool) {
  boost::json::object first_vendor = reply.tool_calls().front()->vendor;
  std::erase_if(reply.parts, [&](const Part& part) {
    const auto* call = std::get_if<ToolCall>(&part);
    return call != nullptr && call->name == tool;
  });
  // What ties the calls to the reasoning before them, such as Gemini's signature, must stay on the first.
  const auto first =
      std::ranges::find_if(reply.parts, [](const Part& part) { return std::holds_alternative<ToolCall>(part); });
  std::get<ToolCall>(*first).vendor = std::move(first_vendor);
}

void extract_answer(Reply& reply, const std::string& tool, ReplyObserver& observer) {
  const auto calls = reply.tool_calls();
  if (calls.empty()) return;
  if (std::ranges::any_of(calls, [&](const ToolCall* call) { return call->name != tool; })) {
    drop_answers(reply, tool);
    return;
  }
  Text answer{calls.front()->arguments};
  if (!reply.text().empty()) observer.on_restart();
  observer.on_text(answer.text);
  // Reasoning is removed too: providers reject it in a request without the call that followed it.
  reply.parts.clear();
  reply.parts.emplace_back(std::move(answer));
  if (reply.finish == FinishReason::tool_calls) reply.finish = FinishReason::stop;
}

}  // namespace

boost::asio::awaitable<Reply> complete_with_output_tool(BaseLLM& model, Request request, ReplyObserver& observer) {
  const std::string tool = offer_output_tool(request);
  Reply reply = co_await model.complete(request, observer);
  extract_answer(reply, tool, observer);
  co_return reply;
}

}  // namespace libagent::detail
