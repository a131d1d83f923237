#include "core/schema/compile/compiler.hpp"
#include "core/schema/evaluate/conform.hpp"
#include "support/schema/schema_access.hpp"

#include <libagent/core/schema.hpp>

#include <utility>

namespace libagent {
namespace schema_detail {
namespace {

template <class Pass, class Value>
std::vector<Violation> run_pass(Pass pass, const Program& program, Value& value) {
  Budget budget(program.limits);
  Report report(program.limits.max_violations);
  try {
    pass(program, value, budget, report);
  } catch (const LimitReached& limit) {
    report.add({.path = "", .message = limit.what()});
  }
  return report.take();
}

}  // namespace
}  // namespace schema_detail

struct Schema::Compiled {
  schema_detail::Program program;
  Memo memo;
};

const schema_detail::Program& SchemaAccess::get_program(const Schema& schema) { return schema.compiled_->program; }

const Memo& SchemaAccess::get_memo(const Schema& schema) { return schema.compiled_->memo; }

std::string to_string(std::span<const Violation> violations) {
  std::string text;
  for (const Violation& violation : violations) {
    if (!text.empty()) text += '\n';
    text.append(violation.path).append(violation.path.empty() ? "" : ": ").append(violation.message);
  }
  return text;
}

Schema::Schema(const boost::json::value& schema) : Schema(schema, SchemaOptions()) {}

Schema::Schema(const boost::json::value& schema, const SchemaOptions& options) {
  auto compiled = std::make_shared<Compiled>();
  schema_detail::Compiler(schema, options, compiled->program).compile();
  compiled_ = std::move(compiled);
}

const boost::json::value& Schema::json() const { return compiled_->program.documents.front(); }

const std::vector<std::string>& Schema::warnings() const { return compiled_->program.warnings; }

std::vector<Violation> Schema::validate(const boost::json::value& value) const {
  return schema_detail::run_pass(schema_detail::validate_value, compiled_->program, value);
}

std::vector<Violation> Schema::conform(boost::json::value& value) const {
  return schema_detail::run_pass(schema_detail::conform_value, compiled_->program, value);
}

}  // namespace libagent
