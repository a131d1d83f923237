#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace libagent {

/// Remembers what was derived from an immutable object, such as its bytes in one provider's dialect, so that it is
/// computed once. Safe on any thread. Entries last as long as the memo, so keys must come from a small set.
class Memo {
 public:
  Memo() = default;
  Memo(const Memo&) = delete;
  Memo& operator=(const Memo&) = delete;
  ~Memo() { delete first_.load(std::memory_order_relaxed); }

  /// What `make()` gave when `key` was first asked for. A key is always used with one result type.
  template <class Make>
  const auto& get(std::size_t key, Make make) const {
    using Kept = Holder<decltype(make())>;
    Entry* first = first_.load(std::memory_order_acquire);
    for (const Entry* entry = first; entry != nullptr; entry = entry->next) {
      if (entry->key == key) return static_cast<const Kept*>(entry)->value;
    }
    auto* const added = new Kept(key, make());
    added->next = first;
    while (!first_.compare_exchange_weak(added->next, added, std::memory_order_acq_rel)) {
    }
    return std::as_const(added->value);
  }

 private:
  struct Entry {
    explicit Entry(std::size_t entry_key) : key(entry_key) {}
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    virtual ~Entry() { delete next; }

    std::size_t key;
    Entry* next = nullptr;
  };

  template <class T>
  struct Holder final : Entry {
    Holder(std::size_t entry_key, T made) : Entry(entry_key), value(std::move(made)) {}
    T value;
  };

  mutable std::atomic<Entry*> first_ = nullptr;
};

}  // namespace libagent
