#pragma once

#include "agent/control/session_ticket.hpp"
#include "agent/durable/recorder.hpp"
#include "agent/run/admission.hpp"
#include "agent/run/cancellation.hpp"
#include "agent/run/definition.hpp"
#include "agent/run/event_emitter.hpp"
#include "agent/run/tracing.hpp"
#include "agent/state/call_ids.hpp"
#include "support/tool/invocation.hpp"

#include <libagent/agent/directory.hpp>

namespace libagent::detail {

/// Links a child run to the call that started it. The parent run outlives the child.
struct ParentLink {
  Run& parent;
  std::shared_ptr<const EventSource> source;
  int call_depth;
  /// The parent's open call that holds the child's state. Without one, the child is not stored and cannot pause.
  std::optional<std::size_t> open_call_index;
  asio::cancellation_state call_cancellation{};
};

class RunMonitor;

/// A worker's claim on a stored run.
struct WorkerClaim {
  std::string lease_owner;
  std::size_t claim_count = 1;  ///< See `ClaimedRun`.
  std::shared_ptr<const WorkerOptions> options;
  /// Is called on the run's strand, with the run's error, if a tool ignores cancellation.
  std::function<void(std::exception_ptr)> release_slot;
};

/// One attempt at a run: the owner of its components. Only its strand accesses it.
struct Run : std::enable_shared_from_this<Run> {
  Run(std::shared_ptr<const RunnerDefinition> runner, RunSettings run_settings, const asio::any_io_executor& executor,
      EventChannel* channel = nullptr, std::unique_ptr<const ParentLink> parent_link = nullptr);

  const AgentConfig& get_config() const { return definition->config; }
  const RunState& get_state() const { return recorder.get_state(); }
  const std::string& get_agent_name() const { return link ? link->source->agent : get_config().name; }

  const std::shared_ptr<const RunnerDefinition> definition;
  const std::unique_ptr<const ParentLink> link;  ///< Null for a root run, as is `parent`.
  Run* const parent;
  Run& root;
  RunSettings::Values settings;
  std::unique_ptr<const WorkerClaim> worker_claim;  ///< Null unless a worker executes the run.
  RunPhase phase = RunPhase::opening;
  RunScope scope;
  RunCancellation cancellation;
  Recorder recorder;
  EventEmitter events;
  RunTracing tracing;
  RunTools tools;
  CallIds call_ids;                               ///< Only the root run's is used.
  std::vector<std::string> suspended_call_ids;    ///< Of the root run: those that this attempt has suspended.
  std::vector<Memory> child_stores;               ///< The stores of child runs that may hold documents of this run.
  std::shared_ptr<RunMonitor> monitor;            ///< Null unless this is the root run, with a stored journal.
  std::unique_ptr<SessionTicket> session_ticket;  ///< Until the run has the session that it names.
  std::unique_ptr<AdmissionPermit> permit;        ///< Null without a gate. Last, since the gate uses the other members.
};

/// Gives a root run its journal, which is not loaded yet.
Journal& create_journal(Run& run);
/// Makes the documents that the run's tools write depend on the root run's lease, if it has one.
void fence_documents(Run& run);
/// Commits what a durable run or a session turn has recorded. Await it before acting on any of those records.
asio::awaitable<void> commit_records(Run& run);

}  // namespace libagent::detail
