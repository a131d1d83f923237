#include "support/json/json_parser.hpp"
#include "support/json/json_view.hpp"

#include <libagent/core/environment.hpp>
#include <libagent/core/error.hpp>
#include <libagent/core/json_mapping.hpp>
#include <libagent/core/text.hpp>
#include <libagent/mcp/endpoint.hpp>

#include <boost/locale/encoding_utf.hpp>

#include <fstream>
#include <unistd.h>

namespace libagent {
namespace {

[[noreturn]] void refuse_config(const std::string& why) { throw Error(ErrorCode::invalid_config, why); }

// Notepad and PowerShell put a byte order mark first, and may write UTF-16.
std::string config_as_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return std::string(bytes.substr(3));
  const bool little = bytes.starts_with("\xFF\xFE");
  if (!little && !bytes.starts_with("\xFE\xFF")) return std::string(bytes);
  std::u16string units;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    const auto byte = [&](bool second) { return static_cast<unsigned char>(bytes[second ? at + 1 : at]); };
    units += static_cast<char16_t>(byte(little) << 8U | byte(!little));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

json::value parse_config_json(const std::string& text) {
  auto parsed = parse_json_text(
      text + "\n", {.oversized_numbers = OversizedNumbers::preserve, .allow_comments_and_trailing_commas = true});
  if (parsed.value) return std::move(*parsed.value);
  const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, parsed.consumed_bytes), '\n');
  refuse_config("line " + std::to_string(line) + " is not valid JSON" + (is_valid_utf8(text) ? "" : " in UTF-8"));
}

// `NAME`, `env:NAME` or `NAME:-default`.
std::string config_variable(std::string_view inside, std::vector<Secret>* keys = nullptr) {
  if (inside.starts_with("input:")) refuse_config("${input:...} needs an editor's prompt; use ${env:NAME}");
  if (inside.starts_with("env:")) inside.remove_prefix(4);
  const std::size_t mark = inside.find(":-");
  const std::string name(inside.substr(0, mark));
  std::string value = first_variable({name == "userHome" ? "HOME" : name});
  if (keys != nullptr && names_a_secret(name)) keys->emplace_back(value);
  if (!value.empty()) return value;
  if (mark == std::string_view::npos) refuse_config("the variable " + name + " is not set");
  return std::string(inside.substr(mark + 2));
}

// `keys` gets the values of the variables whose names suggest a credential.
std::string config_text(JsonView value, std::string_view field, std::vector<Secret>* keys = nullptr) {
  if (!value) return "";
  if ((*value).is_structured()) refuse_config("`" + std::string(field) + "` must hold text");
  std::string text = detail::plain_text(*value);
  for (std::size_t open = text.find("${"); open != std::string::npos; open = text.find("${", open)) {
    const std::size_t close = text.find('}', open);
    if (close == std::string::npos) break;
    const std::string filled = config_variable(text.substr(open + 2, close - open - 2), keys);
    text.replace(open, close + 1 - open, filled);
    open += filled.size();
  }
  return text;
}

std::string with_home(std::string path) {
  return path == "~" || path.starts_with("~/") ? config_variable("HOME") + path.substr(1) : path;
}

Headers config_pairs(JsonView entry, std::string_view field, std::vector<Secret>* keys) {
  Headers pairs;
  if (!entry[field]) return pairs;
  if (!entry[field].is_object()) refuse_config("`" + std::string(field) + "` must be an object");
  for (const auto& [name, value] : (*entry[field]).get_object()) {
    if (!value.is_null()) pairs.emplace_back(name, config_text(value, field, keys));
  }
  return pairs;
}

MCPTransport config_transport(JsonView entry) {
  const std::string given =
      config_text(entry["type"].otherwise(entry["transport"]).otherwise(entry["transportType"]), "type");
  std::string type = lower_case(trim(given));
  std::erase_if(type, [](char c) { return c == '-' || c == '_'; });
  if (type.empty() || type == "remote") return MCPTransport::automatic;
  if (type == "stdio" || type == "local") return MCPTransport::stdio;
  if (type == "http" || type == "streamablehttp") return MCPTransport::streamable_http;
  if (type == "sse") return MCPTransport::sse;
  refuse_config("the type '" + given + "' is not one of stdio, http and sse");
}

MCPEndpoint config_endpoint(JsonView entry) {
  if (!entry.is_object()) refuse_config("it must be an object");
  std::vector<Secret> keys;
  MCPEndpoint server(with_home(std::string(trim(config_text(entry["command"], "command", &keys)))), {});
  const bool whole_line = !entry["args"] && server.command.find(' ') != std::string::npos;
  if (whole_line && access(server.command.c_str(), F_OK) != 0) server = MCPEndpoint(server.command);
  if (entry["args"] && !(*entry["args"]).is_array()) refuse_config("`args` must be an array");
  for (const auto& argument : entry["args"].items())
    server.args.push_back(with_home(config_text(argument, "args", &keys)));
  for (auto& variable : config_pairs(entry, "env", &keys)) server.env.insert(std::move(variable));
  server.cwd = with_home(config_text(entry["cwd"], "cwd"));
  server.url = config_text(entry["url"].otherwise(entry["serverUrl"]).otherwise(entry["httpUrl"]), "url", &keys);
  server.headers = config_pairs(entry, "headers", &keys);
  server.keys = std::move(keys);
  server.transport = config_transport(entry);
  if (server.command.empty() == server.url.empty()) refuse_config("it needs either `command` or `url`");
  return server;
}

bool config_flag(JsonView entry, std::string_view field, bool otherwise) {
  if (!entry[field]) return otherwise;
  const std::string text = lower_case(config_text(entry[field], field));
  if (text != "true" && text != "false") refuse_config("`" + std::string(field) + "` must be true or false");
  return text == "true";
}

}  // namespace

std::vector<MCPEndpoint> parse_mcp_config(std::string_view text) {
  const json::value document = parse_config_json(config_as_utf8(text));
  const JsonView root(document);
  const JsonView servers = root["mcpServers"].otherwise(root["servers"]).otherwise(root["mcp"]["servers"]);
  if (!servers.is_object()) refuse_config("there is no `mcpServers` object");
  std::vector<MCPEndpoint> endpoints;
  for (const auto& [name, entry] : (*servers).get_object()) {
    try {
      if (config_flag(entry, "disabled", false) || !config_flag(entry, "enabled", true)) continue;
      endpoints.emplace_back(config_endpoint(entry)).name = name;
    } catch (const Error& error) {
      refuse_config("the server '" + std::string(name) + "': " + error.what());
    }
  }
  return endpoints;
}

std::vector<MCPEndpoint> read_mcp_config(const std::string& path) {
  constexpr std::size_t max_bytes = std::size_t{16} << 20;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> piece{}; file && text.size() <= max_bytes;) {
    text.append(piece.data(), static_cast<std::size_t>(file.read(piece.data(), piece.size()).gcount()));
  }
  if (!file.eof()) refuse_config(path + (text.empty() ? " cannot be read" : " is larger than 16 MiB"));
  try {
    return parse_mcp_config(text);
  } catch (const Error& error) {
    refuse_config(path + ": " + error.what());
  }
}

}  // namespace libagent
