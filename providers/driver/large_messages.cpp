#include "driver/large_messages.hpp"

#include "support/async/offload.hpp"
#include "support/text/message_size.hpp"

namespace libagent::detail {

bool claim_large_encoding(const Request& request, const Target& target) {
  if (measure_size(request.messages).get_total_bytes() <= max_inline_bytes) return false;
  const std::size_t key = target.dialect ^ std::hash<std::string_view>()("seen");
  std::size_t unseen_bytes = 0;
  for (const Message& message : request.messages)
    message.memo().get(key, [&] { return unseen_bytes += measure_size(message).get_total_bytes(); });
  return unseen_bytes > max_inline_bytes;
}

asio::awaitable<void> encode_off_loop(const Request& request, const ModelSettings& defaults, const Target& target) {
  return get_offload_executor().run(
      [request, target, settings = resolve_settings(request, defaults, target)](const std::stop_token& /*stop*/) {
        codec_for(target.protocol).encode(request, settings, target);
      });
}

}  // namespace libagent::detail
