#include "cli/command.hpp"

#include <libagent/core/text.hpp>

#include <iostream>

namespace libagent::cli {

Command::Command(CLI::App& program, const std::string& name, const std::string& description)
    : app_(*program.add_subcommand(name, description)),
      json_(*app_.add_flag("--json")->description("Print JSON, for a failure too")->disable_flag_override()) {}

void Command::report(const Error& error) {
  if (wants_json()) {
    print_json_line(failure_json(error));
    return;
  }
  transcript_.end_text();
  const std::string& id = error.details().request_id;
  std::cerr << "libagent: " << printable(error.what() + (id.empty() ? "" : " (request " + id + ")")) << '\n';
}

boost::json::object Command::failure_event(const Error& error) const {
  boost::json::object line{{"type", "error"}, {"content", error.what()}, {"code", to_string(error.code())}};
  line["error"] = Command::failure_json(error).at("error");
  return line;
}

boost::json::object Command::failure_json(const Error& error) const {
  const ErrorDetails& details = error.details();
  boost::json::object failure;
  failure["status"] = details.status != 0 ? boost::json::value(details.status) : boost::json::value();
  failure["message"] = details.provider_message.empty() ? std::string(error.what()) : details.provider_message;
  boost::json::object object;
  object["error"] = std::move(failure);
  return object;
}

}  // namespace libagent::cli
