#include "codec/request/request_body.hpp"

#include "codec/request/encoding.hpp"

#include <libagent/core/error.hpp>

#include <utility>

namespace libagent::detail {

RequestBody::RequestBody(boost::json::object fields, const boost::json::object& extra) {
  for (const char* ours : {"messages", "input", "contents", "system", "instructions", "systemInstruction"}) {
    if (extra.contains(ours))
      throw Error(ErrorCode::invalid_config, std::string("extra_body cannot set '") + ours + "'");
  }
  merge_patch(fields, extra);
  if (const auto* tools = fields.if_contains("tools")) {
    if (!tools->is_array()) throw Error(ErrorCode::invalid_config, "'tools' in extra_body must be an array");
    extra_tools_ = store(items_text(tools->get_array()));
    fields.erase("tools");
  }
  const bool empty = fields.empty();
  std::string& opening = owned_.emplace_front(json_text(boost::json::value(std::move(fields))));
  opening.pop_back();
  if (!empty) opening += ',';
  pieces_.reserve(24);
  add(opening);
}

void RequestBody::add_items(std::string_view json) {
  if (json.empty()) return;
  if (std::exchange(after_item_, true)) pieces_.emplace_back(",");
  pieces_.push_back(json);
}

void RequestBody::add_tools(std::string_view items) {
  if (items.empty() && extra_tools_.empty()) return;
  add(R"("tools":[)");
  add_items(items);
  add_items(extra_tools_);
  add("],");
}

}  // namespace libagent::detail
