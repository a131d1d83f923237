#include "support/protocols.hpp"

#include "codec/reply/reply_reader.hpp"

#include <fstream>
#include <sstream>

namespace libagent::testing {
namespace {

Target test_target(const Provider& provider, const std::string& model) {
  return {provider, model, find_model_profile(model), Url::parse("http://127.0.0.1", "base_url"), true};
}

}  // namespace

std::string spec_of(Protocol protocol) {
  constexpr std::array presets{"openai", "openai-responses", "anthropic", "gemini"};
  return presets.at(static_cast<std::size_t>(protocol)) + std::string(":test-model");
}

Protocol protocol_named(std::string_view name) { return find_provider(name).protocol; }

json::value read_json_file(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return json_of(text.str());
}

std::vector<std::filesystem::path> json_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == ".json") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::string sse(std::initializer_list<std::string_view> payloads) {
  std::string body;
  for (const auto payload : payloads) body.append("data: ").append(payload).append("\n\n");
  return body;
}

Reply decode(Protocol protocol, int status, std::string_view body, const std::function<std::size_t()>& next_size,
             ReplyObserver& observer) {
  const ReplyLimits limits;
  ReplyReader reader(codec_for(protocol), observer, limits);
  reader.on_head({.status = status});
  while (!body.empty()) {
    const std::string piece(body.substr(0, next_size()));
    reader.on_body(piece);
    body.remove_prefix(piece.size());
  }
  reader.end_response(true);
  return reader.take_reply();
}

std::string origin_of(const Provider& provider, const std::string& model) {
  return test_target(provider, model).origin;
}

json::value encode(const Provider& provider, const std::string& model, const Request& request) {
  const Target target = test_target(provider, model);
  RequestBody body = codec_for(target.protocol).encode(request, resolve_settings(request, {}, target), target);
  std::string text;
  for (const auto piece : body.take_pieces()) text += piece;
  return json_of(text);
}

}  // namespace libagent::testing
