#include "store/postgresql/batcher.hpp"

#include "store/postgresql/commit_batch.hpp"
#include "support/async/async_event.hpp"
#include "support/sql/rows.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

#include <set>

namespace libagent::postgresql {
namespace {

// The server executes one batch while the other waits for its sync.
constexpr std::size_t max_batches_in_flight = 2;
constexpr std::size_t max_commits_per_batch = 256;

using LogKeyView = std::array<std::string_view, 3>;

// Returns false if `keys` already had one of the commit's logs.
bool insert_log_keys(const sql::Transaction& commit, std::set<LogKeyView>& keys) {
  bool are_all_new = true;
  for (const sql::Call& call : commit) {
    if (call.query != sql::Query::advance) continue;
    LogKeyView key;
    for (std::size_t i = 0; i < key.size(); ++i) key[i] = std::get<std::string>(call.values[i]);
    if (!keys.insert(key).second) are_all_new = false;
  }
  return are_all_new;
}

}  // namespace

struct CommitBatcher::Request {
  std::shared_ptr<const sql::Transaction> commit;
  std::atomic<bool> is_applied = false;
  AsyncEvent finished;
};

asio::awaitable<bool> CommitBatcher::try_commit(std::shared_ptr<const sql::Transaction> commit,
                                                Clock::time_point deadline) {
  const auto request = std::make_shared<Request>();
  request->commit = std::move(commit);
  enqueue_request(request);
  co_await request->finished.wait(deadline);
  co_return request->is_applied.load();
}

void CommitBatcher::enqueue_request(const std::shared_ptr<Request>& request) {
  {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(request);
    if (sender_count_ == max_batches_in_flight) return;
    ++sender_count_;
  }
  asio::co_spawn(thread_.get_executor(), send_until_idle(), asio::detached);
}

// If it returns none, the calling sender must end.
CommitBatcher::Requests CommitBatcher::take_requests() {
  Requests requests;
  const std::scoped_lock lock(mutex_);
  for (; !queue_.empty() && requests.size() < max_commits_per_batch; queue_.pop_front()) {
    if (auto request = queue_.front().lock()) requests.push_back(std::move(request));
  }
  if (requests.empty()) --sender_count_;
  return requests;
}

asio::awaitable<void> CommitBatcher::send_until_idle() {
  for (Requests requests = take_requests(); !requests.empty(); requests = take_requests()) {
    try {
      co_await send_batch(requests);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): each caller repeats its own commit.
    }
    for (const auto& request : requests) request->finished.notify();
  }
}

asio::awaitable<void> CommitBatcher::send_batch(const Requests& requests) {
  CommitBatch batch;
  std::set<LogKeyView> keys;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (insert_log_keys(*requests[i]->commit, keys)) batch.add_commit(*requests[i]->commit, i);
  }
  const std::array<Statement, 1> statements{batch.make_statement()};
  const sql::Outcome outcome = co_await pool_.run_transaction(statements, options_);
  if (outcome.violation != sql::Violation::none) co_return;
  for (const sql::Row& row : outcome.rows) {
    requests.at(static_cast<std::size_t>(sql::parse_number(row.at(0))))->is_applied = true;
  }
}

}  // namespace libagent::postgresql
