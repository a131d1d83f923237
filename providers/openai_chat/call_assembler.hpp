#pragma once

#include "codec/reply/reply_builder.hpp"

#include <map>

namespace libagent::openai_chat {

/// Assigns streamed fragments to tool calls, for servers that omit, repeat, reuse or change indexes and ids.
class CallAssembler {
 public:
  explicit CallAssembler(ReplyBuilder& reply) : reply_(reply) {}

  void add_fragment(WireView fragment);
  void add_complete_call(WireView call);

 private:
  static constexpr std::int64_t no_index = -1;

  struct Fragment;

  /// Returns the part index of the call that `fragment` continues, or `std::nullopt` if it starts a call.
  std::optional<std::size_t> find_call(const Fragment& fragment);
  std::optional<std::size_t> find_call_for_new_index(const Fragment& fragment);
  bool continues_call(const Fragment& fragment, std::size_t part);
  void append_fragment(std::size_t part, const Fragment& fragment);

  ReplyBuilder& reply_;
  std::map<std::int64_t, std::size_t> latest_;  // By index; under `no_index`, the latest of all.
  std::map<std::pair<std::int64_t, std::string>, std::size_t> by_id_;
  bool ids_are_unstable_ = false;  // The server has given a new id to a fragment that repeated its call's name.
};

}  // namespace libagent::openai_chat
