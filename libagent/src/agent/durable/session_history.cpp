#include "agent/durable/session_history.hpp"

#include "agent/durable/stored_logs.hpp"
#include "agent/view/reduction.hpp"
#include "agent/view/view.hpp"
#include "support/async/offload.hpp"
#include "support/posix/random.hpp"
#include "support/text/message_size.hpp"

#include <algorithm>
#include <cstdint>

namespace libagent::detail {
namespace {

using SessionEntries = std::vector<record::SessionEntry>;

constexpr std::size_t min_saved_bytes = std::size_t{256} << 10;
constexpr std::size_t max_unpaged_bytes = std::size_t{2} << 20;
constexpr std::size_t min_page_size = 2;
constexpr std::size_t max_page_size = 32;

bool is_same_message(const Message& left, const Message& right) { return &left.parts() == &right.parts(); }

// Receives entries from the newest to the oldest, and reduces each immediately so that its media is freed.
class HistoryCollector {
 public:
  HistoryCollector(record::Compacted compacted, std::size_t max_media_bytes)
      : compacted_(std::move(compacted)), max_media_bytes_(max_media_bytes) {}

  void add_older_entries(SessionEntries page) {
    for (; !page.empty(); page.pop_back()) add_older_entry(std::move(page.back()));
  }

  LoadedHistory take_history(std::size_t checkpoint_end) {
    std::ranges::reverse(history_.entries);
    history_.entries = select_turns(std::move(history_.entries), compacted_);
    history_.intact_from = std::max(history_.intact_from, checkpoint_end);
    return std::move(history_);
  }

 private:
  void add_older_entry(record::SessionEntry entry) {
    const MessagePosition position = entry.position;
    history_.bytes += measure_size(entry.message).get_total_bytes();
    // `select_turns` omits a query that is a turn by itself, so its media must not displace older media.
    const bool is_unanswered = position.is_query && is_next_query_;
    is_next_query_ = position.is_query;
    Message reduced = reduce_message(entry.message, position, compacted_.reductions);
    if (is_unanswered || !is_same_message(reduced, entry.message))
      history_.intact_from = std::max(history_.intact_from, position.value + 1);
    if (is_unanswered) return;
    media_bytes_ += measure_size(reduced).media_bytes;
    if (media_bytes_ > max_media_bytes_)
      add_reduction(compacted_.reductions, {record::ReductionKind::media_omitted, 0, position.value});
    history_.entries.push_back({std::move(reduced), position});
  }

  record::Compacted compacted_;
  std::size_t max_media_bytes_;
  std::size_t media_bytes_ = 0;
  bool is_next_query_ = true;
  LoadedHistory history_;
};

// Returns how many entries before `end` can be read together so that at most one of them is known to be large.
std::size_t count_readable_entries(const SessionWindow& window, std::size_t end) {
  std::size_t large_count = 0;
  for (std::size_t index = window.large_positions.size(); index > 0; --index) {
    const std::size_t position = window.large_positions[index - 1];
    if (position < end && ++large_count == 2) return std::max<std::size_t>(1, end - position - 1);
  }
  return end;
}

asio::awaitable<SessionEntries> decode_page(std::vector<std::string> texts, std::size_t position) {
  const std::size_t bytes = count_bytes(texts);
  return offload_if_large(bytes, [texts = std::move(texts), position]() mutable {
    SessionEntries entries;
    entries.reserve(texts.size());
    for (auto& text : texts)
      entries.push_back(record::decode_session_entry(std::exchange(text, {}), position + entries.size()));
    return entries;
  });
}

// A checkpoint's first line is its id, and each other line is a position, a space and an entry.
asio::awaitable<SessionEntries> decode_checkpoint(std::string document, std::size_t start, std::size_t end) {
  const std::size_t bytes = document.size();
  return offload_if_large(bytes, [document = std::move(document), start, end] {
    SessionEntries entries;
    for (std::size_t line_end = document.find('\n'); line_end != std::string::npos;) {
      const std::string_view rest = std::string_view(document).substr(line_end + 1);
      line_end = document.find('\n', line_end + 1);
      const std::string_view line = rest.substr(0, rest.find('\n'));
      const std::size_t position = std::strtoull(std::string(line.substr(0, line.find(' '))).c_str(), nullptr, 10);
      if (position >= start && position < end)
        entries.push_back(record::decode_session_entry(line.substr(line.find(' ') + 1), position));
    }
    return entries;
  });
}

asio::awaitable<std::string> encode_checkpoint(const Checkpoint& checkpoint, const std::string& id) {
  return offload_if_large(checkpoint.window_bytes, [entries = checkpoint.entries, id] {
    std::string document = id;
    for (const auto& [message, position] : entries) {
      document.append("\n" + std::to_string(position.value) + " ");
      document.append(record::encode_session_entry(message, position.is_query));
    }
    return document;
  });
}

}  // namespace

DocumentKey make_checkpoint_key(const LogKey& session) { return {session, "libagent.window", "checkpoint"}; }

asio::awaitable<LoadedHistory> load_history(Memory memory, LogKey key, const SessionWindow& window, std::size_t end,
                                            const record::Compacted& compacted, std::size_t max_media_bytes) {
  std::optional<std::string> document;
  const bool has_checkpoint = window.checkpoint_end > window.start && window.checkpoint_end <= end;
  if (has_checkpoint) {
    const DocumentKey document_key = make_checkpoint_key(key);
    document = co_await memory->get(document_key);
    if (document && !document->starts_with(window.checkpoint_id)) document.reset();
  }
  const std::size_t start = document ? window.checkpoint_end : window.start;

  // The size of an entry is unknown until it is read, so a window that may be large is read in small pages.
  const bool is_paged = window.bytes > max_unpaged_bytes || (has_checkpoint && !document);
  HistoryCollector collector(compacted, max_media_bytes);
  for (std::size_t page_size = is_paged ? min_page_size : SIZE_MAX, position = end; position > start;) {
    const std::size_t count = std::min({page_size, position - start, count_readable_entries(window, position)});
    position -= count;
    auto texts = co_await read_entries(memory, key, position, count);
    page_size = count_bytes(texts) > max_inline_bytes ? min_page_size : std::min(2 * count, max_page_size);
    auto decoding = decode_page(std::move(texts), position);
    SessionEntries page = co_await std::move(decoding);
    collector.add_older_entries(std::move(page));
  }
  if (!document) co_return collector.take_history(0);
  auto decoding = decode_checkpoint(std::move(*document), window.start, start);
  SessionEntries older = co_await std::move(decoding);
  collector.add_older_entries(std::move(older));
  co_return collector.take_history(start);
}

std::optional<Checkpoint> plan_checkpoint(const RunState& state, const LoadedHistory& loaded) {
  if (loaded.bytes < min_saved_bytes) return std::nullopt;
  Checkpoint checkpoint;
  std::size_t intact_from = loaded.intact_from;
  for (std::size_t index = get_view_start(state); index < state.query_index; ++index) {
    const record::SessionEntry entry{get_visible_message(state, index, state.compacted.reductions),
                                     state.get_position(index)};
    if (!is_same_message(entry.message, state.messages[index]))
      intact_from = std::max(intact_from, entry.position.value + 1);
    checkpoint.window_bytes += measure_size(entry.message).get_total_bytes();
    checkpoint.entries.push_back(entry);
  }
  if (loaded.bytes < checkpoint.window_bytes + min_saved_bytes || intact_from <= state.compacted.position)
    return std::nullopt;
  // The checkpoint ends with a turn, so that the log never continues a turn that the checkpoint omits.
  const auto intact = std::ranges::find_if(checkpoint.entries, [&](const record::SessionEntry& entry) {
    return entry.position.is_query && entry.position.value >= intact_from;
  });
  checkpoint.end = intact != checkpoint.entries.end() ? intact->position.value : state.session_position.value();
  checkpoint.entries.erase(intact, checkpoint.entries.end());
  return checkpoint;
}

asio::awaitable<std::string> store_checkpoint(Memory memory, LogKey key, const Checkpoint& checkpoint) {
  std::string id = make_random_id("");
  auto encoding = encode_checkpoint(checkpoint, id);
  const std::string document = co_await std::move(encoding);
  const DocumentKey document_key = make_checkpoint_key(key);
  co_await memory->put(document_key, document);
  co_return id;
}

}  // namespace libagent::detail
