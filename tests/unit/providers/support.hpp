#pragma once

#include "support/protocols.hpp"

namespace libagent::testing::codecs {

/// Decodes `body` whole, after checking that it gives the same a byte at a time.
inline Reply decoded(Protocol protocol, std::string_view body) {
  ReplyObserver nobody;
  const Reply split = decode(protocol, 200, body, [] { return 1; }, nobody);
  Reply whole = decode(protocol, 200, body, [] { return std::string::npos; }, nobody);
  EXPECT_EQ(split.text(), whole.text());
  EXPECT_EQ(split.parts.size(), whole.parts.size());
  return whole;
}

inline ProviderFailure failure_from(Protocol protocol, std::string_view body, int status = 200) {
  ReplyObserver nobody;
  return thrown_by<ProviderFailure>([&] { decode(protocol, status, body, [] { return 7; }, nobody); });
}

inline ToolSpec spec_with(std::string_view schema, std::string name = "f") {
  return {std::move(name), "Does it.", Schema(json_of(schema))};
}

/// The body for `provider:model`.
inline json::value body_for(const std::string& spec, const Request& request) {
  return encode(find_provider(spec.substr(0, spec.find(':'))), spec.substr(spec.find(':') + 1), request);
}

/// An assistant message that `provider:model` wrote.
inline Message written_by(const std::string& spec, std::vector<Part> parts) {
  return {Role::assistant, std::move(parts),
          origin_of(find_provider(spec.substr(0, spec.find(':'))), spec.substr(spec.find(':') + 1))};
}

inline Message result_for(std::string id, Content content, bool is_error = false) {
  return {Role::tool, {ToolResult{std::move(id), "f", std::move(content), is_error}}};
}

/// The JSON text at `pointer`, or "absent".
inline std::string at(const json::value& value, std::string_view pointer) {
  boost::system::error_code missing;
  const auto* found = value.find_pointer(pointer, missing);
  return found != nullptr ? json_text(*found) : "absent";
}

}  // namespace libagent::testing::codecs
