#include "support/sql/calls.hpp"
#include "support/sql/coordinator.hpp"
#include "support/sql/rows.hpp"
#include "support/store/writes.hpp"

namespace libagent::sql {
namespace {

Document take_document(Row& row) { return {std::move(row[0]), std::move(row[1])}; }

void add_write(Transaction& transaction, const LogWrite& write, const Lease& lease) {
  static const LogState no_state;
  const LogState& state = write.state ? *write.state : no_state;
  const auto delay = get_delay(write);
  add_call(transaction, Query::advance, write.key, lease, write.position, write.position + write.entries.size(),
           write.state.has_value(), state.status, state.agent, state.meta, state.session_id, state.has_session,
           delay ? to_microseconds(*delay) : std::int64_t{-1},
           write.inbox_length.value_or(std::numeric_limits<std::size_t>::max()), write.commit_number);
  std::size_t position = write.position;
  for (const auto& entry : write.entries) add_call(transaction, Query::append, write.key, lease, position++, entry);
  const bool may_be_gone = may_remove_log(write, lease);
  if (write.entries.empty()) add_call(transaction, Query::require_held, write.key, lease, may_be_gone);
  if (may_be_gone) add_call(transaction, Query::drop_if_empty, write.key, lease.owner);
}

class SqlStore final : public BaseMemory {
 public:
  explicit SqlStore(std::unique_ptr<Driver> driver) : driver_(std::move(driver)), coordinator_(*driver_) {}

  // The driver goes first, because its background thread uses the coordinator.
  ~SqlStore() override {
    try {
      coordinator_.close();
    } catch (...) {  // NOLINT(bugprone-empty-catch): it only sends the last signals, which may be lost
    }
    driver_.reset();
  }

  asio::awaitable<std::optional<LogInfo>> claim(const LogKey& key, const Lease& lease) override {
    Outcome outcome = co_await run_query(*driver_, Query::claim, key, lease);
    co_return decode_first_row(std::move(outcome), take_log_info);
  }

  asio::awaitable<std::vector<LogInfo>> claim_runs(const std::string& agent, const Lease& lease,
                                                   std::size_t limit) override {
    Transaction transaction;
    add_promotion(transaction, agent);
    add_call(transaction, Query::claim_runs, agent, limit, lease);
    Outcome outcome = co_await run_transaction(*driver_, std::move(transaction));
    std::ranges::sort(outcome.rows, {}, [](const Row& row) { return parse_number(row.back()); });
    co_return decode_rows(std::move(outcome), take_log_info);
  }

  asio::awaitable<bool> commit(const std::vector<LogWrite>& writes, const Lease& lease) override {
    Transaction transaction;
    // Every transaction locks its logs in the order of their keys, so none can deadlock.
    for (const LogWrite* write : sort_writes_by_key(writes)) add_write(transaction, *write, lease);
    const Outcome outcome = co_await driver_->run(std::move(transaction));
    if (outcome.violation == Violation::check) throw_write_past_end();
    co_return outcome.violation == Violation::none;
  }

  asio::awaitable<std::vector<std::string>> read(const LogKey& key, std::size_t position, std::size_t limit) override {
    Outcome outcome = co_await run_query(*driver_, Query::read, key, position, limit);
    co_return decode_rows(std::move(outcome), take_text);
  }

  asio::awaitable<std::optional<LogInfo>> find(const LogKey& key) override {
    Outcome outcome = co_await run_query(*driver_, Query::find, key);
    co_return decode_first_row(std::move(outcome), take_log_info);
  }

  asio::awaitable<std::vector<LogInfo>> list(const LogKey& after, std::size_t limit) override {
    Outcome outcome = co_await run_query(*driver_, Query::list, after, limit);
    co_return decode_rows(std::move(outcome), take_log_info);
  }

  asio::awaitable<bool> remove(const LogKey& key) override { return coordinator_.get_remover().remove_log(key); }

  asio::awaitable<std::size_t> expire(LogKind kind, Duration age, const std::optional<std::string>& tenant) override {
    return coordinator_.get_remover().expire_logs(kind, age, tenant);
  }

  asio::awaitable<void> put(const DocumentKey& key, const std::string& value) override {
    co_await run_query(*driver_, Query::put, key.scope, key.space, key.key, value);
  }

  asio::awaitable<std::optional<std::string>> get(const DocumentKey& key) override {
    Outcome outcome = co_await run_query(*driver_, Query::get, key.scope, key.space, key.key);
    co_return decode_first_row(std::move(outcome), take_text);
  }

  asio::awaitable<bool> erase(const DocumentKey& key) override {
    const Outcome outcome = co_await run_query(*driver_, Query::erase, key.scope, key.space, key.key);
    co_return !outcome.rows.empty();
  }

  asio::awaitable<std::vector<Document>> scan(const DocumentKey& after, std::size_t limit) override {
    Outcome outcome = co_await run_query(*driver_, Query::scan, after.scope, after.space, after.key, limit);
    co_return decode_rows(std::move(outcome), take_document);
  }

  BaseCoordinator* get_coordinator() override { return &coordinator_; }

 private:
  std::unique_ptr<Driver> driver_;
  SqlCoordinator coordinator_;
};

}  // namespace

Memory make_store(std::unique_ptr<Driver> driver) { return std::make_shared<SqlStore>(std::move(driver)); }

}  // namespace libagent::sql
