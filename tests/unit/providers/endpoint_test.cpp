#include "driver/endpoint.hpp"

#include "unit/providers/support.hpp"

// Nothing here connects: the addresses are only compared.
namespace libagent::testing::codecs {
namespace {

std::string address_of(const char* name, const char* base_url = "") {
  Provider provider = find_provider(name);
  provider.base_url_variables.clear();
  const Endpoint endpoint(provider, {.base_url = base_url, .api_key = test_key});
  return (endpoint.url.tls ? "https://" : "http://") + endpoint.url.authority() + endpoint.target("/*");
}

TEST(Presets, HaveTheirProvidersAddresses) {
  EXPECT_EQ(address_of("openai"), "https://api.openai.com:443/v1/*");
  EXPECT_EQ(address_of("openai-responses"), "https://api.openai.com:443/v1/*");
  EXPECT_EQ(address_of("anthropic"), "https://api.anthropic.com:443/v1/*");
  EXPECT_EQ(address_of("gemini"), "https://generativelanguage.googleapis.com:443/v1beta/*");
  EXPECT_EQ(address_of("mistral"), "https://api.mistral.ai:443/v1/*");
  EXPECT_EQ(address_of("deepseek"), "https://api.deepseek.com:443/*");
  EXPECT_EQ(address_of("openrouter"), "https://openrouter.ai:443/api/v1/*");
  EXPECT_EQ(address_of("together"), "https://api.together.xyz:443/v1/*");
  EXPECT_EQ(address_of("fireworks"), "https://api.fireworks.ai:443/inference/v1/*");
  EXPECT_EQ(address_of("groq"), "https://api.groq.com:443/openai/v1/*");
  EXPECT_EQ(address_of("ollama"), "http://localhost:11434/v1/*");
  EXPECT_EQ(address_of("llamacpp"), "http://localhost:8080/v1/*");
  EXPECT_EQ(address_of("vllm"), "http://localhost:8000/v1/*");
  EXPECT_THAT(thrown_by([] { address_of("azure"); }).what(), HasSubstr("needs a base_url"));
}

TEST(Presets, BracketsInAQueryAreEncoded) {
  EXPECT_EQ(address_of("vllm", "http://[::1]:1/v1?filter[tenant]=a"), "http://[::1]:1/v1/*?filter%5Btenant%5D=a");
}

TEST(Presets, ABareBaseUrlGetsItsVersion) {
  EXPECT_EQ(address_of("together", "http://127.0.0.1:1"), "http://127.0.0.1:1/v1/*");
}

TEST(Presets, ABaseUrlWithItsVersionIsLeftAlone) {
  EXPECT_EQ(address_of("anthropic", "http://127.0.0.1:1/v1/"), "http://127.0.0.1:1/v1/*");
  EXPECT_EQ(address_of("gemini", "http://127.0.0.1:1/v1alpha"), "http://127.0.0.1:1/v1alpha/*");
  EXPECT_EQ(address_of("groq", "http://127.0.0.1:1/openai/v1"), "http://127.0.0.1:1/openai/v1/*");
  EXPECT_EQ(address_of("azure", "http://127.0.0.1:1/openai/"), "http://127.0.0.1:1/openai/v1/*");
  EXPECT_EQ(address_of("azure", "http://127.0.0.1:1/openai/deployments/d?api-version=2024-12-01-preview"),
            "http://127.0.0.1:1/openai/deployments/d/*?api-version=2024-12-01-preview");
}

TEST(Presets, TheOptionBeatsTheVariable) {
  const ScopedVariable url("ANTHROPIC_BASE_URL", "http://127.0.0.1:1");
  const ScopedVariable key("ANTHROPIC_API_KEY", "from-the-environment\n");
  const Endpoint implied(find_provider("anthropic"), {});
  EXPECT_EQ(implied.url.port, 1);
  EXPECT_EQ(implied.key.reveal(), "from-the-environment");
  const Endpoint stated(find_provider("anthropic"), {.base_url = "http://127.0.0.1:2", .api_key = test_key});
  EXPECT_EQ(stated.url.port, 2);
  EXPECT_EQ(stated.key.reveal(), test_key);
}

TEST(Presets, AKeyInTheEnvironmentNeverChoosesOrReachesAnotherProvider) {
  const ScopedVariable openai("OPENAI_API_KEY", test_key);
  const ScopedVariable mistral("MISTRAL_API_KEY", nullptr);
  EXPECT_THAT(thrown_by([] { make_llm("gpt-4o-mini"); }).what(), HasSubstr("provider:model"));
  EXPECT_THAT(thrown_by([] { make_llm("mistral:m"); }).what(), HasSubstr("MISTRAL_API_KEY"));
  EXPECT_TRUE(Endpoint(find_provider("vllm"), {}).key.empty());
}

TEST(Presets, BadConfigurationIsRefusedAtOnceWithItsCause) {
  const auto refusal = [](const char* spec, const LLMOptions& options) {
    const Error error = thrown_by([&] { make_llm(spec, options); });
    EXPECT_EQ(error.code(), ErrorCode::invalid_config);
    return std::string(error.what());
  };
  EXPECT_THAT(refusal("opnai:m", {}), AllOf(HasSubstr("'opnai'"), HasSubstr("openai-responses")));
  EXPECT_THAT(refusal("vllm:", {}), HasSubstr("name a model"));
  EXPECT_THAT(refusal("vllm:m", {.base_url = "127.0.0.1:1"}), HasSubstr("base_url"));
  EXPECT_THAT(refusal("vllm:m", {.base_url = "http://me:hunter22@127.0.0.1:1"}), Not(HasSubstr("hunter22")));
  EXPECT_THAT(refusal("vllm:m", {.api_key = "first\r\nsecond"}), Not(HasSubstr("second")));
  EXPECT_THAT(refusal("vllm:m", {.headers = {{"x-note", "a\r\nb: c"}}}), HasSubstr("x-note"));
}

TEST(Presets, AModelsNameMayHoldColons) { EXPECT_EQ(make_llm("vllm:gpt-oss:120b").name(), "vllm:gpt-oss:120b"); }

}  // namespace
}  // namespace libagent::testing::codecs
