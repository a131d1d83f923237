#include "agent/run/run.hpp"

#include "agent/control/run_monitor.hpp"

namespace libagent::detail {

Run::Run(std::shared_ptr<const RunnerDefinition> runner, RunSettings run_settings,
         const asio::any_io_executor& executor, EventChannel* channel, std::unique_ptr<const ParentLink> parent_link)
    : definition(std::move(runner)),
      link(std::move(parent_link)),
      parent(link ? &link->parent : nullptr),
      root(link ? parent->root : *this),
      settings(std::move(run_settings).take()),
      cancellation(executor, link ? &parent->cancellation : nullptr, phase),
      recorder(link ? &parent->recorder : nullptr, link ? link->source.get() : nullptr,
               link ? link->open_call_index : std::nullopt),
      events(*this, channel),
      tracing(*this),
      tools(link ? &parent->tools : nullptr) {
  scope.run_id = link ? parent->scope.run_id : settings.run_id;
  if (scope.run_id.empty()) scope.run_id = make_random_id("run_");
  scope.tenant = settings.tenant;
  scope.memory = make_non_owning(link && !get_config().memory ? parent->scope.memory : definition->memory);
  if (link && get_config().memory) fence_documents(*this);
  scope.dependencies = std::move(settings.dependencies);
  scope.hooks = link ? extend_hook_chain(parent->scope.hooks, get_config().hooks) : definition->hooks;
  // The client may disconnect before the run has recorded its decisions.
  if (std::ranges::any_of(settings.decisions, &Decision::approved))
    cancellation.get_task()->protect(get_config().limits.approved_call_grace_period);
}

Journal& create_journal(Run& run) {
  const auto on_lease_lost = [weak = run.weak_from_this()](const Error& error) {
    if (const auto locked = weak.lock()) locked->cancellation.stop(error);
  };
  const RunLimits& limits = run.get_config().limits;
  const LogKey key{run.scope.tenant, LogKind::run, run.scope.run_id};
  run.recorder.create_journal({run.definition->memory, key, limits.lock_wait, limits.lease,
                               run.worker_claim ? run.worker_claim->lease_owner : "", on_lease_lost});
  return *run.recorder.get_journal();
}

void fence_documents(Run& run) {
  Journal* journal = run.root.recorder.get_journal();
  // A store of the host's own keeps its type, to which a tool may cast it.
  if (journal == nullptr || run.definition->memory->get_coordinator() == nullptr) return;
  const LogKind kind = journal->is_writing() ? LogKind::run : LogKind::session;
  run.scope.memory = make_fenced_store(run.definition->memory, journal->get_writer().make_fence(kind));
}

asio::awaitable<void> commit_records(Run& run) {
  Journal& journal = *run.root.recorder.get_journal();
  try {
    co_await journal.commit();
  } catch (const Error& error) {
    journal.set_commit_failed();
    run.root.cancellation.stop(error);
    throw;
  }
  if (run.root.monitor) run.root.monitor->on_committed();
}

}  // namespace libagent::detail
