#include "support/postgres_server.hpp"

#ifdef LIBAGENT_WITH_POSTGRESQL

#include "support/posix/random.hpp"

#include <filesystem>
#include <functional>
#include <libpq-fe.h>
#include <thread>

namespace libagent::testing {
namespace {

std::string find_postgres_programs() {
  std::string newest;
  std::error_code missing;
  for (const auto& version : std::filesystem::directory_iterator("/usr/lib/postgresql", missing)) {
    if (exists(version.path() / "bin/initdb")) newest = std::max(newest, (version.path() / "bin/").string());
  }
  if (newest.empty()) throw std::runtime_error("the tests need a PostgreSQL server (Debian package: postgresql)");
  return newest;
}

void wait_for_server_state(const std::string& description, const std::function<bool()>& is_reached) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!is_reached()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("timed out waiting for " + description);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace

PostgresServer::PostgresServer(const PostgresServer* primary)
    : programs_(find_postgres_programs()),
      password_(primary != nullptr ? primary->password_ : make_random_id("")),
      directory_(programs_ + "pg_ctl -D data -m immediate stop") {
  if (primary != nullptr) {
    directory_.run_command({programs_ + "pg_basebackup", "-D", "data", "-d", primary->url(), "--write-recovery-conf",
                            "--checkpoint=fast", "--no-sync"});
  } else {
    directory_.write_file("password", password_);
    directory_.run_command({programs_ + "initdb", "-D", "data", "-U", "libagent", "--pwfile=password",
                            "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"});
  }
  directory_.write_file("data/postgresql.conf",
                        "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nmax_connections = 200\nport = " +
                            get_port() + "\n",
                        std::ios::app);
  start();
  if (primary == nullptr) return;
  run_postgres_sql(primary->url(), "ALTER SYSTEM SET synchronous_standby_names = '*'");
  run_postgres_sql(primary->url(), "SELECT pg_reload_conf()");
  wait_for_server_state("a synchronous standby", [&] {
    return run_postgres_sql(primary->url(), "SELECT sync_state FROM pg_stat_replication") == "sync";
  });
}

PostgresServer& PostgresServer::shared() {
  static PostgresServer server;
  return server;
}

std::string PostgresServer::url(const std::string& database) const { return make_url(get_host(), database); }

std::string PostgresServer::make_url(const std::string& hosts, const std::string& database) const {
  return "postgresql://libagent:" + password_ + "@" + hosts + "/" + database;
}

std::string PostgresServer::fresh_database(const std::string& clauses) {
  const std::string name = "test_" + std::to_string(++databases_);
  run_postgres_sql(url(), "CREATE DATABASE " + name + " " + clauses);
  return url(name);
}

void PostgresServer::stop() { directory_.run_command({programs_ + "pg_ctl", "-D", "data", "-m", "immediate", "stop"}); }

// Recovery would first sync every file of every database, for seconds. Only a power cut needs that.
void PostgresServer::start() {
  directory_.write_file("data/postgresql.conf", "fsync = off\n", std::ios::app);
  directory_.run_command({programs_ + "pg_ctl", "-D", "data", "start"});
  directory_.write_file("data/postgresql.conf", "fsync = on\n", std::ios::app);
  directory_.run_command({programs_ + "pg_ctl", "-D", "data", "reload"});
}

void PostgresServer::restart() {
  stop();
  start();
}

void PostgresServer::promote() { directory_.run_command({programs_ + "pg_ctl", "-D", "data", "promote"}); }

PgBouncer::PgBouncer(const PostgresServer& server, int pool_size)
    : pool_size_(pool_size), directory_(R"sh(kill -KILL "$(cat pid)")sh") {
  const std::string program = "/usr/sbin/pgbouncer";
  if (!std::filesystem::exists(program)) throw std::runtime_error("the tests need Debian's package pgbouncer");
  directory_.write_file("users", R"("libagent" ")" + server.password() + "\"\n");
  write_configuration(server);
  directory_.run_command({program, "--daemon", "pgbouncer.ini"});
  const std::string url = make_url(server.url());
  wait_for_server_state("PgBouncer", [&] { return PQping(url.c_str()) == PQPING_OK; });
}

void PgBouncer::write_configuration(const PostgresServer& server) const {
  directory_.write_file("pgbouncer.ini", "[databases]\n* = host=127.0.0.1 port=" + server.get_port() + R"(
[pgbouncer]
pool_mode = transaction
listen_addr = 127.0.0.1
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
admin_users = libagent
pidfile = pid
logfile = log
server_login_retry = 0.2
default_pool_size = )" + std::to_string(pool_size_) +
                                             "\nlisten_port = " + port_.number() + "\n");
}

std::string PgBouncer::make_url(const std::string& server_url) const {
  const std::size_t host_index = server_url.find('@') + 1;
  return server_url.substr(0, host_index) + "127.0.0.1:" + port_.number() +
         server_url.substr(server_url.find('/', host_index));
}

void PgBouncer::switch_server(const PostgresServer& server) const {
  write_configuration(server);
  run_postgres_sql(make_url(server.url("pgbouncer")), "RELOAD");
}

std::string run_postgres_sql(const std::string& url, const std::string& sql) {
  const std::unique_ptr<PGconn, decltype(&PQfinish)> connection(PQconnectdb(url.c_str()), PQfinish);
  const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQexec(connection.get(), sql.c_str()), PQclear);
  const auto status = PQresultStatus(result.get());
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
    throw std::runtime_error(PQerrorMessage(connection.get()));
  }
  std::string text;
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    if (row > 0) text += '\n';
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      text.append(column > 0 ? "|" : "").append(PQgetvalue(result.get(), row, column));
    }
  }
  return text;
}

}  // namespace libagent::testing

#endif
