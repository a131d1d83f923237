#pragma once

#include <boost/endian/conversion.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// A batch of signals is a topic and a payload for each. Both are fields: a 32-bit little-endian size, and the bytes.
namespace libagent::sql {

inline constexpr std::size_t field_header_bytes = sizeof(std::uint32_t);

inline void append_field(std::string& batch, std::string_view field) {
  std::array<unsigned char, field_header_bytes> header{};
  boost::endian::store_little_u32(header.data(), static_cast<std::uint32_t>(field.size()));
  batch.append(reinterpret_cast<const char*>(header.data()), header.size()).append(field);
}

/// Removes the first field from `batch`. Returns `std::nullopt`, and removes nothing, if it has no complete field.
inline std::optional<std::string_view> take_field(std::string_view& batch) {
  if (batch.size() < field_header_bytes) return std::nullopt;
  const std::size_t size = boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(batch.data()));
  if (size > batch.size() - field_header_bytes) return std::nullopt;
  const std::string_view field = batch.substr(field_header_bytes, size);
  batch.remove_prefix(field_header_bytes + size);
  return field;
}

}  // namespace libagent::sql
