#include "mcp/wire/rpc.hpp"

#include <libagent/core/secret.hpp>
#include <libagent/core/text.hpp>

#include <charconv>
#include <utility>

namespace libagent {

MCPError::MCPError(int rpc_code, std::string message, boost::json::value data, int http_status)
    : Error(ErrorCode::bad_request, std::move(message), {.status = http_status}),
      rpc_code_(rpc_code),
      data_(std::make_shared<const boost::json::value>(std::move(data))) {}

namespace mcp {

RpcMessage::RpcMessage(json::value message) : id(take_member(message, "id")) {
  const JsonView view(message);
  const bool usable_id = id.is_string() || id.is_int64() || id.is_uint64();
  if (!usable_id && !std::exchange(id, nullptr).is_null()) return;
  if (view["jsonrpc"].text() != "2.0") return;
  if (view["method"].is_string()) {
    method = view["method"].text();
    body = take_member(message, "params");
    if (body.is_object() || body.is_null()) kind = usable_id ? Kind::request : Kind::notification;
  } else if (view["error"]) {
    body = take_member(message, "error");
    kind = Kind::error;
  } else if (usable_id && message.get_object().contains("result")) {
    body = take_member(message, "result");
    kind = Kind::result;
  }
}

MCPError RpcMessage::error(int http_status) const {
  const JsonView view(body);
  const JsonView code = view["code"];
  const bool usable = code && (*code).is_int64() && std::in_range<int>((*code).get_int64());
  return {usable ? static_cast<int>((*code).get_int64()) : rpc_code::internal,
          clip(redact(std::string(view["message"].otherwise(view).text())), 4096),
          view["data"] ? *view["data"] : json::value(), http_status};
}

std::string request_text(std::int64_t id, std::string_view method, std::string_view params) {
  std::string text;
  text.reserve(method.size() + params.size() + 72);
  text.append(R"({"jsonrpc":"2.0","id":)").append(std::to_string(id)).append(R"(,"method":")").append(method);
  text.append(R"(","params":)").append(params).append("}");
  return text;
}

std::string notification_text(std::string_view method, std::string_view params) {
  return std::string(R"({"jsonrpc":"2.0","method":")").append(method).append(R"(","params":)").append(params) + "}";
}

std::string open_result(const json::value& id) {
  std::string text;
  text.reserve(256);
  text += R"({"jsonrpc":"2.0","id":)";
  append_json(text, id);
  text += R"(,"result":)";
  return text;
}

std::string result_message(const json::value& id, std::string_view result) {
  return open_result(id).append(result) + "}";
}

std::string error_text(const json::value& id, const MCPError& error) {
  json::object details{{"code", error.rpc_code()}, {"message", error.what()}};
  if (!error.data().is_null()) details["data"] = error.data();
  json::object message{{"jsonrpc", "2.0"}};
  message["id"] = id;
  message["error"] = std::move(details);
  return json_text(message);
}

std::int64_t id_at_an_end(std::string_view line) {
  constexpr std::string_view key = R"("id":)";
  line = trim(line);
  std::size_t at = line.substr(0, line.find_first_of("{[", 1)).find(key);
  const bool leads = at != std::string_view::npos;
  if (!leads) at = line.rfind(key);
  if (!line.starts_with('{') || at == std::string_view::npos) return 0;
  const std::string_view rest = trim(line.substr(at + key.size()));
  std::int64_t id = 0;
  std::from_chars(rest.data(), rest.data() + rest.size(), id);
  return leads || rest.find('}') == rest.size() - 1 ? id : 0;
}

json::value take_member(json::value& object, std::string_view key) {
  json::value* const found = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  if (found == nullptr) return nullptr;
  return std::move(*found);
}

}  // namespace mcp
}  // namespace libagent
