#include "agent/state/exceptions.hpp"

#include <boost/asio/error.hpp>
#include <boost/system/system_error.hpp>

namespace libagent::detail {

Error to_error(const std::exception_ptr& thrown, ErrorCode code) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    return error;
  } catch (...) {
    return {code, get_exception_text(thrown)};
  }
}

bool is_cancellation(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const boost::system::system_error& error) {
    return error.code() == boost::asio::error::operation_aborted;
  } catch (...) {
    return false;
  }
}

}  // namespace libagent::detail
