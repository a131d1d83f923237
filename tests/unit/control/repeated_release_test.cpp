#include "control_support.hpp"
#include "support/forwarding_store.hpp"

namespace libagent::testing {
namespace {

// Repeats each release after another owner has claimed its logs, as a driver does whose first reply was lost.
class ReleaseRepeatingStore final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;

  awaitable<bool> commit(const std::vector<LogWrite>& writes, const Lease& lease) override {
    if (lease.time > Duration::zero()) co_return co_await ForwardingStore::commit(writes, lease);
    const Lease other_lease{"other", 1h};
    const Lease other_release{"other"};
    if (applies_release) co_await ForwardingStore::commit(writes, lease);
    for (const LogWrite& write : writes) {
      const std::vector<LogWrite> empty_writes(1, LogWrite{write.key});
      co_await ForwardingStore::commit(empty_writes, lease);
      co_await ForwardingStore::claim(write.key, other_lease);
      co_await ForwardingStore::commit(empty_writes, other_release);
    }
    co_return co_await ForwardingStore::commit(writes, lease);
  }
  BaseCoordinator* get_coordinator() override { return get_inner_store().get_coordinator(); }

  bool applies_release = true;
};

class RepeatedRelease : public ControlTest {
 protected:
  RepeatedRelease() {
    memory = store;
    runs = Runs(store);
  }

  std::shared_ptr<ReleaseRepeatingStore> store = std::make_shared<ReleaseRepeatingStore>(memory);
};
INSTANTIATE_TEST_SUITE_P(Stores, RepeatedRelease, get_store_names(), get_parameter_name);

TEST_P(RepeatedRelease, SucceedsIfItsFirstCommitWasApplied) {
  const Agent agent =
      make_agent(scripted_llm(call("ask"), say("done"), say("next")), {make_external_tool("ask", "", {})});
  submit("q", "s");
  const std::string id = failure_of<RunPaused>(agent.resume("q")).calls().at(0).call_id;
  wait(runs.submit_tool_result("q", id, "result"));
  wait(runs.submit_tool_result("q", id, "result"));
  EXPECT_EQ(wait(agent.resume("q")).output, "done");
  EXPECT_EQ(wait(agent.run("again", {.session_id = "s"})).output, "next");
  EXPECT_THAT(get_texts(wait(sessions.read("s")), Role::assistant), ElementsAre("", "done", "next"));

  submit("abandoned");
  wait(runs.abandon("abandoned"));
  wait(runs.retry("abandoned"));
  EXPECT_EQ(wait(runs.get("abandoned")).status, RunStatus::queued);
}

TEST_P(RepeatedRelease, FailsIfItsFirstCommitWasNotApplied) {
  submit("abandoned");
  wait(runs.abandon("abandoned"));
  store->applies_release = false;
  EXPECT_EQ(failure_of<Error>(runs.retry("abandoned")).code(), ErrorCode::conflict);
  EXPECT_EQ(failure_of<Error>(runs.submit("agent", "q")).code(), ErrorCode::conflict);
  const Agent agent = make_agent(scripted_llm(say("first"), say("second")));
  EXPECT_EQ(failure_of(agent.run("q", {.run_id = "direct"})).code(), ErrorCode::conflict);
  EXPECT_EQ(failure_of(agent.run("q", {.session_id = "s"})).code(), ErrorCode::conflict);
}

}  // namespace
}  // namespace libagent::testing
