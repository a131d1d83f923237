#pragma once

namespace boost::asio {}
namespace boost::json {}

namespace libagent {

namespace asio = boost::asio;
namespace json = boost::json;

/// Holds the private types. The library's own sources, and only they, use those names without qualification.
namespace detail {}
using namespace detail;

}  // namespace libagent
