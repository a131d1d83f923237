#include "agent/loop/loop.hpp"
#include "agent/state/call_report.hpp"
#include "agent/state/results.hpp"
#include "agent/teams/agent_tool.hpp"
#include "support/json/json_view.hpp"
#include "support/text/bounded_output.hpp"

#include <libagent/agent/teams.hpp>

#include <algorithm>

namespace libagent {
namespace {

constexpr const char* delegate_name = "delegate";
constexpr const char* report_key = "handoff_report";  // In the `vendor` of a block of the delegate tool's result.
constexpr const char* supervisor_prompt =
    "You supervise a team. Give its workers tasks with the delegate tool, and answer the user yourself once you have "
    "what you need.";

// One tool for all workers, so that a supervisor that makes one call a turn can still name several.
class DelegateTool final : public BaseTool, public AgentContainer {
 public:
  explicit DelegateTool(ToolRegistry workers) : workers_(std::move(workers)) {}

  std::string name() const override { return delegate_name; }
  bool resumes() const override { return true; }
  bool may_contain_tool(const std::string& name) const override { return detail::may_contain_tool(workers_, name); }

  std::string description() const override {
    std::string text = "Give tasks to workers, who work at the same time and see only their own task. The workers:";
    for (const Tool& worker : workers_) {
      text += "\n- " + worker.name() + (worker.description().empty() ? "" : ": " + worker.description());
    }
    return text;
  }

  json::object args_schema() const override {
    return parse_json(R"({"type": "object", "required": ["tasks"], "properties": {"tasks": {
        "type": "array", "minItems": 1, "maxItems": 256, "items": {"type": "object", "required": ["worker", "task"],
        "properties": {"worker": {"type": "string", "description": "A worker's name"},
                       "task": {"type": "string", "description": "The task, with all that is needed for it"}}}}}})")
        .value()
        .get_object();
  }

  // Returns one block for each task.
  asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& context) override {
    ChildRunHost& host = get_team_host(context);
    const json::array& tasks = arguments.at("tasks").as_array();
    Content reports(tasks.size());
    PendingCalls pending_calls;
    const IndexedWork work = [&](std::size_t index) {
      return hand_off(host, tasks[index], index + 1, reports[index], pending_calls);
    };
    co_await for_each_index(tasks.size(), host.get_run().get_config().limits.max_parallel_tools, work);
    if (!pending_calls.empty()) throw CallSuspended(std::move(pending_calls));
    co_return std::move(reports);
  }

 private:
  asio::awaitable<void> hand_off(ChildRunHost& host, const json::value& task, std::size_t number, ContentBlock& report,
                                 PendingCalls& pending_calls) const {
    const std::string name(task.at("worker").as_string());
    const RunTools& tools = host.get_run().tools;
    const Tool* worker = tools.is_removed(name) ? nullptr : workers_.find(name);
    if (worker == nullptr)
      co_return static_cast<void>(report = make_report(name, describe_unknown_worker(name, tools)));
    json::object arguments;
    arguments["task"] = task.at("task");
    const CallOutcome outcome = co_await host.execute_nested_call(number, name, worker, std::move(arguments));
    if (outcome.suspension) co_return outcome.suspension->append_to(pending_calls);
    Text block = make_report(name, result_text(outcome.result.content));
    if (outcome.result.is_error) block.vendor[call_report_key] = true;
    report = std::move(block);
  }

  // The byline is for the model. The transcript uses the block's data: its worker, and the offset of the report.
  static Text make_report(const std::string& worker, const std::string& report) {
    return {format_byline(worker) + report,
            {{report_key, json::object{{"worker", worker}, {"offset", format_byline(worker).size()}}}}};
  }

  std::string describe_unknown_worker(const std::string& name, const RunTools& tools) const {
    std::string text = "Error: there is no worker named '" + name + "'. The workers are:";
    for (const Tool& worker : workers_) {
      if (!tools.is_removed(worker.name())) text += " " + worker.name();
    }
    return text;
  }

  ToolRegistry workers_;
};

bool has_delegate_call(const Message& message) {
  return std::ranges::count(parts_of<ToolCall>(message.parts()), delegate_name, &ToolCall::name) > 0;
}

// A supervisor turn counts against `max_rounds` only if it calls `delegate`; `max_steps` limits the others.
void check_round_limit(const Run& run, int max_rounds) {
  if (std::ranges::count_if(run.get_state().get_own_messages(), has_delegate_call) < max_rounds) return;
  throw Error(ErrorCode::max_rounds_exceeded, "no answer within max_rounds = " + std::to_string(max_rounds));
}

// A block has no data if an earlier release stored it or a hook replaced it. It then belongs to `task_worker`.
Contribution read_report(const Text& block, std::string_view task_worker, const std::string& supervisor) {
  std::string worker(task_worker);
  std::size_t offset = block.text.starts_with(format_byline(worker)) ? format_byline(worker).size() : 0;
  if (const auto* data = block.vendor.if_contains(report_key)) {
    worker = JsonView(*data)["worker"].text();
    offset = static_cast<std::size_t>(JsonView(*data)["offset"].count());
  }
  return {worker, block.text.substr(std::min(offset, block.text.size())), supervisor};
}

void add_handoffs(const ToolCall& call, const ToolResult& result, const std::string& supervisor,
                  std::vector<Contribution>& transcript) {
  const json::value arguments = make_action(call).arguments;
  const auto tasks = JsonView(arguments)["tasks"].items();
  for (const JsonView task : tasks) {
    transcript.push_back({supervisor, std::string(task["task"].text()), std::string(task["worker"].text())});
  }
  const auto reports = parts_of<Text>(result.content);
  for (std::size_t i = 0; !result.is_error && i < std::min(tasks.size(), reports.size()); ++i) {
    if (is_truncation_marker(*reports[i])) break;
    transcript.push_back(read_report(*reports[i], JsonView(tasks[i])["worker"].text(), supervisor));
  }
}

void add_chain_transcript(std::span<const Message> messages, RunResult& result, const std::string& supervisor) {
  for_each_answered_call(messages, [&](const Message& /*turn*/, const ToolCall& call, const ToolResult& answer) {
    if (call.name == delegate_name) add_handoffs(call, answer, supervisor, result.transcript);
  });
  if (result.output.empty()) return;
  result.transcript.push_back({supervisor, result.output});
  result.ending = TeamEnding::answered;
}

std::shared_ptr<const RunnerDefinition> make_chain_definition(const Agent& supervisor,
                                                              const std::vector<Runner>& workers, int max_rounds) {
  if (std::ranges::any_of(workers,
                          [](const Runner& worker) { return !get_definition(worker)->strategy.is_resumable; })) {
    throw Error(ErrorCode::invalid_config,
                "an entrypoint cannot be resumed, so it cannot be a worker; give the supervisor its as_tool()");
  }
  AgentConfig config = supervisor.config();
  inherit_tracer(config, workers);
  config.tools.emplace_back(
      std::make_shared<DelegateTool>(make_member_tools<AgentTool>(workers, "worker", max_rounds)));
  config.max_steps += std::min(max_rounds, std::numeric_limits<int>::max() - config.max_steps);
  if (config.system_prompt.empty()) config.system_prompt = supervisor_prompt;
  const std::string author = config.name.empty() ? "supervisor" : config.name;
  ExecutionStrategy strategy{
      .execute = execute_loop,
      .adapt_model = get_definition(supervisor)->strategy.adapt_model,
      .before_step = [max_rounds](const Run& run) { check_round_limit(run, max_rounds); },
      .add_transcript = [author](auto messages, RunResult& result) { add_chain_transcript(messages, result, author); }};
  return std::make_shared<const RunnerDefinition>(std::move(config), std::move(strategy));
}

}  // namespace

HandoffChain::HandoffChain(const Agent& supervisor, const std::vector<Runner>& workers, int max_rounds)
    : Runner(make_chain_definition(supervisor, workers, max_rounds)) {}

}  // namespace libagent
