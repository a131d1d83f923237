#include "agent/loop/call_context.hpp"
#include "support/json/json_number.hpp"
#include "support/json/json_parser.hpp"

#include <libagent/agent/entrypoint.hpp>

namespace libagent {
namespace {

// Records each call as a model's call, so that results and errors list an entrypoint's steps too. There is no next step
// to wait for, so added tools and messages take effect immediately.
class EntrypointContext final : public CallContext {
 public:
  EntrypointContext(Run& run, StepPlan& plan, const ToolCallRequest& call, CallOutcome& outcome)
      : CallContext(run, plan, call, outcome), step_plan_(plan), additions_(outcome) {}

  void add_tool(Tool tool) override {
    CallContext::add_tool(std::move(tool));
    offer_added_tools();
  }

 private:
  // Null unless the run is a turn of a session.
  OpenStep* find_open_step() const {
    Journal* journal = get_run().recorder.get_journal();
    return journal != nullptr && journal->get_session().is_attached() ? &journal->get_session().get_open_step()
                                                                      : nullptr;
  }

  bool on_nested_call_started(const Action& action) override {
    OpenStep* step = find_open_step();
    if (step != nullptr) step->add_nested_call({action.call_id, action.tool, json_text(action.arguments)});
    return step != nullptr;
  }

  bool on_nested_call_ended(const Action& action, const CallOutcome& outcome) override {
    Recorder& recorder = get_run().recorder;
    recorder.record(record::MessageAppended{
        Message(Role::assistant, {ToolCall{action.call_id, action.tool, json_text(action.arguments)}})});
    recorder.record(record::CallEnded{0, outcome.result, std::exchange(additions_.added_messages, {}),
                                      get_original_error(outcome.error)});
    offer_added_tools();
    OpenStep* step = find_open_step();
    if (step != nullptr) step->remove_nested_call(action.call_id);
    return step != nullptr;
  }

  void offer_added_tools() {
    get_run().tools.add(std::exchange(additions_.added_tools, {}));
    step_plan_.tools = get_run().tools.get_current();
  }

  StepPlan& step_plan_;
  CallOutcome& additions_;
};

asio::awaitable<PendingCalls> execute_entrypoint(Run& run, Tool body) {
  json::object arguments;
  const std::string input = run.get_state().messages.back().text();
  // Validation parses JSON out of a string where the schema expects another type, but `json::value` has no type.
  const bool any_json = !body.args_schema().at("properties").at("input").as_object().contains("type");
  arguments["input"] = (any_json ? parse_json_verbatim(input) : std::nullopt).value_or(json::string(input));
  resolve_verbatim_numbers(arguments["input"]);
  StepPlan plan = make_step_plan(run);
  const ToolCallRequest call{};
  CallOutcome outcome;
  EntrypointContext context(run, plan, call, outcome);
  try {
    const InvokeOptions without_hooks;  // The body is the run itself, and no call of a tool.
    const ToolOutput output = co_await invoke_tool(body, std::move(arguments), context, without_hooks);
    run.recorder.record(record::MessageAppended{Message::assistant(output.text())});
    run.recorder.record(record::Answered{run.get_state().messages.back().text()});
  } catch (...) {
    stop_for_tool_error(run, body.name(), std::current_exception());
    throw;
  }
  co_return PendingCalls();
}

std::shared_ptr<const RunnerDefinition> make_entrypoint_definition(const Tool& body, AgentConfig config) {
  config.name = body.name();
  config.description = body.description();
  ExecutionStrategy strategy{.execute = [body](Run& run) { return execute_entrypoint(run, body); },
                             .is_resumable = false};
  return std::make_shared<const RunnerDefinition>(std::move(config), std::move(strategy));
}

}  // namespace

Entrypoint::Entrypoint(const Tool& body, AgentConfig config)
    : Runner(make_entrypoint_definition(body, std::move(config))), body_(body) {}

json::object Entrypoint::input_schema() const {
  json::object schema = body_.args_schema().at("properties").at("input").as_object();
  if (const auto* definitions = body_.args_schema().if_contains("$defs")) schema["$defs"] = *definitions;
  return schema;
}

}  // namespace libagent
