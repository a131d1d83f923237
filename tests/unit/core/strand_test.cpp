#include "support/async/strand.hpp"

#include "support/fixtures.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

namespace libagent::testing {
namespace {

TEST(Strand, EveryKindIsRecognisedAndUnwrapped) {
  asio::io_context io;
  asio::thread_pool pool(1);
  const auto check_strands = [](const auto& executor) {
    const asio::any_io_executor plain = executor;
    const asio::any_io_executor strand = asio::make_strand(executor);
    EXPECT_TRUE(ensure_strand(plain) != plain);
    EXPECT_TRUE(get_io_executor(ensure_strand(plain)) == plain);
    for (const auto& variant :
         std::vector<asio::any_io_executor>{strand, asio::make_strand(plain), asio::make_strand(strand),
                                            asio::prefer(strand, asio::execution::outstanding_work_t::tracked),
                                            asio::require(strand, asio::execution::blocking_t::never),
                                            asio::prefer(strand, asio::execution::relationship_t::continuation)}) {
      EXPECT_TRUE(ensure_strand(variant) == variant) << variant.target_type().name();
      EXPECT_TRUE(get_io_executor(variant).target_type() == plain.target_type()) << variant.target_type().name();
    }
  };
  check_strands(io.get_executor());
  check_strands(pool.get_executor());
}

TEST(Strand, AWorkerOnAThreadPoolStrandExecutesRunsInParallel) {
  std::atomic<int> entered_count = 0;
  std::atomic<int> overlap_count = 0;
  std::atomic<int> finished_count = 0;
  // Blocks its thread until the other run has entered too.
  const auto script = [&](const Request&) {
    ++entered_count;
    if (comes_true([&] { return entered_count == 2; })) ++overlap_count;
    return say("ok");
  };
  const FunctionCallingAgent agent({.llm = scripted_llm(script), .memory = make_in_memory_store(), .name = "agent"});
  const Runs runs(agent.memory());
  for (int i = 0; i < 2; ++i) wait(runs.submit("agent", "Hi"));
  const Worker worker(AgentDirectory().add(agent), {.on_outcome = [&](const auto&, const auto&) { ++finished_count; }});

  asio::thread_pool pool(3);
  asio::cancellation_signal stop;  // Its handler holds the strand, so it is destroyed before the pool.
  const asio::any_io_executor strand = asio::make_strand(pool);
  asio::co_spawn(strand, worker.run(), asio::bind_cancellation_slot(stop.slot(), asio::detached));
  EXPECT_TRUE(comes_true([&] { return finished_count == 2; }));
  asio::post(strand, [&] { stop.emit(asio::cancellation_type::terminal); });
  pool.join();
  EXPECT_EQ(overlap_count, 2);
}

}  // namespace
}  // namespace libagent::testing
