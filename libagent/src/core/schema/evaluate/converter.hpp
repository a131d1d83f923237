#pragma once

#include "support/schema/node.hpp"

namespace libagent::schema_detail {

/// Makes the lossless conversions that bring `value` nearer to `node`, and leaves alone each part that fits.
/// It judges nothing: the result still has to be checked.
void convert(const Node& node, json::value& value, Budget& budget);

}  // namespace libagent::schema_detail
