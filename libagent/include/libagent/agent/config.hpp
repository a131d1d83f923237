#pragma once

#include <libagent/agent/run_gate.hpp>
#include <libagent/core/event.hpp>
#include <libagent/core/hooks.hpp>
#include <libagent/core/llm.hpp>
#include <libagent/core/memory.hpp>
#include <libagent/core/tool_source.hpp>
#include <libagent/core/tracer.hpp>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace libagent {

/// The bounds of one run, besides `max_steps`. Those on time, calls, depth, requests, tokens and cost hold over all the
/// agents inside it together.
struct RunLimits {
  std::optional<Duration> timeout{};  ///< For the whole run. None by default; each request has its own deadlines.
  std::size_t max_parallel_tools = 32;
  std::size_t max_tool_calls = 10'000;  ///< Nested ones included.
  int max_call_depth = 16;              ///< Of calls inside calls, by tools or by inner agents.
  int max_corrections = 3;              ///< Unusable replies in a row after which the model is asked again.
  std::size_t max_tool_output_bytes = std::size_t{1} << 20;
  std::size_t max_tool_error_bytes = 4096;
  /// How long a run keeps its journal and its session from others if it stops renewing them, as when its process dies.
  Duration lease = std::chrono::seconds(15);
  Duration lock_wait = std::chrono::minutes(2);  ///< For a session or a run that another attempt is using.
  std::optional<int> max_requests{};             ///< Model calls, without their retries.
  std::optional<std::int64_t> max_total_tokens{};
  std::optional<double> max_cost{};    ///< In the currency of `AgentConfig::prices`, which must list every model used.
  std::size_t max_queued_events = 64;  ///< Unread in a stream, before the run waits for its reader.
  std::size_t max_argument_depth = 128;  ///< Levels of JSON in a call's arguments. At most `max_json_depth`.
  std::size_t max_tool_media_bytes = std::size_t{32} << 20;  ///< Of one result. What does not fit becomes a marker.
  /// How long a call may await a decision before it counts as denied. The shortest among a run and its ancestors holds.
  std::optional<Duration> approval_timeout{};
  /// How long the cancellation of `run`, `resume` or `async_run` waits for the approved calls to end.
  Duration approved_call_grace_period = std::chrono::seconds(10);
};

/// What a million tokens cost.
struct Price {
  double input = 0;
  double output = 0;
  std::optional<double> cache_read{};  ///< These two are `input` if not set.
  std::optional<double> cache_write{};
};

/// How much of a conversation the model sees. Past a bound, old media becomes markers, large results become excerpts,
/// and then the oldest turns drop out. The run's query and its calls always stay. What is stored is never cut.
struct ContextPolicy {
  std::size_t max_messages = 1000;
  std::optional<std::size_t> max_tokens{};       ///< Estimated, without the system prompt and the tools.
  bool summarize = false;                        ///< What drops out goes into a running summary, which a session keeps.
  LLM summarizer{};                              ///< The agent's own model if not set.
  std::size_t max_bytes = std::size_t{8} << 20;  ///< Of text and media. The newest media stays, whatever its size.
};

/// Writes what the model is told about a failed call. The text is still bounded and cleared of registered secrets.
using ToolErrorFormatter = std::function<std::string(const Action& action, const std::exception_ptr& error)>;

struct AgentConfig {
  LLM llm{};
  std::vector<Tool> tools{};
  std::string system_prompt{};  ///< Replaces the default one. ReAct's format rules are added to either.
  int max_steps = 10;           ///< Model turns.
  /// Whether a failed call is reported to the model. If not, it fails the run.
  bool handle_tool_errors = true;
  bool verbose = false;  ///< Writes each step to stdout.
  bool return_intermediate_steps = false;
  Memory memory{};     ///< Needed for a `session_id` or a `run_id`.
  std::string name{};  ///< In a team and a trace, and by which a directory finds the agent of a stored run.
  ContextPolicy context{};
  ModelSettings settings{};  ///< What is set here overrides the model's own settings.
  RunLimits limits{};
  ToolErrorFormatter format_tool_error{};
  Hooks hooks{};  ///< Around every model call and tool call of a run, those of its tools and inner agents included.
  /// Asked for more tools as each run starts, such as an `MCPClient`.
  std::vector<std::shared_ptr<ToolSource>> tool_sources{};
  std::string description{};              ///< What it is good for, for a model that gives it tasks.
  std::map<std::string, Price> prices{};  ///< By `provider:model`. They also serve the agents inside its runs.
  RunGate gate{};
  std::shared_ptr<Tracer> tracer{};  ///< Also traces the agents inside its runs.
};

}  // namespace libagent
