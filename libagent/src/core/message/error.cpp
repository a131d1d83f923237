#include <libagent/core/error.hpp>
#include <libagent/core/secret.hpp>
#include <libagent/core/text.hpp>

#include <boost/describe/enum_to_string.hpp>

#include <utility>

namespace libagent {
namespace {

std::string safe_to_log(std::string text) { return to_valid_utf8(redact(std::move(text))); }

ErrorDetails safe_to_log(ErrorDetails details) {
  details.provider_message = safe_to_log(std::move(details.provider_message));
  details.request_id = safe_to_log(std::move(details.request_id));
  return details;
}

}  // namespace

std::string_view to_string(ErrorCode code) { return boost::describe::enum_to_string(code, "unknown"); }

Error::Error(ErrorCode code, std::string message, ErrorDetails details)
    : std::runtime_error(safe_to_log(std::move(message))),
      code_(code),
      details_(std::make_shared<const ErrorDetails>(safe_to_log(std::move(details)))) {}

}  // namespace libagent
