#pragma once

#ifdef LIBAGENT_WITH_POSTGRESQL

#include "support/reserved_port.hpp"
#include "support/server_directory.hpp"

#include <atomic>

namespace libagent::testing {

/// The system's PostgreSQL, in a `ServerDirectory` and on a free loopback port, with commits synced. Every call blocks,
/// and throws if it fails.
class PostgresServer {
 public:
  /// With a `primary`, this is its streaming standby, and the primary's commits wait for it from now on.
  explicit PostgresServer(const PostgresServer* primary = nullptr);

  /// The program's one server, started on first use. A test that stops it starts it again.
  static PostgresServer& shared();

  std::string url(const std::string& database = "postgres") const;
  /// A URL with other hosts, such as `127.0.0.1:1,127.0.0.1:2`.
  std::string make_url(const std::string& hosts, const std::string& database) const;
  std::string get_port() const { return port_.number(); }
  std::string get_host() const { return "127.0.0.1:" + port_.number(); }
  const std::string& password() const { return password_; }
  /// The URL of a new empty database. `clauses` follow `CREATE DATABASE name`.
  std::string fresh_database(const std::string& clauses = "");

  /// As a crash would: without a checkpoint or a goodbye.
  void stop();
  /// Returns once it accepts connections, on the same port.
  void start();
  void restart();
  /// Makes a standby the primary.
  void promote();

 private:
  std::string programs_;
  std::string password_;
  ReservedPort port_;
  ServerDirectory directory_;
  std::atomic<int> databases_ = 0;
};

/// The system's PgBouncer in transaction mode, on a free loopback port, in front of every database of a server.
class PgBouncer {
 public:
  /// `pool_size` is the number of server connections for each database.
  PgBouncer(const PostgresServer& server, int pool_size);

  /// Returns `server_url` with this pooler as its host.
  std::string make_url(const std::string& server_url) const;
  /// Sends later transactions to `server`, as an operator would after a failover.
  void switch_server(const PostgresServer& server) const;

 private:
  void write_configuration(const PostgresServer& server) const;

  int pool_size_;
  ReservedPort port_;
  ServerDirectory directory_;
};

/// Runs statements on a connection of their own. Gives the last one's rows, a line each, with `|` between columns.
std::string run_postgres_sql(const std::string& url, const std::string& sql);

}  // namespace libagent::testing

#endif
