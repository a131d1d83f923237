#pragma once

#include "support/fixtures.hpp"
#include "support/process.hpp"

#include <sstream>

// The program is built with the samples.
#ifdef LIBAGENT_CLI
namespace libagent::testing {

/// The command line `libagent SUBCOMMAND`, aimed at `server`, followed by `rest`.
inline std::vector<std::string> cli_at(const ScriptedServer& server, const std::string& subcommand,
                                       const std::vector<std::string>& rest) {
  std::vector<std::string> command{LIBAGENT_CLI, subcommand,        "--model",   "openai:test-model",
                                   "--base-url", server.base_url(), "--ca-file", server.ca_file()};
  command.insert(command.end(), rest.begin(), rest.end());
  return command;
}

inline std::vector<json::value> json_lines(const std::string& text) {
  std::vector<json::value> values;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) values.push_back(json_of(line));
  return values;
}

}  // namespace libagent::testing
#endif
