#pragma once

#include <libagent/core/dependencies.hpp>
#include <libagent/core/event.hpp>
#include <libagent/core/tool.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace libagent {

/// The braced options of one run, copied before the call returns. They own nothing, because GCC 12 corrupts an owning
/// aggregate inside `co_await`; for the rest, or to keep options, use `RunSettings`.
struct RunOptions {
  std::string_view session_id{};
  std::string_view run_id{};  ///< Makes the run durable. Starting the same id again continues it, or gives its result.
  std::optional<int> max_steps{};
  std::optional<Duration> timeout{};
  std::string_view tenant{};
};

class RunSettings;

/// What a stored run remembers of who started it.
struct RunOrigin {
  std::string tenant;
  std::string run_id;
  std::string session_id;
  boost::json::value metadata;
};

/// Gives a stored run what cannot be stored: its dependencies, extra tools and listener.
using RunFactory = std::function<void(const RunOrigin& origin, RunSettings& settings)>;

/// The result of a call that `awaits_result`.
struct SubmittedResult {
  std::string call_id;
  ToolOutput output;
  bool is_error = false;  ///< The call fails as if its tool had thrown a `ToolError` with the output's text.
};

/// All the options of one run: `RunSettings().timeout(30s).provide(user)`.
class RunSettings {
 public:
  struct Values {
    std::string session_id{};
    std::string run_id{};
    std::optional<int> max_steps{};
    std::optional<Duration> timeout{};
    std::string tenant{};
    std::vector<Message> history{};
    std::vector<Media> attachments{};
    Dependencies dependencies{};
    std::vector<Tool> extra_tools{};
    std::vector<std::string> removed_tools{};
    std::optional<std::vector<std::string>> only_tools{};
    std::function<void(const Event&)> on_event{};
    std::shared_ptr<const ToolSpec> output{};
    boost::json::value metadata{};
    std::vector<Decision> decisions{};
    bool resuming = false;
    RunFactory factory{};
    std::vector<SubmittedResult> tool_results{};
  };

  RunSettings();
  explicit RunSettings(RunOptions options);
  explicit RunSettings(Values values);
  // Not inline, which would cost each source that starts a run a good part of its compile time.
  RunSettings(const RunSettings& other);
  RunSettings(RunSettings&& other) noexcept;
  RunSettings& operator=(const RunSettings& other);
  RunSettings& operator=(RunSettings&& other) noexcept;
  ~RunSettings();

  RunSettings& session_id(std::string id);
  RunSettings& run_id(std::string id);
  RunSettings& max_steps(int steps);
  RunSettings& timeout(Duration timeout);
  RunSettings& tenant(std::string tenant);

  /// Continues a conversation, such as an earlier result's `messages`.
  RunSettings& history(std::vector<Message> messages);
  /// Sends an image or a PDF with the query.
  RunSettings& attach(Media media);
  /// Asks for an answer that is JSON of this schema. `run<T>` sets it from a struct.
  RunSettings& output(std::shared_ptr<const ToolSpec> spec);

  /// Stored with a durable run, for its `RunFactory`: the user's id, say. Never a key.
  RunSettings& metadata(boost::json::value metadata);

  /// Continues the stored run `id`, whose query stands: the one given with these settings is ignored.
  RunSettings& resume(std::string id);
  /// Decides on a call that a paused run showed. Repeating a decision does nothing; changing one is a `conflict`.
  RunSettings& decide(Decision decision);
  RunSettings& approve(std::string call_id) { return decide(Decision::approve(std::move(call_id))); }
  RunSettings& deny(std::string call_id, std::string reason = "") {
    return decide(Decision::deny(std::move(call_id), std::move(reason)));
  }
  RunSettings& edit(std::string call_id, boost::json::object arguments) {
    return decide(Decision::edit(std::move(call_id), std::move(arguments)));
  }

  /// These two complete a call that awaits its result. Repeating a result does nothing; changing one is a `conflict`.
  RunSettings& set_tool_result(std::string call_id, ToolOutput output);
  RunSettings& set_tool_error(std::string call_id, std::string message);

  RunSettings& add_tool(Tool tool);
  /// Removes the tool from the agent, and from every agent inside the run.
  RunSettings& remove_tool(std::string name);
  /// Keeps only these of the agent's own tools.
  RunSettings& only_tools(std::vector<std::string> names);

  /// Gives the run's tools a value, or the object of a `shared_ptr`: see `AgentContext::dependency`.
  template <class T>
  RunSettings& provide(T value) {
    values_.dependencies.provide(std::move(value));
    return *this;
  }

  /// Calls `listener` for each event, on the run's strand, before the run goes on. If it throws, the run fails, unless
  /// the event was its last.
  RunSettings& on_event(std::function<void(const Event&)> listener);

  Dependencies& dependencies() { return values_.dependencies; }
  Values take() && { return std::move(values_); }

 private:
  Values values_;
};

}  // namespace libagent
