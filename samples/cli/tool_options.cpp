#include "cli/tool_options.hpp"

#include "support/demo_tools.hpp"

#include <libagent/tools/file_tools.hpp>
#include <libagent/tools/sqlite_tools.hpp>
#include <libagent/tools/structured_data.hpp>

namespace libagent::cli {

ToolOptions::ToolOptions(CLI::App& command) {
  CLI::Option* files = command.add_option("--files", folder_, "A folder that the model may list, search and read");
  command
      .add_option("--allow-credential-files", allowed_credential_files_,
                  "A glob of credential files under --files, such as .env, that the model may read; repeatable")
      ->needs(files)
      ->allow_extra_args(false);
#ifdef LIBAGENT_WITH_SQLITE
  command.add_option("--sqlite", database_, "A SQLite database that the model may read");
#endif
}

std::vector<Tool> ToolOptions::tools(bool with_store) const {
  std::vector<Tool> all = samples::demo_tools();
  const auto add = [&](const std::vector<Tool>& more) { all.insert(all.end(), more.begin(), more.end()); };
  if (folder_) add(make_file_tools(*folder_, {.allowed_credential_files = allowed_credential_files_}));
#ifdef LIBAGENT_WITH_SQLITE
  if (database_) {
    limit_sqlite_memory(std::size_t{512} << 20);
    add(make_sqlite_tools(*database_, SqlTables::all()));
  }
#endif
  if (with_store) add(structured_data_tools());
  return all;
}

}  // namespace libagent::cli
