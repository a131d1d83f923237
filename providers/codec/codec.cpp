#include "codec/codec.hpp"

#include "anthropic/anthropic.hpp"
#include "gemini/gemini.hpp"
#include "openai_chat/openai_chat.hpp"
#include "openai_responses/openai_responses.hpp"

#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <array>

namespace libagent::detail {
namespace {

bool expresses_any_output(const ToolSpec& /*output*/, const Target& /*target*/) { return true; }

Headers get_no_header_items(const Target& /*target*/) { return {}; }

Protocol select_protocol(const Provider& provider, const ModelProfile& profile, const Url& base_url) {
  // Azure's URL of a single deployment serves only Chat Completions.
  const bool is_served = profile.protocol && std::ranges::count(provider.other_protocols, *profile.protocol) > 0 &&
                         base_url.path.find("/deployments/") == std::string::npos;
  return is_served ? *profile.protocol : provider.protocol;
}

// Vendor data is valid only in the protocol that it came in, so a protocol other than the default is part of an origin.
std::string make_origin(const Provider& provider, const std::string& model, const std::string& host,
                        Protocol protocol) {
  constexpr std::array suffixes{"/chat", "/responses", "/messages", "/gemini"};
  return provider.name + ":" + model + "@" + host +
         (protocol == provider.protocol ? "" : suffixes.at(static_cast<std::size_t>(protocol)));
}

WireSchemaDialect get_schema_dialect(Protocol protocol, const ModelProfile& profile) {
  if (protocol == Protocol::anthropic || profile.requires_anthropic_schemas) return WireSchemaDialect::anthropic;
  return protocol == Protocol::gemini ? WireSchemaDialect::gemini : WireSchemaDialect::openai;
}

}  // namespace

Target::Target(const Provider& provider, std::string model_name, ModelProfile model_profile, const Url& base_url,
               bool streamed)
    : model(std::move(model_name)),
      profile(std::move(model_profile)),
      protocol(select_protocol(provider, profile, base_url)),
      origin(make_origin(provider, model, base_url.host, protocol)),
      quirks(provider.quirks),
      stream(streamed),
      schema_dialect(get_schema_dialect(protocol, profile)),
      dialect(boost::hash_value(std::tuple(protocol, schema_dialect, quirks.returns_reasoning,
                                           quirks.reasoning_with_calls, quirks.bounded_call_ids, quirks.short_call_ids,
                                           quirks.no_user_after_tool, quirks.document_urls, quirks.file_parts))) {}

const Codec& codec_for(Protocol protocol) {
  static constexpr Codec chat{openai_chat::path, get_no_header_items, openai_chat::encode, expresses_any_output,
                              openai_chat::make_decoder};
  static constexpr Codec responses{openai_responses::path, get_no_header_items, openai_responses::encode,
                                   expresses_any_output, openai_responses::make_decoder};
  static constexpr Codec messages{anthropic::path, anthropic::get_header_items, anthropic::encode,
                                  anthropic::expresses_output, anthropic::make_decoder};
  static constexpr Codec content{gemini::path, get_no_header_items, gemini::encode, expresses_any_output,
                                 gemini::make_decoder};
  switch (protocol) {
    case Protocol::openai_responses:
      return responses;
    case Protocol::anthropic:
      return messages;
    case Protocol::gemini:
      return content;
    case Protocol::openai_chat:
      break;
  }
  return chat;
}

}  // namespace libagent::detail
