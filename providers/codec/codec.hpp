#pragma once

#include "codec/reply/reply_builder.hpp"
#include "codec/reply/wire_view.hpp"
#include "codec/request/request_body.hpp"
#include "codec/request/request_settings.hpp"
#include "schema/wire_schema.hpp"

#include <libagent/net/url.hpp>
#include <libagent/providers/model_profile.hpp>
#include <libagent/providers/provider.hpp>

#include <memory>

namespace libagent::detail {

/// The model that a request is written for.
struct Target {
  Target(const Provider& provider, std::string model_name, ModelProfile model_profile, const Url& base_url,
         bool streamed);

  bool wrote(const Message& message) const { return message.origin() == origin; }

  std::string model;
  ModelProfile profile;
  Protocol protocol;
  std::string origin;
  Quirks quirks;
  bool stream;
  WireSchemaDialect schema_dialect;
  std::size_t dialect;  ///< Equal for targets that encode tools and messages alike; a key for `Memo`.
};

/// Reads the JSON of one reply into a `ReplyBuilder`. Error objects never reach it. Does no I/O.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  virtual void read_event(WireView event) = 0;
  virtual void read_whole(WireView body) = 0;
  /// Called once, after the last of either.
  virtual void finish() {}
  /// Returns the token with which the same request resumes the reply after the response that was just read, or "".
  /// If there is one, the next response is read into the same reply.
  virtual std::string take_continuation_token() { return ""; }
};

/// A protocol. Does no I/O and has no state.
struct Codec {
  /// What follows the base URL's path; perhaps with a query.
  std::string (*path)(const Target& target);
  /// Items that the target's requests need in list-valued headers, besides any that the host sets.
  Headers (*get_header_items)(const Target& target);
  /// The body refers to the request.
  RequestBody (*encode)(const Request& request, const RequestSettings& settings, const Target& target);
  /// Whether the protocol can give the target this schema for an answer.
  bool (*expresses_output)(const ToolSpec& output, const Target& target);
  std::unique_ptr<Decoder> (*make_decoder)(ReplyBuilder& reply);
};

const Codec& codec_for(Protocol protocol);

}  // namespace libagent::detail
