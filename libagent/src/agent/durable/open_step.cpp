#include "agent/durable/open_step.hpp"

#include "agent/durable/stored_logs.hpp"
#include "agent/view/reduction.hpp"
#include "support/async/offload.hpp"
#include "support/text/message_size.hpp"

namespace libagent::detail {
namespace {

constexpr std::size_t max_inline_result_bytes = std::size_t{64} << 10;
// A document's key is one of these, followed by the index of the call or of the added message.
constexpr char result_prefix = 'r';
constexpr char added_prefix = 'm';
constexpr std::size_t first_added_entry = 2;  // After the calls and their results.

DocumentKey make_step_key(const LogKey& session, const std::string& key) { return {session, "libagent.step", key}; }

bool is_shortened_in_metadata(const MessageSize& size) {
  return size.media_count > 0 || size.get_total_bytes() > max_inline_result_bytes;
}

std::vector<std::string> find_document_keys(const RunState& run) {
  std::vector<std::string> keys;
  for (std::size_t index = 0; index < run.open_calls.size(); ++index) {
    const auto& result = run.open_calls[index].result;
    if (result && is_shortened_in_metadata(measure_size(*result)))
      keys.push_back(result_prefix + std::to_string(index));
  }
  for (std::size_t index = 0; index < run.added_messages.size(); ++index) {
    if (is_shortened_in_metadata(measure_size(run.added_messages[index])))
      keys.push_back(added_prefix + std::to_string(index));
  }
  return keys;
}

std::size_t get_key_index(const std::string& key) { return std::strtoull(key.c_str() + 1, nullptr, 10); }

asio::awaitable<std::string> encode_step_document(const RunState& run, const std::string& key) {
  const std::size_t index = get_key_index(key);
  const Message message = key.starts_with(added_prefix) ? run.added_messages[index]
                                                        : Message(Role::tool, {run.open_calls[index].result.value()});
  return offload_if_large(measure_size(message).get_total_bytes(),
                          [message] { return record::encode_session_entry(message, false); });
}

std::vector<std::string> merge_step_documents(std::vector<std::string> entries,
                                              const std::vector<Document>& documents) {
  std::vector<Part> results = record::decode_message(entries.at(1)).parts();
  for (const auto& [key, value] : documents) {
    if (key.starts_with(result_prefix)) {
      results.at(get_key_index(key)) = record::decode_message(value).parts().at(0);
    } else {
      entries.at(first_added_entry + get_key_index(key)) = value;
    }
  }
  entries[1] = record::encode(Message(Role::tool, std::move(results)));
  return entries;
}

}  // namespace

void OpenStep::remove_nested_call(const std::string& call_id) {
  std::erase_if(nested_calls_, [&](const ToolCall& call) { return call.id == call_id; });
}

asio::awaitable<void> OpenStep::store_documents(LogKey session) {
  const auto permit = co_await document_lock_.acquire();
  if (std::exchange(message_count_, run_.messages.size()) != run_.messages.size()) step_keys_.clear();
  const std::vector<std::string> keys = find_document_keys(run_);
  for (const std::string& key : keys) {
    if (step_keys_.contains(key) || run_.messages.size() != message_count_) continue;
    auto encoding = encode_step_document(run_, key);
    const std::string value = co_await std::move(encoding);
    all_keys_.insert(key);
    const DocumentKey document_key = make_step_key(session, key);
    const Memory store = writer_.fence_store(LogKind::session);
    co_await store->put(document_key, value);
    step_keys_.insert(key);
  }
}

void OpenStep::encode(SessionMetadata& metadata) const {
  if (!nested_calls_.empty()) {
    RunState interrupted;
    interrupted.apply(record::MessageAppended{Message(Role::assistant, {nested_calls_.begin(), nested_calls_.end()})});
    for (std::size_t index = 0; index < nested_calls_.size(); ++index) interrupted.apply(record::CallStarted{index});
    return OpenStep(writer_, interrupted).encode(metadata);
  }
  if (run_.open_calls.empty()) return;
  std::vector<Part> results(run_.open_calls.size());
  for (auto& ended : run_.make_interrupted_results())
    results[ended.index] = shorten_result(ended.result, max_inline_result_bytes);
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (const auto& result = run_.open_calls[index].result)
      results[index] = shorten_result(*result, max_inline_result_bytes);
  }
  metadata.open_step = {record::encode(run_.messages.back()), record::encode(Message(Role::tool, std::move(results)))};
  const std::vector<record::Reduction> limits{{record::ReductionKind::media_omitted, 0, 1},
                                              {record::ReductionKind::text_excerpt, 0, 1, max_inline_result_bytes}};
  for (const Message& added : run_.added_messages)
    metadata.open_step.push_back(record::encode_session_entry(reduce_message(added, {}, limits), false));
  if (message_count_ == run_.messages.size()) metadata.open_step_documents.assign(step_keys_.begin(), step_keys_.end());
}

asio::awaitable<void> OpenStep::erase_documents(LogKey session) {
  step_keys_.clear();
  std::vector<std::string> keys(all_keys_.begin(), all_keys_.end());
  all_keys_.clear();
  return erase_step_documents(writer_.fence_store(LogKind::session), std::move(session), std::move(keys));
}

asio::awaitable<std::vector<std::string>> load_open_step(Memory memory, LogKey session, SessionMetadata metadata) {
  std::vector<Document> documents;
  std::size_t bytes = 0;
  for (const std::string& key : metadata.open_step_documents) {
    const DocumentKey document_key = make_step_key(session, key);
    auto value = co_await memory->get(document_key);
    if (!value) continue;
    bytes += value->size();
    documents.push_back({key, std::move(*value)});
  }
  if (documents.empty()) co_return std::move(metadata.open_step);
  auto merge = [entries = std::move(metadata.open_step), documents = std::move(documents)] {
    return merge_step_documents(entries, documents);
  };
  auto merging = offload_if_large(bytes, std::move(merge));
  co_return co_await std::move(merging);
}

asio::awaitable<void> erase_step_documents(Memory memory, LogKey session, std::vector<std::string> keys) {
  for (const std::string& key : keys) {
    const DocumentKey document_key = make_step_key(session, key);
    co_await memory->erase(document_key);
  }
}

}  // namespace libagent::detail
