#pragma once

#include <libagent/core/blocking.hpp>
#include <libagent/core/memory.hpp>
#include <libagent/core/secret.hpp>

#include <functional>

namespace libagent {

struct PostgresqlStoreOptions {
  /// Replaces the URL's.
  Secret password{};
  /// Signals use up to two more.
  std::size_t max_connections = 16;
  /// For each operation, with its wait for a connection and its retries.
  Duration timeout = std::chrono::seconds(30);
  /// For each attempt to connect to one address. The URL's parameter of this name replaces it.
  Duration connect_timeout = std::chrono::seconds(5);
  /// Where the steps of connecting run, since they look up names and read files.
  BlockingExecutor executor{};
  /// A connection that is silent for this long during an operation is dropped, with the idle ones. It doubles each
  /// time that happens to one operation.
  Duration response_timeout = std::chrono::seconds(4);
  /// For a password that expires. Is called on `executor` for each new connection, and replaces `password`.
  std::function<Secret()> get_password{};
};

/// Gives the store in the database of a libpq URL, `postgresql://user:password@host/database`. Needs
/// `libagent::postgresql`. Throws `Error` with `invalid_config` for a malformed URL.
///
/// It does no I/O: the first operation connects, makes the tables if they are missing and checks their format.
Memory open_postgresql_store(const std::string& url);
Memory open_postgresql_store(const std::string& url, const PostgresqlStoreOptions& options);

/// The SQL that creates or migrates the store's tables, for an administrator to run if the store's role may not.
std::string get_postgresql_schema();

}  // namespace libagent
