#pragma once

#include <libagent/core/dependencies.hpp>
#include <libagent/core/error.hpp>
#include <libagent/core/event.hpp>
#include <libagent/core/reply.hpp>
#include <libagent/core/request.hpp>

namespace libagent {

/// A run, a model call or a tool call while it lasts. It ends when it is destroyed; one that has heard of no outcome by
/// then was cancelled. Its calls come from the run's strand. What it or its `Tracer` throws is ignored.
class Span {
 public:
  Span() = default;
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  virtual ~Span() = default;

  /// The outcome of a model call.
  virtual void on_reply(const Reply& reply) = 0;
  /// The outcome of a run or a tool call.
  virtual void on_output(std::string_view text) = 0;
  /// The codes `paused` and `parked` are no failures.
  virtual void on_error(const Error& error) = 0;
  /// What a run has used, with the agents inside it.
  virtual void on_usage(const Usage& usage) = 0;
};

struct TracedRun {
  std::string_view agent;
  std::string_view description;
  std::string model;  ///< Empty if it has none.
  std::string_view run_id;
  std::string_view session_id;
  const Message* query;  ///< Null if a stored run could not be opened.
  const Dependencies& dependencies;
  Clock::time_point start;
};

/// Makes the spans of an agent's runs; `libagent::otel` has one. Called from any thread. Each `parent` is a span of
/// this tracer, or null for a run that the host started.
class Tracer {
 public:
  Tracer() = default;
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  virtual ~Tracer() = default;

  /// Called inside the host's own call of `run` or `stream`, perhaps twice, to note which trace that is in.
  virtual void note_caller(Dependencies& dependencies) = 0;
  virtual std::unique_ptr<Span> start_run(const TracedRun& run, const Span* parent) = 0;
  virtual std::unique_ptr<Span> start_model_call(const std::string& model, const Request& request,
                                                 const Span* parent) = 0;
  virtual std::unique_ptr<Span> start_tool_call(const Action& action, std::string_view description,
                                                const Span* parent) = 0;
};

}  // namespace libagent
