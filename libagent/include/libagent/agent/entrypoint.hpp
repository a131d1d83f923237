#pragma once

#include <libagent/agent/config.hpp>
#include <libagent/agent/runner.hpp>
#include <libagent/core/make_tool.hpp>

namespace libagent {

/// A named coroutine of `(input, AgentContext&)` that calls tools directly, with no model deciding. Its runs have an
/// agent's events, limits and errors.
///
/// The query is the input: text for a `std::string`, and JSON, validated first, for any other type that a tool takes.
/// The result may be whatever a tool returns. `config.llm` is needed only if the coroutine uses `context.llm()`.
class Entrypoint : public Runner {
 public:
  template <class Callable>
  Entrypoint(std::string name, std::string description, Callable callable, AgentConfig config)
      : Entrypoint(make_tool(std::move(name), std::move(description), std::move(callable), arg("input")),
                   std::move(config)) {}

  const std::string& name() const { return config().name; }
  const std::string& description() const { return config().description; }
  boost::json::object input_schema() const;

 private:
  Entrypoint(const Tool& body, AgentConfig config);

  Tool body_;
};

}  // namespace libagent
