#include <libagent/core/error.hpp>
#include <libagent/providers/provider.hpp>

#include <boost/algorithm/string/join.hpp>

#include <algorithm>
#include <mutex>

namespace libagent {
namespace {

// Returns `provider` under another name, with only one of its protocols.
Provider pin_protocol(Provider provider, std::string name, Protocol protocol) {
  provider.name = std::move(name);
  provider.protocol = protocol;
  provider.other_protocols.clear();
  return provider;
}

std::vector<Provider> make_presets() {
  using Effort = ReasoningEffort;
  const std::vector efforts_to_high{Effort::none, Effort::low, Effort::medium, Effort::high};
  // Together and Fireworks stop at about 2,048 tokens unless they are given a limit.
  constexpr int large_max_tokens = 32768;
  const Quirks local{.output_schema_in_prompt = true};
  const Provider openai{
      .name = "openai",
      .base_url = "https://api.openai.com/v1",
      .key_variables = {"OPENAI_API_KEY"},
      .base_url_variables = {"OPENAI_BASE_URL"},
      .quirks = {.native_output = NativeOutput::always,
                 .max_tokens_field = "max_completion_tokens",
                 .bounded_call_ids = true,
                 .efforts = {Effort::none, Effort::minimal, Effort::low, Effort::medium, Effort::high, Effort::xhigh}},
      .other_protocols = {Protocol::openai_responses},
      .header_variables = {{"openai-organization", "OPENAI_ORG_ID"}, {"openai-project", "OPENAI_PROJECT_ID"}}};
  Provider azure{.name = "azure",
                 .api_path = "/openai/v1",
                 .key_variables = {"AZURE_OPENAI_API_KEY"},
                 .base_url_variables = {"AZURE_OPENAI_ENDPOINT"},
                 .key_header = "api-key",
                 .key_prefix = "",
                 .quirks = openai.quirks,
                 .other_protocols = openai.other_protocols};
  azure.quirks.file_parts = false;
  return {
      openai,
      pin_protocol(openai, "openai-chat", Protocol::openai_chat),
      pin_protocol(openai, "openai-responses", Protocol::openai_responses),
      azure,
      pin_protocol(azure, "azure-chat", Protocol::openai_chat),
      pin_protocol(azure, "azure-responses", Protocol::openai_responses),
      {.name = "anthropic",
       .protocol = Protocol::anthropic,
       .base_url = "https://api.anthropic.com",
       .api_path = "/v1",
       .key_variables = {"ANTHROPIC_API_KEY"},
       .base_url_variables = {"ANTHROPIC_BASE_URL"},
       .key_header = "x-api-key",
       .key_prefix = "",
       .headers = {{"anthropic-version", "2023-06-01"}},
       .quirks = {.native_output = NativeOutput::always},
       .token_variables = {"ANTHROPIC_AUTH_TOKEN"}},
      {.name = "gemini",
       .protocol = Protocol::gemini,
       .base_url = "https://generativelanguage.googleapis.com",
       .api_path = "/v1beta",
       .key_variables = {"GOOGLE_API_KEY", "GEMINI_API_KEY"},
       .base_url_variables = {"GOOGLE_GEMINI_BASE_URL"},
       .key_header = "x-goog-api-key",
       .key_prefix = ""},
      {.name = "mistral",
       .base_url = "https://api.mistral.ai",
       .api_path = "/v1",
       .key_variables = {"MISTRAL_API_KEY"},
       .quirks = {.seed_field = "random_seed",
                  .stream_options = false,
                  .short_call_ids = true,
                  .no_user_after_tool = true,
                  .document_urls = true}},
      {.name = "deepseek",
       .base_url = "https://api.deepseek.com",
       .key_variables = {"DEEPSEEK_API_KEY"},
       .quirks = {.native_output = NativeOutput::never,
                  .effort_field = EffortField::thinking_switch,
                  .reasoning_with_calls = true,
                  .efforts = {Effort::none, Effort::low, Effort::medium, Effort::high, Effort::xhigh, Effort::max}}},
      {.name = "openrouter",
       .base_url = "https://openrouter.ai/api/v1",
       .key_variables = {"OPENROUTER_API_KEY"},
       .quirks = {.effort_field = EffortField::reasoning_object, .forwards_cache_control = true}},
      {.name = "together",
       .base_url = "https://api.together.xyz",
       .api_path = "/v1",
       .key_variables = {"TOGETHER_API_KEY"},
       .base_url_variables = {"TOGETHER_BASE_URL"},
       .quirks = {.efforts = efforts_to_high,
                  .default_max_tokens = large_max_tokens,
                  .truncates_max_tokens = true,
                  .output_schema_in_prompt = true}},
      {.name = "fireworks",
       .base_url = "https://api.fireworks.ai/inference",
       .api_path = "/v1",
       .key_variables = {"FIREWORKS_API_KEY"},
       .base_url_variables = {"FIREWORKS_BASE_URL"},
       .quirks = {.default_max_tokens = large_max_tokens,
                  .default_unstreamed_max_tokens = 4096,
                  .truncates_max_tokens = true,
                  .output_schema_in_prompt = true}},
      {.name = "groq",
       .base_url = "https://api.groq.com",
       .api_path = "/openai/v1",
       .key_variables = {"GROQ_API_KEY"},
       .base_url_variables = {"GROQ_BASE_URL"},
       .quirks = {.native_output = NativeOutput::never, .efforts = efforts_to_high}},
      {.name = "ollama",
       .base_url = "http://localhost:11434",
       .api_path = "/v1",
       .key_variables = {"OLLAMA_API_KEY"},
       .needs_key = false,
       .quirks = local},
      {.name = "llamacpp", .base_url = "http://localhost:8080", .api_path = "/v1", .needs_key = false, .quirks = local},
      {.name = "vllm",
       .base_url = "http://localhost:8000",
       .api_path = "/v1",
       .needs_key = false,
       .quirks = {.file_parts = false, .output_schema_in_prompt = true}},
  };
}

struct ProviderTable {
  std::mutex mutex;
  std::vector<Provider> rows = make_presets();
};

ProviderTable& provider_table() {
  static ProviderTable table;
  return table;
}

}  // namespace

void register_provider(Provider provider) {
  auto& table = provider_table();
  const std::scoped_lock lock(table.mutex);
  if (provider.name.empty() || provider.name.find(':') != std::string::npos) {
    throw Error(ErrorCode::invalid_config, "a provider needs a name without a colon");
  }
  if (std::ranges::count(table.rows, provider.name, &Provider::name) > 0) {
    throw Error(ErrorCode::invalid_config, "there is a provider named '" + provider.name + "' already");
  }
  table.rows.push_back(std::move(provider));
}

Provider find_provider(std::string_view name) {
  auto& table = provider_table();
  {
    const std::scoped_lock lock(table.mutex);
    const auto found = std::ranges::find(table.rows, name, &Provider::name);
    if (found != table.rows.end()) return *found;
  }
  throw Error(ErrorCode::invalid_config, "there is no provider named '" + std::string(name) +
                                             "'. The providers are: " + boost::algorithm::join(provider_names(), ", "));
}

std::vector<std::string> provider_names() {
  auto& table = provider_table();
  const std::scoped_lock lock(table.mutex);
  std::vector<std::string> names;
  names.reserve(table.rows.size());
  for (const auto& row : table.rows) names.push_back(row.name);
  return names;
}

}  // namespace libagent
