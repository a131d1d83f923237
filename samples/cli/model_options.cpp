#include "cli/model_options.hpp"

#include "support/demo_model.hpp"

#include <boost/algorithm/string/join.hpp>

#include <limits>

namespace libagent::cli {

ModelOptions::ModelOptions(CLI::App& command, int default_retries) {
  const auto positive = CLI::Range(1, std::numeric_limits<int>::max()).description("");
  options_.retry.max_retries = default_retries;

  auto* model = command.add_option("--model", model_, "provider:model, such as openai:gpt-6-luna");
  command.add_option("--base-url", options_.base_url, "Where the provider is, as in its own SDK")->needs(model);
  command.add_option("--ca-file", options_.http.ca_file, "A PEM file of more authorities to trust")->needs(model);
  auto* certificate = command.add_option("--client-certificate-file", options_.http.client_certificate_file,
                                         "A PEM client certificate, for mutual TLS");
  certificate->needs(model)->check(CLI::ExistingPath);
  command
      .add_option("--client-key-file", options_.http.client_key_file,
                  "Its PEM key, unless the certificate's file holds it")
      ->needs(certificate);
  command.add_flag("--http2", options_.http.http2, "Offer HTTP/2 to servers, and fall back to HTTP/1.1");
  command.add_option("--system", system_prompt_, "The system prompt");
  command.add_option("--temperature", options_.settings.temperature, "The sampling temperature");
  command.add_option("--max-tokens", options_.settings.max_tokens, "The most tokens in a reply")->check(positive);
  command.add_option("--timeout", timeout_seconds_, "The most seconds for each request")->check(positive);
  command.add_option("--retries", options_.retry.max_retries, "How often to repeat a request after a passing failure")
      ->check(CLI::Range(0, 100))
      ->capture_default_str();
  command.add_flag_callback("--no-stream", [this] { options_.stream = false; }, "Ask for whole replies");
  command.footer("The key comes from LIBAGENT_API_KEY, or else the provider's own variable, such as OPENAI_API_KEY.\n" +
                 ("Providers: " + boost::algorithm::join(provider_names(), ", ")));
}

LLM ModelOptions::llm() const {
  LLMOptions options = options_;
  if (timeout_seconds_) {
    Timeouts& timeouts = options.http.timeouts;
    timeouts.total = timeouts.first_byte = timeouts.idle = std::chrono::seconds(*timeout_seconds_);
  }
  return samples::named_or_scripted_model(model_, std::move(options));
}

}  // namespace libagent::cli
