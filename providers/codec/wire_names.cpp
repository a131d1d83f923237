#include "codec/wire_names.hpp"

#include <boost/crc.hpp>

#include <algorithm>

namespace libagent::detail {
namespace {

constexpr std::string_view alphanumerics = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr std::size_t max_name_length = 64;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_alphanumeric(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_name_character(char c) { return is_alphanumeric(c) || c == '_' || c == '-'; }

bool starts_legally(std::string_view name) { return !name.empty() && !is_digit(name.front()) && name.front() != '-'; }

}  // namespace

// CRC-64, because std::hash may differ between the processes that continue one conversation.
std::string make_name_digest(std::string_view text) {
  boost::crc_optimal<64, 0x42F0E1EBA9EA3693, ~0ULL, ~0ULL, true, true> crc;
  crc.process_bytes(text.data(), text.size());
  std::string letters;
  for (auto rest = crc.checksum(); letters.size() < name_digest_length; rest /= alphanumerics.size()) {
    letters += alphanumerics[rest % alphanumerics.size()];
  }
  return letters;
}

std::string wire_tool_name(std::string_view name) {
  if (starts_legally(name) && name.size() <= max_name_length && std::ranges::all_of(name, is_name_character)) {
    return std::string(name);
  }
  std::string likeness = (starts_legally(name) ? "" : "_") + std::string(name);
  likeness.resize(std::min(likeness.size(), max_name_length - name_digest_length - 1));
  std::ranges::replace_if(likeness, [](char c) { return !is_name_character(c); }, '_');
  return likeness + '_' + make_name_digest(name);
}

void restore_tool_names(Reply& reply, const ToolSpecs& tools) {
  static const std::size_t memo_key = std::hash<std::string_view>()("changed tool names");
  if (tools.empty()) return;
  const auto& originals = tools.memo().get(memo_key, [&] {
    std::map<std::string, std::string> changed;
    for (const auto& tool : tools.all()) {
      if (auto wire = wire_tool_name(tool.name); wire != tool.name) changed.emplace(std::move(wire), tool.name);
    }
    return changed;
  });
  for (auto& part : reply.parts) {
    auto* call = std::get_if<ToolCall>(&part);
    if (call != nullptr && originals.contains(call->name)) call->name = originals.at(call->name);
  }
}

bool is_issued_call_id(std::string_view id) { return !id.empty() && !id.starts_with(own_call_id_prefix); }

std::string wire_call_id(std::string_view id, std::size_t max_length) {
  const bool legal = !id.empty() && id.size() <= max_length && std::ranges::all_of(id, is_name_character);
  return legal ? std::string(id) : "call_" + make_name_digest(id);
}

std::string short_call_id(std::string_view id) {
  return id.size() == name_digest_length && std::ranges::all_of(id, is_alphanumeric) ? std::string(id)
                                                                                     : make_name_digest(id);
}

}  // namespace libagent::detail
