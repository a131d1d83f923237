#include "cli/command.hpp"

#ifdef LIBAGENT_WITH_POSTGRESQL
#include <libagent/store/postgresql.hpp>
#endif

namespace libagent::cli {
namespace {

std::string get_schema_text() {
#ifdef LIBAGENT_WITH_POSTGRESQL
  return get_postgresql_schema();
#else
  throw Error(ErrorCode::invalid_config, "this program was built without libagent::postgresql");
#endif
}

class SchemaCommand final : public Command {
 public:
  explicit SchemaCommand(CLI::App& program)
      : Command(program, "schema", "Print the SQL that creates or migrates the PostgreSQL store's tables") {}

  boost::asio::awaitable<void> execute() override {
    if (wants_json()) {
      boost::json::object object;
      object["sql"] = get_schema_text();
      print_json_line(object);
    } else {
      print(get_schema_text());
    }
    co_return;
  }
};

}  // namespace

std::unique_ptr<Command> make_schema_command(CLI::App& program) { return std::make_unique<SchemaCommand>(program); }

}  // namespace libagent::cli
