#include "cli/store_options.hpp"

#include <libagent/store/open.hpp>

namespace libagent::cli {

namespace {

// An unset shell variable must not make a run forget, or repeat its effects.
void add_id_option(CLI::App& command, const std::string& flag, std::string& id, const std::string& description) {
  const auto not_empty = [](const std::string& given) { return std::string(given.empty() ? "the id is empty" : ""); };
  command.add_option(flag, id, description)->needs("--store")->check(not_empty);
}

}  // namespace

StoreOptions::StoreOptions(CLI::App& command) {
  command.add_option("--store", url_, "Where to keep sessions and runs: sqlite:PATH or postgresql://...");
  add_id_option(command, "--session", session_id_, "The conversation to continue or start");
}

void StoreOptions::add_run_id(CLI::App& command) {
  add_id_option(command, "--run-id", run_id_, "Makes the run durable: repeating the command resumes it");
}

Memory StoreOptions::open() const { return url_ ? open_memory(*url_) : nullptr; }

}  // namespace libagent::cli
