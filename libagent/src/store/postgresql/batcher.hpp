#pragma once

#include "store/postgresql/pool.hpp"

#include <deque>

namespace libagent::postgresql {

/// Sends the commits of concurrent callers as `CommitBatch`es, from the background thread. It is only a fast path: it
/// reports no failure, and its caller runs any commit that it did not apply. Safe on any thread.
class CommitBatcher {
 public:
  CommitBatcher(ConnectionPool& pool, sql::BackgroundThread& thread, TransactionOptions options)
      : pool_(pool), thread_(thread), options_(options) {}

  /// Returns true if the commit was applied before `deadline`. Otherwise it may have been, and is safe to repeat.
  boost::asio::awaitable<bool> try_commit(std::shared_ptr<const sql::Transaction> commit, Clock::time_point deadline);

 private:
  struct Request;
  using Requests = std::vector<std::shared_ptr<Request>>;

  void enqueue_request(const std::shared_ptr<Request>& request);
  Requests take_requests();
  boost::asio::awaitable<void> send_until_idle();
  boost::asio::awaitable<void> send_batch(const Requests& requests);

  ConnectionPool& pool_;
  sql::BackgroundThread& thread_;
  TransactionOptions options_;
  std::mutex mutex_;
  std::deque<std::weak_ptr<Request>> queue_;  // A request whose caller has left expires, and is not sent.
  std::size_t sender_count_ = 0;
};

}  // namespace libagent::postgresql
