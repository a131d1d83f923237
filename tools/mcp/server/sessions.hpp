#pragma once

#include "mcp/server/peer.hpp"

#include <list>

namespace libagent::mcp {

/// The sessions of handshake clients over HTTP. Safe on any thread.
class Sessions {
 public:
  explicit Sessions(std::size_t limit) : limit_(limit) {}

  /// Returns an id that cannot be guessed. At the limit, ends the session that was unused for longest.
  std::string add(std::shared_ptr<Peer> peer, std::string tenant);
  /// Null unless the session is there and is this tenant's.
  std::shared_ptr<Peer> find(std::string_view id, std::string_view tenant);
  /// Also cancels its requests.
  void remove(std::string_view id);

 private:
  struct Entry {
    std::string id;
    std::string tenant;
    std::shared_ptr<Peer> peer;
  };

  void erase(std::list<Entry>::iterator entry, bool let_calls_finish);

  std::size_t limit_;
  std::mutex mutex_;
  std::list<Entry> by_use_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_id_;
};

}  // namespace libagent::mcp
