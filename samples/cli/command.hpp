#pragma once

#include "cli/output.hpp"

#include <libagent/core/async.hpp>
#include <libagent/core/error.hpp>

#include <CLI/CLI.hpp>
#include <boost/json/object.hpp>

#include <memory>
#include <string>

namespace libagent::cli {

/// One subcommand. Its constructor declares its options, and `main` executes the one that was named.
class Command {
 public:
  Command(CLI::App& program, const std::string& name, const std::string& description);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  bool chosen() const { return app_.parsed(); }
  /// Also right when the rest of the command line could not be parsed.
  bool wants_json() const { return json_.count() > 0; }

  /// For what blocks, such as reading standard input: Ctrl-C still ends the process at once. Fails by throwing.
  virtual void prepare() {}
  /// Ctrl-C cancels it. Fails by throwing.
  virtual boost::asio::awaitable<void> execute() = 0;
  /// Hears of Ctrl-C first. True if it has dealt with it, and goes on.
  virtual bool interrupt() { return false; }

  /// As a line of JSON, or else on standard error.
  void report(const Error& error);

 protected:
  CLI::App& app() { return app_; }
  Transcript& transcript() { return transcript_; }
  /// `{"error": {"status", "message"}}`.
  virtual boost::json::object failure_json(const Error& error) const;
  /// That, shaped like an event, so that a reader can switch on every line's type.
  boost::json::object failure_event(const Error& error) const;
  /// As a line of JSON, or else to a person.
  void show(const Event& event) { wants_json() ? print_json_line(to_json(event)) : transcript_.show(event); }

 private:
  CLI::App& app_;
  const CLI::Option& json_;
  Transcript transcript_;
};

std::unique_ptr<Command> chat_command(CLI::App& program);
std::unique_ptr<Command> complete_command(CLI::App& program);
std::unique_ptr<Command> run_command(CLI::App& program);
std::unique_ptr<Command> make_schema_command(CLI::App& program);
std::unique_ptr<Command> show_command(CLI::App& program);

}  // namespace libagent::cli
