#pragma once

#include "data/filter.hpp"

#include <libagent/tools/structured_data.hpp>

namespace libagent::structured_data {

/// Reads the documents of one namespace by key, as far as one call may.
class Scan {
 public:
  Scan(BaseMemory& memory, DocumentKey after, const StructuredDataOptions& limits)
      : memory_(memory), after_(std::move(after)), limits_(limits) {}

  /// Null at the end and at a limit. It lasts until the next call.
  boost::asio::awaitable<const Document*> next();
  /// Whether a limit left documents unread.
  bool cut_short() const { return cut_short_; }
  const std::string& last_key() const { return after_.key; }

 private:
  BaseMemory& memory_;
  DocumentKey after_;
  const StructuredDataOptions& limits_;
  std::vector<Document> batch_;
  std::size_t taken_ = 0;
  std::size_t documents_ = 0;
  std::size_t bytes_ = 0;
  bool cut_short_ = false;
};

/// One reply's items, and where the next reply starts.
class Page {
 public:
  Page(std::size_t max_items, std::size_t max_bytes) : max_items_(max_items), max_bytes_(max_bytes) {}

  /// False if there is no room.
  bool add(boost::json::value item);
  void continue_at(std::string_view cursor) { next_cursor_ = cursor; }
  /// `{name: [...], "next_cursor": text or null}`.
  boost::json::object finish(std::string_view name) &&;

 private:
  std::size_t max_items_;
  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  boost::json::array items_;
  boost::json::value next_cursor_;
};

struct Order {
  std::string path;  ///< Empty for the order of keys.
  bool descending = false;
};

/// Throws `Error` with `store` if `text` is not JSON.
boost::json::value parse_document(std::string_view text);

/// These two give a key as the cursor, so paging stays right while documents come and go.
boost::asio::awaitable<void> fill_with_keys(Page& page, Scan& scan);
boost::asio::awaitable<void> fill_by_key(Page& page, Scan& scan, const Filter& filter);
/// The cursor is a count of documents to skip. Throws `ToolError` if `scan` cannot reach them all.
boost::asio::awaitable<void> fill_in_order(Page& page, Scan& scan, const Filter& filter, const Order& order,
                                           std::string cursor);

}  // namespace libagent::structured_data
