#include "cli/command.hpp"

#include <libagent/agent/runs.hpp>
#include <libagent/core/json_mapping.hpp>
#include <libagent/core/text.hpp>
#include <libagent/store/open.hpp>

#include <filesystem>

namespace libagent::cli {
namespace {

// Opening would make a store there.
void refuse_missing_file(const std::string& url) {
  const auto path = sqlite_path(url);
  std::error_code missing;
  if (path && (std::filesystem::file_size(*path, missing) == 0 || missing)) {
    throw Error(ErrorCode::not_found, "there is no store at '" + std::string(*path) + "'");
  }
}

boost::json::object stored_run_json(const StoredRun& run, const std::vector<Event>& events) {
  boost::json::object object{{"run_id", run.run_id},
                             {"status", to_json(run.status)},
                             {"agent", run.agent},
                             {"session_id", run.session_id},
                             {"query", run.query},
                             {"output", run.result.output},
                             {"steps", run.result.steps},
                             {"usage", to_json(run.result.usage)},
                             {"pending", to_json(run.pending)},
                             {"failure", nullptr}};
  if (run.error) object["failure"] = {{"code", to_string(run.error->code())}, {"message", run.error->what()}};
  auto& listed = object["events"].emplace_array();
  for (const auto& event : events) listed.emplace_back(to_json(event));
  return object;
}

void print_stored_run(const StoredRun& run, const std::vector<Event>& events) {
  const auto field = [](const std::string& name, const std::string& value) {
    if (!value.empty()) print(name + ": " + printable(value) + '\n');
  };
  field("Run", run.run_id);
  field("Status", from_json<std::string>(to_json(run.status)));
  field("Agent", run.agent);
  field("Session", run.session_id);
  field("Steps", std::to_string(run.result.steps));
  field("Tokens", std::to_string(run.result.usage.total_tokens()));
  field("Query", run.query);
  for (const auto& event : events) print(step_line(event));
  if (run.error) field("Error", run.error->what());
}

class ShowCommand final : public Command {
 public:
  explicit ShowCommand(CLI::App& program) : Command(program, "show", "Print a stored run") {
    app().add_option("RUN-ID,--run-id", run_id_, "The run's id")->required();
    app().add_option("--store", url_, "Where it is: sqlite:PATH or postgresql://...")->required();
    app().add_option("--tenant", tenant_, "Whose it is, if a program gave it a tenant");
  }

  void prepare() override {
    refuse_missing_file(url_);
    memory_ = open_memory(url_);
  }

  boost::asio::awaitable<void> execute() override {
    const Runs runs(memory_, tenant_);
    const StoredRun run = co_await runs.get(run_id_);
    RunFollower follower = runs.follow(run_id_);
    std::vector<Event> events;
    while (auto event = co_await follower.next_stored()) events.push_back(std::move(*event));
    if (wants_json()) {
      print_json_line(stored_run_json(run, events));
    } else {
      print_stored_run(run, events);
    }
  }

 private:
  std::string run_id_;
  std::string url_;
  std::string tenant_;
  Memory memory_;
};

}  // namespace

std::unique_ptr<Command> show_command(CLI::App& program) { return std::make_unique<ShowCommand>(program); }

}  // namespace libagent::cli
