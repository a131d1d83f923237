#pragma once

#include <libagent/core/error.hpp>
#include <libagent/core/schema.hpp>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>

namespace libagent::schema_test {

namespace json = boost::json;
using ::testing::HasSubstr;

inline json::value parsed(std::string_view text) {
  json::parse_options options;
  options.max_depth = 1000;
  return json::parse(text, {}, options);
}

/// The violations as text; empty if the value is valid.
inline std::string problems(std::string_view schema, std::string_view value) {
  return to_string(Schema(parsed(schema)).validate(parsed(value)));
}

inline bool valid(std::string_view schema, std::string_view value) { return problems(schema, value).empty(); }

/// The conformed value as JSON, in which a double always shows an exponent, or else the violations.
inline std::string conformed(std::string_view schema, std::string_view text) {
  json::value value = parsed(text);
  const auto violations = Schema(parsed(schema)).conform(value);
  return violations.empty() ? json::serialize(value) : to_string(violations);
}

/// Why the schema cannot be used; empty if it can.
inline std::string refusal(const json::value& schema, const SchemaOptions& options = SchemaOptions()) {
  try {
    const Schema compiled(schema, options);
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::invalid_config);
    return error.what();
  }
  return "";
}

}  // namespace libagent::schema_test
