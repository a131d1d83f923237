#pragma once

#include "support/sql/statements.hpp"
#include "support/sqlite/database.hpp"

#include <libagent/store/sqlite.hpp>

namespace libagent::sqlite {

/// `define_sql_functions` defines the functions.
inline constexpr sql::Dialect dialect{
    .row_number = "INTEGER PRIMARY KEY",
    .row_id = "rowid",
    .id = "TEXT",
    .now = "libagent_now()",
    .greatest = "max",
    .holder = "libagent_holder()",
    .holder_lives = "libagent_lives(holder)",
    .for_update = "",
    .skip_locked = "",
    .among = "IN (",
    .among_end = ")",
    .is_owned_document = "tenant = $1 AND kind = 'run' AND id IN (SELECT key {owned})",
    .unlogged = "",
    .lock_signals = "SELECT 1",
    .notify_signals = "SELECT 1",
    .migration_prologue = "",
    .migration_epilogue = "",
    .parameter = '?'};

/// Opens a store's file in WAL mode, first making the file and its tables if need be. Throws, with the reason alone,
/// for a file that it will not use, and has then written nothing to it.
Database open_store_file(const std::string& path, const SqliteStoreOptions& options);

/// Opens a further connection to a store that is open. Its commits are not synced.
Database open_unsynced_connection(const std::string& real_path);

/// The file's absolute path without symbolic links, which is the same for every process that opens it.
std::string get_real_path(const Database& database);

/// SQLite's handle to the file, which lives as long as `database`.
sqlite3_file* get_main_file(const Database& database);

std::string read_format_version(Database& database);
/// Converts format 1 in one transaction, unless another connection has done so. Needs `define_sql_functions`. If it
/// throws, the caller rolls back.
void migrate_store_file(Database& database);

/// Returns SQLite's message, with a prefix if the file is corrupt.
std::string format_failure(const Failure& failure);

}  // namespace libagent::sqlite
