#pragma once

#include <libagent/core/error.hpp>

#include <boost/json/value.hpp>

namespace libagent {

/// A JSON-RPC error from the other side. Its `code()` is `bad_request`.
class MCPError : public Error {
 public:
  MCPError(int rpc_code, std::string message, boost::json::value data = nullptr, int http_status = 0);

  int rpc_code() const noexcept { return rpc_code_; }
  const boost::json::value& data() const noexcept { return *data_; }

 private:
  int rpc_code_;
  std::shared_ptr<const boost::json::value> data_;
};

}  // namespace libagent
