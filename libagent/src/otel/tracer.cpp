#include "otel/content.hpp"
#include "otel/operation.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/secret.hpp>
#include <libagent/core/text.hpp>

#include <opentelemetry/trace/tracer.h>

namespace libagent::otel {
namespace {

using api::trace::SpanContext;
using Kind = Operation::Kind;

SpanContext context_of(const Span* span) {
  const auto* operation = dynamic_cast<const Operation*>(span);
  return operation != nullptr ? operation->context() : SpanContext::GetInvalid();
}

// Splits `provider:model`, and gives the provider its name in the conventions.
struct ModelName {
  explicit ModelName(const std::string& name) : model(name.substr(name.find(':') + 1)) {
    static const std::map<std::string, std::string> renamed{
        {"openai-chat", "openai"},         {"openai-responses", "openai"},         {"azure", "azure.ai.openai"},
        {"azure-chat", "azure.ai.openai"}, {"azure-responses", "azure.ai.openai"}, {"gemini", "gcp.gemini"},
        {"mistral", "mistral_ai"}};
    provider = name.substr(0, name.find(':'));
    if (const auto known = renamed.find(provider); known != renamed.end()) provider = known->second;
  }

  Operation::Labels labels() const { return {{"gen_ai.provider.name", provider}, {"gen_ai.request.model", model}}; }

  std::string provider;
  std::string model;
};

class OtelTracer final : public Tracer {
 public:
  explicit OtelTracer(TracerOptions options) : instruments_(std::make_shared<const Instruments>(std::move(options))) {}

  void note_caller(Dependencies& dependencies) override {
    if (dependencies.find<const SpanContext>() == nullptr)
      dependencies.provide(api::trace::Tracer::GetCurrentSpan()->GetContext());
  }

  std::unique_ptr<Span> start_run(const TracedRun& run, const Span* parent) override {
    const auto* host = run.dependencies.find<const SpanContext>();
    Operation::Labels labels = ModelName(run.model).labels();
    labels.emplace_back("gen_ai.agent.name", run.agent);
    auto span =
        std::make_unique<Operation>(instruments_, Kind::invoke_agent, run.agent, std::move(labels),
                                    parent == nullptr && host != nullptr ? *host : context_of(parent), run.start);
    span->set("gen_ai.agent.description", run.description);
    span->set("gen_ai.conversation.id", run.session_id);
    span->set("libagent.run.id", run.run_id);
    if (run.query != nullptr)
      span->set_content("gen_ai.input.messages", [&] { return input_messages({run.query, 1}); });
    return span;
  }

  std::unique_ptr<Span> start_model_call(const std::string& model, const Request& request,
                                         const Span* parent) override {
    const ModelName name(model);
    auto span = std::make_unique<Operation>(instruments_, Kind::chat, name.model, name.labels(), context_of(parent));
    span->set("gen_ai.request.temperature", request.settings.temperature);
    span->set("gen_ai.request.top_p", request.settings.top_p);
    span->set("gen_ai.request.max_tokens", request.settings.max_tokens);
    span->set("gen_ai.request.seed", request.settings.seed);
    span->set("gen_ai.output.type", request.output ? "json" : "");
    span->set_content("gen_ai.input.messages", [&] { return input_messages(request.messages); });
    return span;
  }

  // The name and the id are the model's own text, so they are bounded, and no label of a metric.
  std::unique_ptr<Span> start_tool_call(const Action& action, std::string_view description,
                                        const Span* parent) override {
    const auto bounded = [](const std::string& text) { return std::string(utf8_prefix(redact(text), 128)); };
    const std::string name = bounded(action.tool);
    auto span =
        std::make_unique<Operation>(instruments_, Kind::execute_tool, name, Operation::Labels(), context_of(parent));
    span->set("gen_ai.tool.name", name);
    span->set("gen_ai.tool.type", "function");
    span->set("gen_ai.tool.call.id", bounded(action.call_id));
    span->set("gen_ai.tool.description", description);
    span->set_content("gen_ai.tool.call.arguments", [&] { return json_text(action.arguments); });
    return span;
  }

 private:
  std::shared_ptr<const Instruments> instruments_;
};

}  // namespace

std::shared_ptr<Tracer> make_tracer() { return make_tracer(TracerOptions()); }

std::shared_ptr<Tracer> make_tracer(TracerOptions options) { return std::make_shared<OtelTracer>(std::move(options)); }

SpanContext span_context(const AgentContext& context) { return context_of(context.span()); }

}  // namespace libagent::otel
