#pragma once

#include "store/postgresql/address.hpp"
#include "store_support.hpp"

#include <libagent/core/coordinator.hpp>
#include <libagent/store/postgresql.hpp>

namespace libagent::testing {

/// A test on a new database of the shared server.
class PostgresqlDatabaseTest : public ::testing::Test {
 protected:
  static Error get_read_error(const Memory& store) { return failure_of<Error>(store->get(document_key("k"))); }

  /// Returns "true", "false" or the error's text for each operation.
  static std::vector<std::string> run_concurrently(std::vector<asio::awaitable<bool>> operations) {
    asio::io_context context;
    std::vector<std::string> outcomes(operations.size());
    for (std::size_t i = 0; i < operations.size(); ++i) {
      asio::co_spawn(context, std::move(operations[i]), [&outcomes, i](std::exception_ptr error, bool result) {
        outcomes[i] = result ? "true" : "false";
        if (error) outcomes[i] = thrown_by([&] { std::rethrow_exception(error); }).what();
      });
    }
    context.run();
    return outcomes;
  }

  /// Runs `statements` in a transaction that lasts as long as the returned connection.
  postgresql::Handle begin_transaction(const std::string& statements) const {
    postgresql::Handle connection(PQconnectdb(url.c_str()), PQfinish);
    PQclear(PQexec(connection.get(), ("BEGIN; " + statements).c_str()));
    EXPECT_EQ(PQtransactionStatus(connection.get()), PQTRANS_INTRANS) << PQerrorMessage(connection.get());
    return connection;
  }

  void terminate_store_connections() const {
    run_postgres_sql(url,
                     "SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity "
                     "WHERE application_name = 'libagent' AND datname = current_database()");
  }

  PostgresServer& server = PostgresServer::shared();
  std::string url = server.fresh_database();
  std::string database = url.substr(url.rfind('/') + 1);
};

}  // namespace libagent::testing
