#include "cli/command.hpp"
#include "cli/model_options.hpp"
#include "cli/output.hpp"
#include "cli/prompt_option.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>

#include <boost/describe/enum_to_string.hpp>

#include <iostream>

namespace libagent::cli {
namespace {

namespace json = boost::json;

json::object call_json(const ToolCall& call) {
  const auto arguments = parse_json(trim(call.arguments).empty() ? "null" : std::string_view(call.arguments));
  json::object object;
  object["id"] = call.id.empty() ? json::value() : json::value(call.id);
  object["name"] = call.name;
  object["arguments"] = arguments && arguments->is_null() ? json::object() : arguments.value_or(nullptr);
  if (!arguments) object["arguments_raw"] = call.arguments;
  return object;
}

json::value usage_json(const std::optional<Usage>& usage) {
  if (!usage) return nullptr;
  return json::object{{"input", usage->input_tokens},
                      {"output", usage->output_tokens},
                      {"cache_read", usage->cache_read_tokens},
                      {"cache_write", usage->cache_write_tokens},
                      {"reasoning", usage->reasoning_tokens}};
}

const char* finish_name(const Reply& reply) { return boost::describe::enum_to_string(reply.finish, ""); }

json::object reply_json(const Reply& reply) {
  json::array calls;
  for (const ToolCall* call : reply.tool_calls()) calls.emplace_back(call_json(*call));
  return {{"text", reply.text()},           {"reasoning", reply.reasoning()}, {"refusal", reply.refusal},
          {"tool_calls", std::move(calls)}, {"finish", finish_name(reply)},   {"usage", usage_json(reply.usage)}};
}

class LiveReply final : public ReplyObserver {
 public:
  explicit LiveReply(Transcript& transcript) : transcript_(transcript) {}

  void on_text(std::string_view delta) override {
    shown_ = true;
    transcript_.show({TextDelta{std::string(delta)}});
  }

  void on_restart() override {
    if (std::exchange(shown_, false)) transcript_.show({Restart()});
  }

  void finish(const Reply& reply) {
    transcript_.end_text();
    if (!reply.refusal.empty()) print("Refusal: " + printable(reply.refusal) + '\n');
    for (const ToolCall* call : reply.tool_calls()) {
      print(printable("Tool call: " + call->name + "(" + call->arguments + ")\n"));
    }
    if (reply.finish == FinishReason::length || reply.finish == FinishReason::content_filter) {
      std::cerr << "libagent: the reply was cut short (" << finish_name(reply) << ")\n";
    }
  }

 private:
  Transcript& transcript_;
  bool shown_ = false;
};

class CompleteCommand final : public Command {
 public:
  explicit CompleteCommand(CLI::App& program)
      : Command(program, "complete", "Make one model call"), model_(app(), 0), prompt_(app()) {
    app().get_option("--model")->required();
  }

  void prepare() override {
    llm_ = model_.llm();
    if (!model_.system_prompt().empty()) request_.messages.push_back(Message::system(model_.system_prompt()));
    request_.messages.push_back(Message::user(prompt_.read()));
  }

  boost::asio::awaitable<void> execute() override {
    if (wants_json()) {
      const Reply reply = co_await llm_.complete(request_);
      print_json_line(reply_json(reply));
    } else {
      LiveReply live(transcript());
      const Reply reply = co_await llm_.complete(request_, live);
      live.finish(reply);
    }
  }

 private:
  ModelOptions model_;
  PromptOption prompt_;
  LLM llm_;
  Request request_;
};

}  // namespace

std::unique_ptr<Command> complete_command(CLI::App& program) { return std::make_unique<CompleteCommand>(program); }

}  // namespace libagent::cli
