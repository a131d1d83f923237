#include "driver/http_llm.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/text.hpp>
#include <libagent/providers/make_llm.hpp>

namespace libagent {

LLM make_llm(std::string_view spec) { return make_llm(spec, LLMOptions()); }

LLM make_llm(std::string_view spec, LLMOptions options) {
  const std::size_t colon = spec.find(':');
  if (colon == std::string_view::npos) {
    throw Error(ErrorCode::invalid_config,
                "name a model as provider:model, such as openai:gpt-6-luna; got '" + std::string(spec) + "'");
  }
  return make_llm(find_provider(trim(spec.substr(0, colon))), std::string(trim(spec.substr(colon + 1))),
                  std::move(options));
}

LLM make_llm(const Provider& provider, std::string model, LLMOptions options) {
  if (model.empty()) throw Error(ErrorCode::invalid_config, "name a model after '" + provider.name + ":'");
  const RetryPolicy retry = options.retry;
  return with_retry(std::make_shared<HttpLLM>(provider, model, std::move(options)), retry);
}

}  // namespace libagent
