#pragma once

#include "store/sqlite/owners_file.hpp"
#include "support/sqlite/database.hpp"

namespace libagent::sqlite {

/// Defines the SQL functions that `dialect` and the migration call. `owners` must outlive every statement's execution.
void define_sql_functions(const Database& database, OwnersFile& owners);

}  // namespace libagent::sqlite
