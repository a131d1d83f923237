#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace libagent::mcp {

inline constexpr std::string_view stateless_version = "2026-07-28";
/// Newest first.
inline constexpr std::array<std::string_view, 4> handshake_versions = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                                       "2024-11-05"};

/// Our own, static copy of `version`; null if it is not a handshake revision that we speak.
inline const std::string_view* find_handshake_version(std::string_view version) {
  const auto* const found = std::ranges::find(handshake_versions, version);
  return found != handshake_versions.end() ? found : nullptr;
}

// The keys of `_meta` in the stateless revision.
inline constexpr std::string_view version_key = "io.modelcontextprotocol/protocolVersion";
inline constexpr std::string_view capabilities_key = "io.modelcontextprotocol/clientCapabilities";
inline constexpr std::string_view client_info_key = "io.modelcontextprotocol/clientInfo";
inline constexpr std::string_view server_info_key = "io.modelcontextprotocol/serverInfo";
inline constexpr std::string_view log_level_key = "io.modelcontextprotocol/logLevel";
inline constexpr std::string_view subscription_key = "io.modelcontextprotocol/subscriptionId";

}  // namespace libagent::mcp
