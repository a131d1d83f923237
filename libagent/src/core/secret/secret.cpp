#include <libagent/core/secret.hpp>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <unordered_map>
#include <utility>

namespace libagent {
namespace {

constexpr std::size_t unmistakable_length = 8;

struct PrefixHash : std::hash<std::string_view> {
  using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name
};

struct LongestFirst {
  bool operator()(std::string_view a, std::string_view b) const {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  }
};

// Longest first, because a key that starts another must not leave the rest of that one readable.
struct KnownKeys {
  std::shared_mutex mutex;
  std::map<std::string, std::size_t, LongestFirst> holders;
  std::unordered_map<std::string, std::set<std::string_view>, PrefixHash, std::equal_to<>> by_prefix;
};

// Never destroyed: a host's static LLM may outlive any static of ours.
KnownKeys& known_keys() {
  static auto* const keys = new KnownKeys;
  return *keys;
}

std::size_t find_key(std::string_view text, std::string_view key, std::size_t from) {
  const void* found = memmem(text.data() + from, text.size() - from, key.data(), key.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

bool is_word_character(std::string_view text, std::size_t at) {
  return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
}

std::string without_key(std::string text, std::string_view key) {
  std::string cleared;
  std::size_t copied = 0;
  for (auto at = find_key(text, key, 0); at != std::string::npos; at = find_key(text, key, at + key.size())) {
    const bool inside_word = is_word_character(text, at - 1) || is_word_character(text, at + key.size());
    if (key.size() < unmistakable_length && inside_word) continue;
    cleared.append(text, copied, at - copied).append("[redacted]");
    copied = at + key.size();
  }
  if (copied == 0) return text;
  return cleared.append(text, copied);
}

void forget_key(const std::string* key) {
  auto& keys = known_keys();
  const std::unique_lock lock(keys.mutex);
  const auto entry = keys.holders.find(*key);
  if (--entry->second > 0) return;
  const auto alike = keys.by_prefix.find(key->substr(0, unmistakable_length));
  alike->second.erase(*key);
  if (alike->second.empty()) keys.by_prefix.erase(alike);
  keys.holders.erase(entry);
}

const std::string* remember_key(std::string key) {
  auto& keys = known_keys();
  const std::unique_lock lock(keys.mutex);
  const auto entry = keys.holders.try_emplace(std::move(key), 0).first;
  ++entry->second;
  keys.by_prefix[entry->first.substr(0, unmistakable_length)].insert(entry->first);
  return &entry->first;
}

// With a key for each of thousands of tenants, one pass over the text finds the few that are worth searching for.
std::set<std::string_view, LongestFirst> keys_in(std::string_view text, const KnownKeys& keys) {
  std::set<std::string_view, LongestFirst> found;
  for (; text.size() >= unmistakable_length; text.remove_prefix(1)) {
    const auto alike = keys.by_prefix.find(text.substr(0, unmistakable_length));
    if (alike == keys.by_prefix.end()) continue;
    for (const auto key : alike->second) {
      if (text.starts_with(key)) found.insert(key);
    }
  }
  return found;
}

}  // namespace

Secret::Secret(std::string value) {
  if (!value.empty()) value_.reset(remember_key(std::move(value)), forget_key);
}

std::string Secret::erase_from(std::string text) const {
  if (empty()) return text;
  return without_key(std::move(text), *value_);
}

std::string redact(std::string text, std::size_t min_length) {
  auto& keys = known_keys();
  const std::shared_lock lock(keys.mutex);
  const auto erase = [&](std::string_view key) {
    if (key.size() >= std::max(min_length, unmistakable_length)) text = without_key(std::move(text), key);
  };
  constexpr std::size_t few_keys = 64;
  if (keys.holders.size() <= few_keys) {
    for (const auto& [key, holders] : keys.holders) erase(key);
  } else {
    for (const auto key : keys_in(text, keys)) erase(key);
  }
  return text;
}

}  // namespace libagent
