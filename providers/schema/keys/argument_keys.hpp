#pragma once

#include "support/namespace.hpp"

#include <boost/json/object.hpp>

#include <string>

namespace libagent::detail {

/// Replaces top-level keys of the JSON object in `arguments` as `replacements` maps them, and returns the inverse map
/// of the replacements made. All other bytes are kept, so numbers stay exact. A key is not replaced if its replacement
/// is also present, because one of the two values would be lost.
boost::json::object rename_argument_keys(std::string& arguments, const boost::json::object& replacements);

}  // namespace libagent::detail
