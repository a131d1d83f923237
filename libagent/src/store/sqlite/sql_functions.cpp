#include "store/sqlite/sql_functions.hpp"

#include "support/json/json_parser.hpp"
#include "support/json/json_view.hpp"

#include <chrono>

namespace libagent::sqlite {
namespace {

const OwnersFile& get_owners(sqlite3_context* call) { return *static_cast<const OwnersFile*>(sqlite3_user_data(call)); }

std::string_view get_text_argument(sqlite3_value* value) {
  const auto* characters = reinterpret_cast<const char*>(sqlite3_value_text(value));
  if (characters == nullptr) return {};
  return {characters, static_cast<std::size_t>(sqlite3_value_bytes(value))};
}

void return_now(sqlite3_context* call, int /*count*/, sqlite3_value** /*values*/) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  sqlite3_result_int64(call, std::chrono::floor<std::chrono::microseconds>(now).count());
}

void return_holder(sqlite3_context* call, int /*count*/, sqlite3_value** /*values*/) {
  sqlite3_result_int64(call, get_owners(call).get_number());
}

void return_is_alive(sqlite3_context* call, int /*count*/, sqlite3_value** values) {
  sqlite3_result_int(call, get_owners(call).is_owner_alive(sqlite3_value_int64(values[0])) ? 1 : 0);
}

// SQLite's own JSON functions are optional before 3.38, and fail the statement for invalid text. The default result is
// NULL.
void return_json_text(sqlite3_context* call, int /*count*/, sqlite3_value** values) try {
  const auto document = parse_json_verbatim(get_text_argument(values[0]));
  if (!document) return;
  JsonView member(*document);
  for (std::string_view path = get_text_argument(values[1]); !path.empty();) {
    const std::string_view name = path.substr(0, path.find('.'));
    member = member[name];
    path.remove_prefix(std::min(path.size(), name.size() + 1));
  }
  if (!member.is_string()) return;
  const std::string_view text = member.text();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT
  sqlite3_result_text64(call, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
} catch (const std::bad_alloc&) {
  sqlite3_result_error_nomem(call);
}

}  // namespace

void define_sql_functions(const Database& database, OwnersFile& owners) {
  const auto define = [&](const char* name, int argument_count, decltype(&return_now) function) {
    const int result = sqlite3_create_function(database.get(), name, argument_count, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                               &owners, function, nullptr, nullptr);
    if (result != SQLITE_OK) throw Failure(result, sqlite3_errstr(result));
  };
  define("libagent_now", 0, return_now);
  define("libagent_holder", 0, return_holder);
  define("libagent_lives", 1, return_is_alive);
  define("libagent_json_text", 2, return_json_text);
}

}  // namespace libagent::sqlite
