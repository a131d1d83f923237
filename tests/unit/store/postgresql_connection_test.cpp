#include "postgresql_support.hpp"
#include "support/process.hpp"
#include "testing/server/loopback_listener.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

namespace libagent::testing {
namespace {

// Forwards connections to a server. A silenced connection stays open and forwards nothing, as if its host had died.
class SilencingProxy {
 public:
  explicit SilencingProxy(const PostgresServer& server)
      : listener_([this, port = std::stoi(server.get_port())](Socket accepted) {
          const auto client = std::make_shared<Socket>(std::move(accepted));
          const auto upstream = std::make_shared<Socket>(client->get_executor());
          upstream->connect({asio::ip::address_v4::loopback(), static_cast<unsigned short>(port)});
          const int index = connection_count_++;
          asio::co_spawn(client->get_executor(), forward_bytes(client, upstream, index), asio::detached);
          asio::co_spawn(client->get_executor(), forward_bytes(upstream, client, index), asio::detached);
        }) {}

  std::string get_host() const { return "127.0.0.1:" + std::to_string(listener_.port()); }
  int get_connection_count() const { return connection_count_; }
  void silence_open_connections() { silenced_count_ = connection_count_.load(); }
  void silence_all_connections() { silenced_count_ = std::numeric_limits<int>::max(); }

 private:
  using Socket = asio::ip::tcp::socket;

  asio::awaitable<void> forward_bytes(std::shared_ptr<Socket> source, std::shared_ptr<Socket> target, int index) {
    source->set_option(asio::ip::tcp::no_delay(true));
    for (std::array<char, 16384> bytes{};;) {
      const std::size_t size = co_await source->async_read_some(asio::buffer(bytes), asio::use_awaitable);
      if (index >= silenced_count_) co_await asio::async_write(*target, asio::buffer(bytes, size), asio::use_awaitable);
    }
  }

  std::atomic<int> connection_count_ = 0;
  std::atomic<int> silenced_count_ = 0;
  LoopbackListener listener_;
};

using PostgresqlConnection = PostgresqlDatabaseTest;

TEST_F(PostgresqlConnection, SkipsASilentHostAndThenStartsWithTheLastGoodOne) {
  SilencingProxy silent(server);
  silent.silence_all_connections();
  const std::string hosts = silent.get_host() + ",localhost:" + server.get_port();
  const Memory store =
      open_postgresql_store(server.make_url(hosts, database) + "?connect_timeout=2", {.connect_timeout = 1h});
  wait(store->put(document_key("k"), "v"));
  terminate_store_connections();
  EXPECT_EQ(wait(store->get(document_key("k"))), "v");
  EXPECT_EQ(silent.get_connection_count(), 1);
}

TEST_F(PostgresqlConnection, TakesHostsFromTheEnvironmentAndReportsEachFailure) {
  SilencingProxy silent(server);
  silent.silence_all_connections();
  const ReservedPort closed;
  const std::string silent_port = silent.get_host().substr(silent.get_host().find(':') + 1);
  const ScopedVariable hosts("PGHOST", "127.0.0.1,127.0.0.1");
  const ScopedVariable ports("PGPORT", (silent_port + "," + closed.number()).c_str());
  const Memory store = open_postgresql_store(server.make_url("", database), {.connect_timeout = 500ms});
  EXPECT_THAT(get_read_error(store).what(),
              AllOf(HasSubstr("within 500 ms from '127.0.0.1', port " + silent_port), HasSubstr("refused")));
}

TEST(PostgresqlAddress, SetsKeepalivesAndRequiresAWritableServerUnlessTheUserChose) {
  const auto read_host_list = [](const std::string& query) {
    return postgresql::Address("postgresql://127.0.0.1:1,127.0.0.1/d" + query, Secret()).read_host_list();
  };
  const auto defaults = read_host_list("");
  EXPECT_TRUE(defaults.requires_writable);
  ASSERT_THAT(defaults.hosts, SizeIs(2));
  EXPECT_THAT(defaults.hosts[1],
              AllOf(Contains(::testing::Pair("port", "5432")), Contains(::testing::Pair("tcp_user_timeout", "11000")),
                    Contains(::testing::Pair("keepalives_idle", "5"))));
  const auto chosen = read_host_list("?keepalives_idle=99&target_session_attrs=any&connect_timeout=0");
  EXPECT_FALSE(chosen.requires_writable);
  EXPECT_FALSE(chosen.hosts.at(0).contains("keepalives_idle"));
  EXPECT_EQ(chosen.connect_timeout, Duration::max());
  EXPECT_THAT(thrown_by<std::runtime_error>([&] { read_host_list("?connect_timeout=soon"); }).what(),
              HasSubstr("connect_timeout must be"));
  const ScopedVariable attributes("PGTARGETSESSIONATTRS", "any");
  EXPECT_FALSE(read_host_list("").requires_writable);
}

TEST_F(PostgresqlConnection, DropsAWholeSilentPoolAfterOneResponseTimeout) {
  SilencingProxy proxy(server);
  // A timeout for each of the 16 connections would exceed `timeout`.
  const Memory store = open_postgresql_store(server.make_url(proxy.get_host(), database), {.response_timeout = 1s});
  std::vector<asio::awaitable<bool>> writers;
  writers.reserve(16);
  for (int i = 0; i < 16; ++i) writers.push_back(append_entries(store, std::to_string(i), 1));
  EXPECT_THAT(run_concurrently(std::move(writers)), ::testing::Each("true"));
  const int pool_size = proxy.get_connection_count();
  ASSERT_GE(pool_size, 16);
  proxy.silence_open_connections();
  wait(store->put(document_key("k"), "v"));
  EXPECT_EQ(wait(store->get(document_key("k"))), "v");
  EXPECT_EQ(proxy.get_connection_count(), pool_size + 1);
}

TEST_F(PostgresqlConnection, DoublesTheResponseTimeoutUntilASlowStatementFits) {
  const Memory store = open_postgresql_store(url, {.response_timeout = 100ms});
  wait(store->put(document_key("k"), "old"));
  run_postgres_sql(url, R"(
    CREATE FUNCTION delay() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.3); RETURN NULL; END';
    CREATE TRIGGER delay BEFORE INSERT ON libagent_documents EXECUTE FUNCTION delay())");
  wait(store->put(document_key("k"), "new"));
  EXPECT_EQ(wait(store->get(document_key("k"))), "new");
}

TEST_F(PostgresqlConnection, RetriesALockTimeout) {
  const Memory store = open_memory(url + "?options=-clock_timeout%3D10");
  wait(store->put(document_key("k"), "old"));
  auto lock_holder = begin_transaction("LOCK libagent_documents");
  std::jthread writer([&] { EXPECT_NO_THROW(wait(store->put(document_key("k"), "new"))); });
  const std::string rollbacks = "SELECT xact_rollback > 1 FROM pg_stat_database WHERE datname = current_database()";
  EXPECT_TRUE(comes_true([&] { return run_postgres_sql(url, rollbacks) == "t"; }));
  lock_holder.reset();
  writer.join();
  EXPECT_EQ(wait(store->get(document_key("k"))), "new");
}

TEST_F(PostgresqlConnection, GetsAPasswordForEachNewConnectionAndQuotesNone) {
  const std::string role = database + "_rotating";
  std::string password = "first";
  const auto set_role_password = [&] { run_postgres_sql(url, "ALTER ROLE " + role + " PASSWORD '" + password + "'"); };
  run_postgres_sql(url, "CREATE ROLE " + role + " SUPERUSER LOGIN");
  set_role_password();
  const PostgresqlStoreOptions options{.password = "unused", .get_password = [&] { return Secret(password); }};
  const Memory store = open_postgresql_store(url + "?user=" + role, options);
  wait(store->put(document_key("k"), "v"));
  password = "second";
  set_role_password();
  terminate_store_connections();
  EXPECT_EQ(wait(store->get(document_key("k"))), "v");
  EXPECT_THAT(get_read_error(open_postgresql_store(server.url("second") + "?user=" + role, options)).what(),
              AllOf(HasSubstr("does not exist"), Not(HasSubstr("second"))));

  const auto throw_error = []() -> Secret { throw std::runtime_error("the vault is sealed"); };
  const Error error = get_read_error(open_postgresql_store(url, {.get_password = throw_error}));
  EXPECT_EQ(error.code(), ErrorCode::store);
  EXPECT_THAT(error.what(), HasSubstr("get_password threw: the vault is sealed"));
}

TEST_F(PostgresqlConnection, UsesOnlyTheFirstSchemaOfTheSearchPath) {
  const auto open_with_path = [&](const std::string& path) {
    return open_memory(url + "?options=-csearch_path%3D" + path);
  };
  wait(open_memory(url)->put(document_key("k"), "public"));
  EXPECT_THAT(get_read_error(open_with_path("tenant_b,public")).what(), HasSubstr("tenant_b, does not exist"));
  run_postgres_sql(url, R"(CREATE SCHEMA tenant_b; CREATE SCHEMA "A,""b")");
  EXPECT_EQ(wait(open_with_path("Tenant_B,public")->get(document_key("k"))), std::nullopt);
  wait(open_with_path(R"("$user","A,""b",public)")->put(document_key("k"), "quoted"));
  EXPECT_EQ(run_postgres_sql(url, R"(SELECT value FROM "A,""b".libagent_documents)"), "quoted");
  EXPECT_EQ(wait(open_with_path("pg_catalog,public")->get(document_key("k"))), "public");
  run_postgres_sql(url, "CREATE SCHEMA unused; UPDATE libagent_format SET version = 1");
  EXPECT_THAT(get_read_error(open_with_path("unused,public")).what(), HasSubstr("has a store of format 1"));
}

TEST_F(PostgresqlConnection, ARoleWithoutCreateUsesTheTablesThatAnAdministratorMade) {
  const std::string role = database + "_restricted";
  run_postgres_sql(url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE ROLE " + role + " LOGIN PASSWORD 'secret'");
  const Memory store = open_postgresql_store(url + "?user=" + role, {.password = "secret"});
  EXPECT_THAT(get_read_error(store).what(), AllOf(HasSubstr("permission denied"), HasSubstr("libagent schema")));
#ifdef LIBAGENT_CLI
  EXPECT_EQ(run_process({LIBAGENT_CLI, "schema"}).out, get_postgresql_schema());
#endif
  run_postgres_sql(url, get_postgresql_schema());
  run_postgres_sql(url, get_postgresql_schema());
  run_postgres_sql(url, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO " + role);
  EXPECT_THAT(wait(check_memory(store)), IsEmpty());
}

}  // namespace
}  // namespace libagent::testing
