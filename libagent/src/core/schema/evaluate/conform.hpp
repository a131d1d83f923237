#pragma once

#include "core/schema/evaluate/report.hpp"
#include "support/schema/node.hpp"

// The passes behind `Schema`. All may throw `LimitReached`.
namespace libagent::schema_detail {

void validate_value(const Program& program, const json::value& value, Budget& budget, Report& report);

void conform_value(const Program& program, json::value& value, Budget& budget, Report& report);

/// Whether `value` fits `node` as it is written. If so, its integers are stored as integers.
bool accept_default(const Node& node, json::value& value, Budget& budget);

}  // namespace libagent::schema_detail
