#include "postgresql_support.hpp"
#include "store/postgresql/commit_batch.hpp"

namespace libagent::testing {
namespace {

class PostgresqlBatch : public PostgresqlDatabaseTest {
 protected:
  static constexpr int ordinary_count = 40;

  asio::awaitable<bool> commit_writes(std::vector<LogWrite> writes, std::string owner = "owner") const {
    const Lease lease = hour_lease(std::move(owner));
    co_return co_await store->commit(writes, lease);
  }

  LogWrite claim_log(const std::string& id, std::vector<std::string> entries) const {
    wait(store->claim(session_key(id), hour_lease("owner")));
    return {session_key(id), 0, std::move(entries)};
  }

  // These start first, so that the commits that follow them are batched.
  std::vector<asio::awaitable<bool>> make_ordinary_commits() const {
    std::vector<asio::awaitable<bool>> commits;
    commits.reserve(ordinary_count);
    for (int i = 0; i < ordinary_count; ++i) {
      const std::string id = std::to_string(i);
      commits.push_back(commit_writes({claim_log(id, {id, "", R"({"é",\NULL})"})}));
    }
    return commits;
  }

  // Checks the ordinary commits, and returns the outcomes of the others.
  std::vector<std::string> run_commits(std::vector<asio::awaitable<bool>> commits) const {
    std::vector<std::string> outcomes = run_concurrently(std::move(commits));
    for (std::size_t i = 0; i < ordinary_count; ++i) {
      EXPECT_EQ(outcomes[i], "true");
      EXPECT_THAT(read_entries(std::to_string(i)), ElementsAre(std::to_string(i), "", R"({"é",\NULL})"));
    }
    return {outcomes.begin() + ordinary_count, outcomes.end()};
  }

  std::vector<std::string> read_entries(const std::string& id) const {
    return wait(store->read(session_key(id), 0, 99));
  }

  Memory store = open_postgresql_store(url, {.max_connections = 2});
};

TEST_F(PostgresqlBatch, ConcurrentCommitsShareTransactionsAndKeepTheirOwnOutcomes) {
  auto commits = make_ordinary_commits();
  LogWrite with_state = claim_log("state", {"a"});
  with_state.state = LogState{RunStatus::none, "agent", "meta"};
  LogWrite past_end = claim_log("past_end", {"a"});
  past_end.position = 1;
  const LogWrite repeated = claim_log("repeated", {"a", "b"});
  const LogWrite renewal = claim_log("renewal", {});
  commits.push_back(commit_writes({with_state, claim_log("pair", {"b", "c"})}));
  commits.push_back(commit_writes({claim_log("foreign", {"a"})}, "another owner"));
  commits.push_back(commit_writes({claim_log("half", {"a"}), {session_key("missing"), 0, {"a"}}}));
  commits.push_back(commit_writes({past_end}));
  commits.push_back(commit_writes({repeated}));
  commits.push_back(commit_writes({repeated}));
  commits.push_back(commit_writes({renewal}));
  commits.push_back(commit_writes({claim_log("large", {std::string(1 << 20, 'x')})}));
  EXPECT_THAT(run_commits(std::move(commits)),
              ElementsAre("true", "false", "false", HasSubstr("past the end"), "true", "true", "true", "true"));
  EXPECT_EQ(wait(store->find(session_key("state"))).value_or(LogInfo()).state, with_state.state);
  EXPECT_THAT(read_entries("pair"), ElementsAre("b", "c"));
  EXPECT_THAT(read_entries("repeated"), ElementsAre("a", "b"));
  for (const char* id : {"foreign", "half", "past_end"}) EXPECT_THAT(read_entries(id), IsEmpty()) << id;
  EXPECT_LT(std::stoi(run_postgres_sql(url, "SELECT count(DISTINCT xmin::text) FROM libagent_entries")),
            ordinary_count);
}

TEST_F(PostgresqlBatch, ARunWithUnreadInputDoesNotFinish) {
  const LogKey run{"tenant", LogKind::run, "run"};
  wait(store->claim(run, hour_lease("owner")));
  EXPECT_TRUE(wait(commit_writes({{run, 0, {"a"}, LogState{RunStatus::running}}})));
  EXPECT_TRUE(wait(store->get_coordinator()->append_to_inbox(run, "id", "message")));
  auto commits = make_ordinary_commits();
  commits.push_back(commit_writes({{run, 1, {"b"}, LogState{RunStatus::finished}, 0}}));
  EXPECT_THAT(run_commits(std::move(commits)), ElementsAre("false"));
}

TEST_F(PostgresqlBatch, AnInvalidTextFailsOnlyItsOwnCommit) {
  auto commits = make_ordinary_commits();
  commits.push_back(commit_writes({claim_log("invalid", {"\xff"})}));
  EXPECT_THAT(run_commits(std::move(commits)), ElementsAre(HasSubstr("invalid byte sequence")));
}

TEST_F(PostgresqlBatch, ALockedLogDelaysOnlyItsOwnCommit) {
  auto commits = make_ordinary_commits();
  commits.insert(commits.begin() + ordinary_count / 2,
                 commit_writes({claim_log("free", {"a"}), claim_log("locked", {"a"})}));
  auto lock_holder = begin_transaction("SELECT FROM libagent_logs WHERE id = 'locked' FOR UPDATE");
  std::jthread writer([&] { EXPECT_THAT(run_concurrently(std::move(commits)), ::testing::Each("true")); });
  const std::string query = "SELECT count(*) FROM libagent_logs WHERE length > 0";
  EXPECT_TRUE(comes_true([&] { return run_postgres_sql(url, query) == std::to_string(ordinary_count); }));
  lock_holder.reset();
  writer.join();
  EXPECT_THAT(read_entries("locked"), ElementsAre("a"));
}

// On empty tables, where a scan looks cheapest and the plan is kept.
TEST_F(PostgresqlBatch, FindsEachLogByItsKeyAndThenByItsRowId) {
  wait(store->get(document_key("k")));
  run_postgres_sql(url, "ANALYZE");
  std::string types;
  std::string arguments;
  for (const char type : std::string_view("ttttnnnnttttnnnnnnt")) {
    types.append(types.empty() ? "" : ", ").append(type == 't' ? "text[]" : "bigint[]");
    arguments.append(arguments.empty() ? "NULL" : ", NULL");
  }
  const std::string plan = run_postgres_sql(
      url, "SELECT " + std::string(postgresql::planner_settings) + "; PREPARE batch(" + types + ") AS " +
               postgresql::CommitBatch::get_statement_text() + "; EXPLAIN EXECUTE batch(" + arguments + ")");
  EXPECT_THAT(plan, AllOf(::testing::ContainsRegex("Index Cond: [^\n]*tenant = [^\n]*kind = [^\n]*id = "),
                          HasSubstr("TID Cond: (ctid = writes"), Not(::testing::ContainsRegex("Seq Scan|Join"))));
}

}  // namespace
}  // namespace libagent::testing
