#pragma once

#include "support/protocols.hpp"

/// Traffic that other projects recorded against real providers. It is not in this repository.
namespace libagent::testing {

std::filesystem::path recordings_folder();

struct RecordedExchange {
  std::string name;  ///< The four characters that end its file's name, and its place there: `ddfa/0`.
  Provider provider;
  json::value data;
  json::value next_request;  ///< The body of the request after it; null if there is none.

  /// See `testing::decode`.
  Reply decode(const std::function<std::size_t()>& next_size, ReplyObserver& observer) const;

  /// Whether the reply has calls, and the request that answered them was recorded.
  bool starts_loop() const;
  /// What the recorded follow-up adds to this exchange's request.
  std::vector<WireEntry> recorded_follow_up() const;
  /// The body that we send after decoding the reply, given the recorded results.
  json::value our_follow_up() const;
};

std::vector<RecordedExchange> recorded_exchanges();

}  // namespace libagent::testing
