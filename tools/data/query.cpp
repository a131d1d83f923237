#include "data/query.hpp"

#include "support/json/json_parser.hpp"

#include <libagent/core/json.hpp>

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <algorithm>
#include <charconv>

namespace libagent::structured_data {
namespace {

json::value item_of(const std::string& key, json::value data) {
  json::object item;
  item["key"] = key;
  item["data"] = std::move(data);
  return item;
}

// `item_for` gives null for a document that is not wanted.
asio::awaitable<void> fill_from(Page& page, Scan& scan, std::function<json::value(const Document&)> item_for) {
  for (;;) {
    std::string passed = scan.last_key();
    const Document* document = co_await scan.next();
    if (document == nullptr && !scan.cut_short()) co_return;
    if (document != nullptr) {
      json::value item = item_for(*document);
      if (item.is_null() || page.add(std::move(item))) continue;
    }
    page.continue_at(passed);
    co_return;
  }
}

std::size_t offset_in(const std::string& cursor) {
  std::size_t offset = 0;
  const auto [end, error] = std::from_chars(cursor.data(), cursor.data() + cursor.size(), offset);
  if (cursor.empty() || (error == std::errc() && end == cursor.data() + cursor.size())) return offset;
  throw InvalidArguments("cursor must be the next_cursor that the same query gave.");
}

struct Match {
  json::value rank;
  Document document;
};

}  // namespace

asio::awaitable<const Document*> Scan::next() {
  constexpr std::size_t batch_size = 64;
  if (taken_ == batch_.size()) {
    if (documents_ > 0 && batch_.size() < batch_size) co_return nullptr;
    // The in-memory store never suspends, and a long scan must not keep the thread.
    const auto executor = co_await asio::this_coro::executor;
    if (documents_ > 0) co_await asio::post(executor, asio::use_awaitable);
    batch_ = co_await memory_.scan(after_, batch_size);
    taken_ = 0;
    if (batch_.empty()) co_return nullptr;
  }
  cut_short_ = documents_ >= limits_.max_scanned_documents || bytes_ >= limits_.max_scanned_bytes;
  if (cut_short_) co_return nullptr;
  const Document& document = batch_[taken_++];
  ++documents_;
  bytes_ += document.key.size() + document.value.size();
  after_.key = document.key;
  co_return &document;
}

bool Page::add(json::value item) {
  if (items_.size() == max_items_) return false;
  bytes_ += json_text(item).size() + 1;
  if (bytes_ > max_bytes_ && !items_.empty()) return false;
  items_.push_back(std::move(item));
  return true;
}

json::object Page::finish(std::string_view name) && {
  json::object reply;
  reply[name] = std::move(items_);
  reply["next_cursor"] = std::move(next_cursor_);
  return reply;
}

json::value parse_document(std::string_view text) {
  auto value = parse_json_verbatim(text);
  if (!value) throw Error(ErrorCode::store, "a stored document is not JSON");
  return std::move(*value);
}

asio::awaitable<void> fill_with_keys(Page& page, Scan& scan) {
  return fill_from(page, scan, [](const Document& document) { return json::value(document.key); });
}

asio::awaitable<void> fill_by_key(Page& page, Scan& scan, const Filter& filter) {
  return fill_from(page, scan, [&filter](const Document& document) {
    json::value data = parse_document(document.value);
    return filter.matches(data) ? item_of(document.key, std::move(data)) : json::value();
  });
}

asio::awaitable<void> fill_in_order(Page& page, Scan& scan, const Filter& filter, const Order& order,
                                    std::string cursor) {
  std::size_t at = offset_in(cursor);
  std::vector<Match> matches;
  while (const Document* document = co_await scan.next()) {
    const json::value data = parse_document(document->value);
    if (!filter.matches(data)) continue;
    Match& match = matches.emplace_back();
    match.document = *document;
    match.rank = order.path.empty() ? json::value(document->key) : field_of(data, order.path);
  }
  if (scan.cut_short()) {
    throw ToolError("This namespace is too large to put in order. Query it without order_by and descending.");
  }
  std::ranges::stable_sort(matches, [&](const Match& left, const Match& right) {
    return std::is_lt(order.descending ? compare(right.rank, left.rank) : compare(left.rank, right.rank));
  });
  while (at < matches.size() &&
         page.add(item_of(matches[at].document.key, parse_document(matches[at].document.value)))) {
    ++at;
  }
  if (at < matches.size()) page.continue_at(std::to_string(at));
}

}  // namespace libagent::structured_data
