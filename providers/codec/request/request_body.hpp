#pragma once

#include "support/namespace.hpp"

#include <boost/json/object.hpp>

#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

namespace libagent::detail {

/// A request's JSON as a list of pieces, most of them views of bytes that were encoded at an earlier step.
class RequestBody {
 public:
  /// Opens the object with `fields`, patched with `extra`. Tools in `extra` are added after the request's own.
  /// Throws `Error` with `invalid_config` if `extra` would replace the conversation.
  RequestBody(boost::json::object fields, const boost::json::object& extra);

  /// Returns a view of `json` that lasts as long as the body.
  std::string_view store(std::string json) { return owned_.emplace_front(std::move(json)); }
  /// `json` must outlive the body.
  void add(std::string_view json) {
    pieces_.push_back(json);
    after_item_ = !json.ends_with('[');
  }
  /// Adds `json`, unless it is empty, as items of the array that was opened last.
  void add_items(std::string_view json);
  void add_tools(std::string_view items);

  /// They last as long as the body.
  std::vector<std::string_view> take_pieces() { return std::move(pieces_); }

 private:
  std::forward_list<std::string> owned_;
  std::vector<std::string_view> pieces_;
  std::string_view extra_tools_;
  bool after_item_ = false;
};

}  // namespace libagent::detail
