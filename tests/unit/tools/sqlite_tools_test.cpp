#ifdef LIBAGENT_WITH_SQLITE

#include "builtin_test_support.hpp"
#include "support/sqlite/database.hpp"

#include <libagent/tools/sqlite_tools.hpp>

#include <boost/asio/thread_pool.hpp>

#include <bit>
#include <cmath>
#include <random>

namespace libagent::testing {
namespace {

constexpr const char* endless_query =
    "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT max(x) FROM n";

class SqliteTools : public ::testing::Test {
 protected:
  SqliteTools() {
    owner.execute(R"(
        PRAGMA synchronous = OFF;
        CREATE TABLE staff(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, salary INT);
        CREATE TABLE Items(id INTEGER PRIMARY KEY, name TEXT NOT NULL, price REAL, seller INT REFERENCES staff(id));
        CREATE TABLE "order"(item INT REFERENCES items(id), "it""s" BLOB);
        CREATE VIEW names AS SELECT name FROM staff;
        CREATE VIEW pay AS SELECT salary FROM staff;
        CREATE VIRTUAL TABLE pages USING fts5(body);
        CREATE VIRTUAL TABLE diary USING fts5(body);
        INSERT INTO staff VALUES (1, 'Ann', 9000);
        INSERT INTO items VALUES (1, 'pen', 1.5, 1), (2, 'ink', NULL, 1), (3, 'pad', 3, 1);
        INSERT INTO pages VALUES ('a red pen'), ('black ink');)");
    use({});
  }

  void use(SqliteToolOptions options) {
    tools = make_sqlite_tools(file, {"items", "ORDER", "names", "pages"}, std::move(options));
  }
  json::value query(const std::string& sql, const json::array& parameters = json::array()) {
    return wait(tools[0].invoke({{"sql", sql}, {"parameters", parameters}})).json();
  }
  std::string rows(const std::string& sql) { return json_text(query(sql).at("rows")); }
  std::string refusal(const std::string& sql) { return refusal_of(tools[0], {{"sql", sql}}); }

  TemporaryDirectory folder;
  std::string file = folder / "shop?.db";
  sqlite::Database owner{file, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE};
  std::vector<Tool> tools;
};

TEST_F(SqliteTools, ReadsAllowedTablesInEveryWay) {
  EXPECT_EQ(query("SELECT name, price FROM items WHERE id < 3; -- done"),
            json_of(R"({"columns": ["name", "price"], "rows": [["pen", 1.5], ["ink", null]], "truncated": false})"));
  EXPECT_EQ(rows("select count(*) from main.ITEMS"), "[[3]]");
  EXPECT_EQ(rows("WITH staff AS MATERIALIZED (SELECT id FROM items) SELECT count(*) FROM staff"), "[[3]]");
  EXPECT_EQ(rows("SELECT count(*) FROM items a JOIN items b USING (id)"), "[[3]]");
  EXPECT_EQ(rows("SELECT name, (SELECT count(*) FROM names) FROM names"), R"([["Ann",1]])");
  EXPECT_EQ(rows("SELECT body FROM pages WHERE pages MATCH 'red' ORDER BY rank"), R"([["a red pen"]])");
  EXPECT_EQ(rows("SELECT value FROM json_each('[7]')"), "[[7]]");
  EXPECT_EQ(rows("SELECT 'DROP TABLE staff; --', x'00ff', 1e999, CAST(x'ff' AS TEXT)"),
            "[[\"DROP TABLE staff; --\",\"[blob of 2 bytes]\",\"Inf\",\"\uFFFD\"]]");
  EXPECT_THAT(refusal("SELECT colour FROM items"), HasSubstr("no such column: colour"));
  EXPECT_THAT(refusal(" -- nothing"), HasSubstr("no statement"));
}

TEST_F(SqliteTools, AllowedViewsAndVirtualTablesMayRestOnHiddenOnes) {
  owner.execute(R"(
      CREATE VIRTUAL TABLE people USING fts5(name, content = staff, content_rowid = id);
      INSERT INTO people(people) VALUES ('rebuild');
      CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
      INSERT INTO boxes VALUES (1, 0, 5);
      INSERT INTO diary VALUES ('dear diary');
      CREATE VIEW entries AS WITH found AS (SELECT body FROM diary('dear')) SELECT body, salary FROM found, pay;)");
  tools = make_sqlite_tools(file, {"people", "boxes", "entries"});
  EXPECT_EQ(rows("SELECT name FROM people('ann')"), R"([["Ann"]])");
  EXPECT_EQ(rows("SELECT id FROM boxes WHERE low < 3"), "[[1]]");
  EXPECT_EQ(rows("SELECT * FROM entries"), R"([["dear diary",9000]])");
  for (const char* sql : {"SELECT * FROM staff", "SELECT * FROM diary", "SELECT * FROM people_data"}) {
    EXPECT_THAT(refusal(sql), HasSubstr("Not allowed")) << sql;
  }
}

TEST_F(SqliteTools, ParametersStayValues) {
  EXPECT_EQ(query("SELECT id FROM items WHERE name = ?", json::array{"x' OR '1'='1"}).at("rows"), json::array());
  EXPECT_EQ(query("SELECT ?, ?, ?, ?, ?", json::array{9007199254740993, 0.5, "", nullptr, true}).at("rows"),
            json_of(R"([[9007199254740993, 0.5, "", null, 1]])"));
  EXPECT_THAT(refusal("SELECT ?"), HasSubstr("placeholders is 1"));
}

TEST_F(SqliteTools, AnUnknownDoubleQuotedColumnIsAnError) {
  owner.execute("CREATE TABLE codes(code TEXT PRIMARY KEY) WITHOUT ROWID; INSERT INTO codes VALUES ('a')");
  tools = make_sqlite_tools(file, SqlTables::all());
  for (const char* sql : {R"(SELECT sum("total") FROM items)", R"(SELECT id FROM items WHERE name = "pen")",
                          R"(SELECT id FROM items ORDER BY "total")", R"(SELECT count(*) FROM items GROUP BY "total")",
                          R"(WITH t AS (SELECT "total" FROM items) SELECT * FROM t)", R"(SELECT "salary" FROM names)",
                          R"(SELECT body FROM pages WHERE pages MATCH "red")", R"(SELECT "rowid" FROM names)",
                          R"(SELECT "rowid" FROM codes)"}) {
    EXPECT_THAT(refusal(sql), HasSubstr("no such column")) << sql;
  }
  EXPECT_EQ(rows(R"(SELECT "rowid", "Name" AS "n" FROM "items" ORDER BY "n" LIMIT 1)"), R"([[2,"ink"]])");
  EXPECT_EQ(rows(R"(SELECT "code" FROM codes)"), R"([["a"]])");
  EXPECT_EQ(rows(R"(SELECT count("it""s") FROM "order")"), "[[0]]");
}

TEST_F(SqliteTools, ASchemaWithDoubleQuotedStringsWorks) {
  sqlite3_db_config(owner.get(), SQLITE_DBCONFIG_DQS_DDL, 1, nullptr);
  sqlite3_db_config(owner.get(), SQLITE_DBCONFIG_DQS_DML, 1, nullptr);
  owner.execute(R"(
      CREATE TABLE tasks(state TEXT DEFAULT "open" CHECK (state != "lost"), label AS (state || "!"));
      CREATE INDEX open_task_index ON tasks(state) WHERE state = "open";
      CREATE TRIGGER copy_task AFTER INSERT ON tasks BEGIN INSERT INTO diary VALUES ("added"); END;
      CREATE VIEW open_tasks AS SELECT label, "todo" AS kind FROM tasks WHERE state = "open";
      CREATE VIRTUAL TABLE stems USING fts5(body, tokenize = "porter");
      INSERT INTO tasks VALUES ('open'), ('done');
      INSERT INTO stems VALUES ('running');)");
  tools = make_sqlite_tools(file, {"tasks", "open_tasks", "stems"});
  EXPECT_EQ(rows(R"(SELECT "label", "kind" FROM open_tasks)"), R"([["open!","todo"]])");
  EXPECT_EQ(rows("SELECT label FROM tasks WHERE state = 'open'"), R"([["open!"]])");
  EXPECT_EQ(rows("SELECT body FROM stems('run')"), R"([["running"]])");
  EXPECT_THAT(refusal(R"(SELECT "todo" FROM open_tasks)"), HasSubstr("no such column"));
}

TEST_F(SqliteTools, NumbersAreExactInParametersAndResults) {
  json::array numbers{INT64_MAX, INT64_MIN, 9007199254740993, 5e-324, 1.7976931348623157e308, 0.1 + 0.2, 1e19};
  std::mt19937_64 random(1);
  while (numbers.size() < 300) {
    const auto number = std::bit_cast<double>(random());
    if (std::isfinite(number)) numbers.emplace_back(number);
  }
  std::string sql = "SELECT ?";
  for (std::size_t index = 1; index < numbers.size(); ++index) sql += ", ?";
  // Arguments and results go through JSON text, as they do between a model and the tool.
  const json::value arguments = *parse_json(json_text(json::object{{"sql", sql}, {"parameters", numbers}}));
  const json::value row = parse_json(reply_of(tools[0], arguments))->at("rows").at(0);
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    // A double without a fraction is written as an integer.
    const json::value& actual = row.at(index);
    EXPECT_EQ(numbers[index].is_double() ? json::value(actual.to_number<double>()) : actual, numbers[index]);
  }
  EXPECT_THAT(refusal_of(tools[0], json_of(R"({"sql": "SELECT ?, ?", "parameters": [1, 9223372036854775809]})")),
              HasSubstr("parameters[1] is 9223372036854775809, which does not fit"));
}

TEST_F(SqliteTools, NoQueryReachesAHiddenTable) {
  for (const char* sql : {"SELECT * FROM staff",
                          "SELECT count(*) FROM STAFF",
                          "SELECT 1 FROM main.[staff]",
                          "SELECT (SELECT max(salary) FROM 'staff')",
                          "SELECT id FROM items UNION SELECT salary FROM staff",
                          "SELECT 1 WHERE EXISTS (SELECT 1 FROM staff)",
                          "SELECT * FROM pay",
                          "SELECT count(*) FROM pay",
                          "SELECT 9000 IN pay",
                          "WITH items AS (SELECT salary FROM staff) SELECT * FROM items",
                          "WITH names AS (SELECT salary FROM staff) SELECT * FROM names",
                          "SELECT a.salary FROM (SELECT 9000 salary) a JOIN staff USING (salary)",
                          "SELECT a.salary FROM (SELECT 9000 salary) a NATURAL JOIN staff",
                          "SELECT * FROM diary",
                          "SELECT * FROM diary_content",
                          "SELECT * FROM sqlite_sequence",
                          "SELECT sql FROM sqlite_master",
                          "SELECT count(*) FROM sqlite_schema",
                          "SELECT a.name FROM (SELECT 'staff' name) a NATURAL JOIN sqlite_master",
                          "WITH names AS (SELECT sql FROM sqlite_master) SELECT * FROM names",
                          "SELECT * FROM pragma_table_info('staff')",
                          "SELECT count(*) FROM pragma_table_list",
                          "SELECT count(*) FROM dbstat",
                          "SELECT * FROM sqlite_stmt",
                          "EXPLAIN SELECT * FROM names"}) {
    EXPECT_THAT(refusal(sql), AllOf(HasSubstr("Not allowed"), HasSubstr(R"(are: Items, names, "order", pages.)")))
        << sql;
  }
}

TEST_F(SqliteTools, NothingWrites) {
  tools = make_sqlite_tools(file, SqlTables::all());
  const std::string other = folder / "other.db";
  const std::vector<std::string> statements{"DELETE FROM items",
                                            "UPDATE items SET price = 0 RETURNING id",
                                            "WITH x AS (SELECT 1) DELETE FROM items",
                                            "REPLACE INTO items(name) VALUES ('x')",
                                            "DROP TABLE items",
                                            "ALTER TABLE items RENAME TO x",
                                            "CREATE TEMP TABLE x(a)",
                                            "CREATE VIRTUAL TABLE temp.x USING dbstat",
                                            "INSERT INTO pages(pages) VALUES ('optimize')",
                                            "ATTACH '" + other + "' AS other",
                                            "VACUUM INTO '" + other + "'",
                                            "VACUUM",
                                            "REINDEX",
                                            "ANALYZE",
                                            "COMMIT",
                                            "PRAGMA query_only = OFF",
                                            "PRAGMA data_version",
                                            "SELECT load_extension('" + other + "')",
                                            "SELECT fts3_tokenizer('simple')",
                                            "SELECT 1; DELETE FROM items",
                                            "SELECT 1;; SELECT 2"};
  for (const auto& sql : statements) EXPECT_THAT(refusal(sql), HasSubstr("Not allowed")) << sql;
  EXPECT_THAT(refusal(std::string("SELECT 1\0; DELETE FROM items", 28)), HasSubstr("null character"));
  EXPECT_EQ(rows("SELECT count(*), (SELECT salary FROM staff) FROM items"), "[[3,9000]]");
  EXPECT_FALSE(std::filesystem::exists(other));
}

TEST_F(SqliteTools, DescribesOnlyWhatIsAllowed) {
  EXPECT_EQ(reply_of(tools[1], json::object()),
            "TABLE Items(id INTEGER PRIMARY KEY, name TEXT NOT NULL, price REAL, seller INT)\n"
            "VIEW names(name TEXT)\n"
            "TABLE \"order\"(item INT REFERENCES items(id), \"it\"\"s\" BLOB)\n"
            "TABLE pages(body)\n");
  EXPECT_EQ(reply_of(tools[1], {{"table", "NAMES"}}), "VIEW names(name TEXT)\n");
  EXPECT_EQ(refusal_of(tools[1], {{"table", "staff"}}), refusal_of(tools[1], {{"table", "nothing"}}));
}

TEST_F(SqliteTools, SeesLaterChanges) {
  owner.execute(
      "PRAGMA journal_mode = WAL; ALTER TABLE items ADD colour DEFAULT 'red'; DROP TABLE staff; CREATE TABLE later(a)");
  EXPECT_EQ(rows("SELECT DISTINCT colour FROM items"), R"([["red"]])");
  EXPECT_THAT(refusal("SELECT * FROM later"), HasSubstr("Not allowed"));
}

TEST_F(SqliteTools, BoundsRowsAndBytes) {
  use({.max_rows = 3, .max_bytes = 100});
  EXPECT_EQ(query("SELECT id FROM items").at("truncated"), false);
  EXPECT_EQ(query("WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x FROM n"),
            json_of(R"({"columns": ["x"], "rows": [[1], [2], [3]], "truncated": true})"));
  EXPECT_THAT(query("SELECT hex(zeroblob(20)) x FROM items").at("rows").as_array(), SizeIs(2));
  EXPECT_THAT(rows("SELECT hex(zeroblob(5000)) x FROM items"),
              AllOf(HasSubstr("cut from 10000"), SizeIs(::testing::Lt(140))));
}

TEST_F(SqliteTools, BoundsMemory) {
  use({.timeout = 5min});
  EXPECT_THAT(refusal("SELECT randomblob(900000000)"), HasSubstr("memory limit"));
  EXPECT_THAT(refusal("WITH RECURSIVE d(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM d) SELECT count(*) FROM d"),
              HasSubstr("memory limit"));
  std::string wide = "SELECT randomblob(1000000)";
  EXPECT_EQ(rows(wide), R"([["[blob of 1000000 bytes]"]])");
  for (int column = 0; column < 500; ++column) wide += ", randomblob(1000000)";
  EXPECT_THAT(refusal(wide), HasSubstr("memory limit"));
}

TEST_F(SqliteTools, TheProcessLimitBoundsCompilation) {
  std::string sql = "WITH t0 AS (SELECT 1)";
  for (int level = 1; level <= 16; ++level) {
    const std::string below = "t" + std::to_string(level - 1);
    sql.append(", t" + std::to_string(level)).append(" AS (SELECT 1 FROM " + below).append(", " + below + ")");
  }
  limit_sqlite_memory(std::size_t{8} << 20);
  // Newer versions of SQLite refuse it by themselves.
  EXPECT_THAT(refusal(sql + " SELECT * FROM t16"), ::testing::AnyOf(HasSubstr("memory limit"), HasSubstr("too deep")));
  limit_sqlite_memory(0);
}

TEST_F(SqliteTools, AnEndlessQueryIsStoppedAndFreesItsThread) {
  asio::thread_pool pool(1);
  const BlockingExecutor blocking(pool.get_executor());
  use({.timeout = 50ms, .blocking = blocking});
  EXPECT_THAT(refusal(endless_query), HasSubstr("time limit of 50 ms"));
  use({.timeout = Duration::max(), .blocking = blocking});
  EXPECT_TRUE(ends_cancelled_once_stuck(tools[0].invoke({{"sql", endless_query}})));
  EXPECT_EQ(rows("SELECT 1"), "[[1]]");
  pool.join();
}

TEST_F(SqliteTools, ALockIsWaitedForOnlySoLong) {
  use({.timeout = 100ms});
  owner.execute("BEGIN EXCLUSIVE");
  EXPECT_THAT(refusal("SELECT 1"), ::testing::AnyOf(HasSubstr("locked"), HasSubstr("time limit")));
}

TEST_F(SqliteTools, RejectsBadSettingsAndCreatesNoFile) {
  write_file(folder / "text.db", "This is not a database, though it is named like one.");
  EXPECT_THAT(config_error_of([&] { make_sqlite_tools(folder / "text.db", SqlTables::all()); }),
              HasSubstr("not a database"));
  EXPECT_THAT(config_error_of([&] { make_sqlite_tools(folder / "no.db", SqlTables::all()); }),
              HasSubstr("No such file"));
  EXPECT_THAT(config_error_of([&] { make_sqlite_tools(file, {"itmes"}); }), HasSubstr("'itmes'"));
  EXPECT_THAT(config_error_of([&] { make_sqlite_tools(file, std::vector<std::string>()); }),
              HasSubstr("allowed tables"));
  std::filesystem::remove(file);
  EXPECT_THAT(refusal("SELECT 1"), HasSubstr("unable to open"));
  EXPECT_FALSE(std::filesystem::exists(file) || std::filesystem::exists(folder / "no.db"));
}

TEST_F(SqliteTools, TakeAPrefixAndACapOnValues) {
  const std::string large = "SELECT length(hex(zeroblob(100000)))";
  EXPECT_EQ(rows(large), "[[200000]]");
  use({.name_prefix = "shop_", .max_memory_bytes = 100'000});
  EXPECT_EQ(tools[0].name() + " " + tools[1].name(), "shop_sql_query shop_sql_describe");
  EXPECT_THAT(refusal(large), HasSubstr("too big"));
}

}  // namespace
}  // namespace libagent::testing

#endif
