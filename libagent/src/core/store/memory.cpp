#include <libagent/core/error.hpp>
#include <libagent/core/memory.hpp>
#include <libagent/core/text.hpp>

#include <boost/describe/enum_to_string.hpp>

namespace libagent {

std::string_view to_string(RunStatus status) { return boost::describe::enum_to_string(status, "unknown"); }

void check_id(std::string_view what, std::string_view id) {
  if (id.size() <= max_id_bytes && is_valid_utf8(id) && id.find('\0') == std::string_view::npos) return;
  throw Error(ErrorCode::invalid_config, std::string(what) + " must be UTF-8 text without NUL, of at most " +
                                             std::to_string(max_id_bytes) + " bytes");
}

}  // namespace libagent
