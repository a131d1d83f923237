#include "store/sqlite/store_file.hpp"

#include "support/posix/random.hpp"

#include <boost/endian/conversion.hpp>

#include <array>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <mutex>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

namespace libagent::sqlite {
namespace {

constexpr std::uint32_t application_id = 0x6c616774;  // "lagt"
constexpr mode_t owner_only = S_IRUSR | S_IWUSR;
constexpr std::string_view migrated_version = "1";
// `secure_delete` overwrites deleted content with zeros.
constexpr const char* connection_settings =
    "PRAGMA temp_store = MEMORY; PRAGMA cell_size_check = ON; PRAGMA secure_delete = ON; "
    "PRAGMA journal_size_limit = 67108864";

[[noreturn]] void refuse_file(const std::string& reason) { throw Error(ErrorCode::store, reason); }

std::uintmax_t bytes_in(const std::string& path) {
  std::error_code missing;
  const auto size = std::filesystem::file_size(path, missing);
  return missing ? 0 : size;
}

// SQLite would make the file readable by all. Its -wal and -shm files copy this one's mode.
bool create_private_file(const std::string& path) {
  // Closing a file drops all of the process's locks on it, so no other thread may get as far as taking one.
  static std::mutex creating;
  const std::scoped_lock lock(creating);
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, owner_only);
  if (file >= 0) {
    ::close(file);
    return true;
  }
  if (errno != EEXIST) refuse_file(std::generic_category().message(errno));
  if (!std::filesystem::is_regular_file(path)) refuse_file("it is not a regular file");
  return false;
}

std::string answer_to(Database& database, std::string_view question) {
  Statement statement = database.prepare(question);
  return statement.step() ? std::string(statement.text(0)) : "";
}

// Reads the bytes themselves, since even a query would first roll back the journal of someone else's database.
void check_header(const Database& database, std::uintmax_t size, bool has_log) {
  std::array<unsigned char, 100> header{};
  sqlite3_file* file = get_main_file(database);
  const int result = file->pMethods->xRead(file, header.data(), header.size(), 0);
  if (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ) refuse_file(sqlite3_errstr(result));
  if (std::memcmp(header.data(), "SQLite format 3", 16) != 0) refuse_file("it is not a SQLite database");
  constexpr std::size_t smallest_page = 512;
  const std::size_t page = std::max<std::size_t>(boost::endian::load_big_u16(&header[16]), smallest_page);
  // A write that was cut short is made good by the log, if there is one.
  if (size % page != 0 && !has_log) refuse_file("the file is damaged: it ends inside a page");
  if (boost::endian::load_big_u32(&header[68]) != application_id) refuse_file("it is another application's database");
}

// Before the switch to WAL, so that the application's id is in the file itself and not only in its log.
void create_tables(Database& database, const std::string& path) {
  database.execute("BEGIN IMMEDIATE");
  if (answer_to(database, "SELECT count(*) FROM sqlite_schema") == "0") {
    ::chmod(path.c_str(), owner_only);  // It may be an empty file that the host made.
    database.execute(sql::schema_text(dialect) + "PRAGMA application_id = " + std::to_string(application_id) +
                     "; PRAGMA user_version = " + std::to_string(sql::format_version));
  }
  database.execute("COMMIT");
}

void checkpoint_on_close(const Database& database, bool wanted) {
  sqlite3_db_config(database.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, wanted ? 0 : 1, nullptr);
}

void check_format(const std::string& version) {
  const std::string problem = sql::format_problem(version);
  if (version != migrated_version && !problem.empty()) refuse_file(problem);
}

Database try_to_open(const std::string& given_path, bool is_new, std::uintmax_t max_checked_bytes) {
  Database database(given_path, SQLITE_OPEN_READWRITE);
  if (sqlite3_db_readonly(database.get(), "main") == 1) refuse_file("it cannot be written");
  const std::string path = get_real_path(database);
  const bool has_log = bytes_in(path + "-wal") > 0;
  const bool has_journal = bytes_in(path + "-journal") > 0;
  const std::uintmax_t size = bytes_in(path);
  if (size > 0) check_header(database, size, has_log || has_journal);
  if (size == 0 && has_log && !is_new) refuse_file("the file is damaged: it is empty, and its -wal file is not");

  checkpoint_on_close(database, !has_log);
  database.execute("PRAGMA synchronous = FULL");
  database.execute(connection_settings);
  if (answer_to(database, "PRAGMA page_count") == "0") create_tables(database, path);
  check_format(read_format_version(database));
  if (size <= max_checked_bytes) {
    const std::string verdict = answer_to(database, "PRAGMA quick_check(1)");
    if (verdict != "ok") refuse_file("the file is damaged: " + verdict);
  }
  if (answer_to(database, "PRAGMA journal_mode = WAL") != "wal") refuse_file("its file system does not allow WAL");
  checkpoint_on_close(database, true);
  return database;
}

}  // namespace

Database open_store_file(const std::string& path, const SqliteStoreOptions& options) {
  const bool is_new = create_private_file(path);
  const auto deadline = deadline_after(options.timeout);
  // SQLite's busy handler is not called for every lock that racing processes can meet here.
  for (;;) {
    try {
      return try_to_open(path, is_new, options.max_checked_bytes);
    } catch (const Failure& failure) {
      if (failure.result() != SQLITE_BUSY || get_current_time() >= deadline) throw;
    }
    std::this_thread::sleep_for(Duration(1 + static_cast<int>(10 * get_random_fraction())));
  }
}

Database open_unsynced_connection(const std::string& real_path) {
  Database database(real_path, SQLITE_OPEN_READWRITE);
  // Checkpoints are still synced, so a power cut loses at most this connection's last commits.
  database.execute("PRAGMA synchronous = NORMAL");
  database.execute(connection_settings);
  return database;
}

std::string get_real_path(const Database& database) { return sqlite3_db_filename(database.get(), "main"); }

sqlite3_file* get_main_file(const Database& database) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(database.get(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  return file;
}

std::string read_format_version(Database& database) { return answer_to(database, "PRAGMA user_version"); }

void migrate_store_file(Database& database) {
  database.execute("BEGIN IMMEDIATE");
  const std::string version = read_format_version(database);
  check_format(version);
  if (version == migrated_version) {
    database.execute(sql::migration_text(dialect) + "PRAGMA user_version = " + std::to_string(sql::format_version));
  }
  database.execute("COMMIT");
}

std::string format_failure(const Failure& failure) {
  const bool is_corrupt = failure.result() == SQLITE_CORRUPT || failure.result() == SQLITE_NOTADB;
  return std::string(is_corrupt ? "the file is damaged: " : "") + failure.what();
}

}  // namespace libagent::sqlite
