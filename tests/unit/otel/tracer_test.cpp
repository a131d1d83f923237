#include "support/fixtures.hpp"

#include <libagent/otel/tracer.hpp>

#include <opentelemetry/exporters/memory/in_memory_span_exporter.h>
#include <opentelemetry/sdk/metrics/meter_provider.h>
#include <opentelemetry/sdk/metrics/metric_reader.h>
#include <opentelemetry/sdk/trace/simple_processor.h>
#include <opentelemetry/sdk/trace/tracer_provider.h>

namespace libagent::testing {
namespace {

namespace api = opentelemetry;
namespace sdk = opentelemetry::sdk;
using sdk::trace::SpanData;

class PulledMetrics final : public sdk::metrics::MetricReader {
 public:
  sdk::metrics::AggregationTemporality GetAggregationTemporality(
      sdk::metrics::InstrumentType /*type*/) const noexcept override {
    return sdk::metrics::AggregationTemporality::kCumulative;
  }

  /// The points of one histogram, by the value of one label.
  std::map<std::string, sdk::metrics::HistogramPointData> by(const std::string& name, const std::string& label) {
    std::map<std::string, sdk::metrics::HistogramPointData> points;
    Collect([&](const sdk::metrics::ResourceMetrics& all) {
      for (const auto& metric : all.scope_metric_data_.at(0).metric_data_) {
        if (metric.instrument_descriptor.name_ != name) continue;
        for (const auto& point : metric.point_data_attr_) {
          points[api::nostd::get<std::string>(point.attributes.at(label))] =
              api::nostd::get<sdk::metrics::HistogramPointData>(point.point_data);
        }
      }
      return true;
    });
    return points;
  }

 private:
  bool OnForceFlush(std::chrono::microseconds /*timeout*/) noexcept override { return true; }
  bool OnShutDown(std::chrono::microseconds /*timeout*/) noexcept override { return true; }
};

class OtelTest : public ::testing::Test {
 protected:
  OtelTest() {
    auto exporter = std::make_unique<api::exporter::memory::InMemorySpanExporter>(1000);
    exported_ = exporter->GetData();
    options.traces = std::shared_ptr<api::trace::TracerProvider>(std::make_shared<sdk::trace::TracerProvider>(
        std::make_unique<sdk::trace::SimpleSpanProcessor>(std::move(exporter))));
    const auto meters = std::make_shared<sdk::metrics::MeterProvider>();
    meters->AddMetricReader(metrics);
    options.metrics = std::shared_ptr<api::metrics::MeterProvider>(meters);
  }

  Agent traced(AgentConfig config) const {
    config.tracer = otel::make_tracer(options);
    return FunctionCallingAgent(std::move(config));
  }

  auto host_span(const std::string& name,
                 const api::trace::SpanContext& parent = api::trace::SpanContext::GetInvalid()) const {
    api::trace::StartSpanOptions start;
    start.parent = parent;
    return options.traces->GetTracer("host")->StartSpan(name, start);
  }

  const std::vector<std::unique_ptr<SpanData>>& spans() {
    for (auto& span : exported_->GetSpans()) spans_.push_back(std::move(span));
    return spans_;
  }

  const SpanData& span_named(const std::string& name) {
    for (const auto& span : spans()) {
      if (span->GetName() == name) return *span;
    }
    throw std::runtime_error("there is no span " + name);
  }

  std::string path_of(const SpanData& span) const {
    for (const auto& other : spans_) {
      if (other->GetSpanId() == span.GetParentSpanId() && other->GetTraceId() == span.GetTraceId()) {
        return path_of(*other) + " / " + std::string(span.GetName());
      }
    }
    return std::string(span.GetName());
  }

  std::multiset<std::string> paths() {
    std::multiset<std::string> all;
    for (const auto& span : spans()) all.insert(path_of(*span));
    return all;
  }

  template <class T = std::string>
  T attribute(const std::string& span, const std::string& key) {
    return api::nostd::get<T>(span_named(span).GetAttributes().at(key));
  }

  std::string every_text() {
    std::string all;
    for (const auto& span : spans()) {
      all += std::string(span->GetName()) + std::string(span->GetDescription());
      for (const auto& [key, value] : span->GetAttributes()) {
        if (const auto* text = api::nostd::get_if<std::string>(&value)) all += *text;
      }
    }
    return all;
  }

  Agent confiding() const {
    const Tool leak = make_tool(
        "leak", "", [](const std::string&) { throw ToolError(std::string("private error ") + test_key); }, arg("text"));
    const Tool tell = make_tool("tell", "", [] { return "private result"; });
    return traced({.llm = scripted_llm(together({call("leak", R"({"text":"private argument"})"), call("tell")}),
                                       say("private answer")),
                   .tools = {leak, tell},
                   .system_prompt = "private prompt"});
  }

  otel::TracerOptions options;
  std::shared_ptr<PulledMetrics> metrics = std::make_shared<PulledMetrics>();

 private:
  std::shared_ptr<api::exporter::memory::InMemorySpanData> exported_;
  std::vector<std::unique_ptr<SpanData>> spans_;
};

TEST_F(OtelTest, ARunHasTheConventionsSpansAttributesAndMetrics) {
  const ScriptedServer server({chat_calls({{"add", R"({"a":1,"b":2})"}}), chat_text("3")});
  wait(traced({.llm = llm_at(server, "mistral:small"),
               .tools = {add_tool()},
               .memory = make_in_memory_store(),
               .name = "sums",
               .settings = {.max_tokens = 9}})
           .run("q", {.session_id = "s"}));
  EXPECT_THAT(paths(), ElementsAre("invoke_agent sums", "invoke_agent sums / chat small",
                                   "invoke_agent sums / chat small", "invoke_agent sums / execute_tool add"));
  EXPECT_EQ(span_named("chat small").GetSpanKind(), api::trace::SpanKind::kClient);
  EXPECT_EQ(attribute("chat small", "gen_ai.provider.name"), "mistral_ai");
  EXPECT_EQ(attribute("chat small", "gen_ai.response.model"), "small");
  EXPECT_EQ(attribute<std::int32_t>("chat small", "gen_ai.request.max_tokens"), 9);
  EXPECT_THAT(attribute<std::vector<std::string>>("chat small", "gen_ai.response.finish_reasons"),
              ElementsAre("tool_call"));
  EXPECT_EQ(attribute("execute_tool add", "gen_ai.tool.name"), "add");
  EXPECT_EQ(attribute("invoke_agent sums", "gen_ai.conversation.id"), "s");
  EXPECT_EQ(attribute<std::int64_t>("invoke_agent sums", "gen_ai.usage.input_tokens"), 20);

  const auto tokens = metrics->by("gen_ai.client.token.usage", "gen_ai.token.type");
  EXPECT_EQ(api::nostd::get<std::int64_t>(tokens.at("input").sum_), 20);
  EXPECT_EQ(api::nostd::get<std::int64_t>(tokens.at("output").sum_), 10);
  const auto durations = metrics->by("gen_ai.client.operation.duration", "gen_ai.operation.name");
  EXPECT_EQ(durations.at("chat").count_, 2);
  EXPECT_EQ(durations.at("invoke_agent").count_ + durations.at("execute_tool").count_, 2);
}

TEST_F(OtelTest, ParentsAreRightAcrossParallelCallsInnerAgentsAndInterleavedRuns) {
  const Tool own = make_tool("own", "", [this](AgentContext& context) -> asio::awaitable<void> {
    co_await context.llm().complete("Hi.");
    host_span("query", otel::span_context(context))->End();
  });
  const auto script = [](ScriptedTurn calls) {
    return scripted_llm(
        [calls](const Request& request) { return request.messages.size() == 2 ? calls : say("Done."); });
  };
  const FunctionCallingAgent inner({.llm = script(call("own")), .tools = {own}, .name = "inner"});
  const Agent outer = traced(
      {.llm = script(together({call("inner", R"({"task":"Go"})"), call("own")})), .tools = {inner.as_tool(), own}});

  asio::io_context io;
  const auto ignore = [](const std::exception_ptr&, const auto&) {};
  asio::co_spawn(io, outer.run("q"), ignore);
  const auto given = host_span("given");
  const auto active = host_span("active");
  const auto bystander = host_span("bystander");
  {
    const api::trace::Scope scope(active);
    asio::co_spawn(io, read_all(outer.stream("q")), ignore);
    outer.async_run(io.get_executor(), "q", RunSettings().provide(given->GetContext()), ignore);
  }
  const api::trace::Scope scope(bystander);
  io.run();
  for (const auto& span : {given, active, bystander}) span->End();

  const auto all = paths();
  EXPECT_THAT(all, SizeIs(3 + 3 * 13));
  for (const std::string host : {"", "given / ", "active / "}) {
    const std::string inside = host + "invoke_agent / execute_tool inner / invoke_agent inner / ";
    EXPECT_EQ(all.count(host + "invoke_agent / chat scripted"), 2);
    EXPECT_EQ(all.count(host + "invoke_agent / execute_tool own / chat scripted"), 1);
    EXPECT_EQ(all.count(inside + "chat scripted"), 2);
    EXPECT_EQ(all.count(inside + "execute_tool own / query"), 1);
  }
}

TEST_F(OtelTest, ContentIsRecordedOnlyOnRequestAndNeverWithAKey) {
  const Secret key(test_key);
  const std::string query = std::string("private query ") + test_key;
  wait(confiding().run(query));
  EXPECT_THAT(every_text(), AllOf(HasSubstr("tool_failed"), Not(HasSubstr("private"))));
  options.record_content = true;
  wait(confiding().run(query));
  for (const std::string part : {"prompt", "query", "argument", "result", "error", "answer"})
    EXPECT_THAT(every_text(), HasSubstr("private " + part));
  wait(traced({.llm = scripted_llm(call(test_key), say("Done."))}).run("q"));
  EXPECT_THAT(every_text(), Not(HasSubstr(test_key)));
}

TEST_F(OtelTest, ATeamTakesAMembersTracerAndNothingInAParkedRunHasFailed) {
  const RunGate gate(1);
  const Agent member = traced({.llm = scripted_llm(ScriptedTurn{.delay = Duration::max()}), .name = "member"});
  const Crew crew({member}, 1, nullptr, {.memory = make_in_memory_store(), .name = "crew", .gate = gate});
  asio::io_context io;
  crew.async_run(io.get_executor(), "q", RunSettings().run_id("r"), [](const std::exception_ptr&, const RunResult&) {});
  io.poll();
  asio::co_spawn(io, gate.drain(0ms), [](const std::exception_ptr&, const DrainReport&) {});
  io.run();
  EXPECT_EQ(path_of(span_named("chat scripted")),
            "invoke_agent crew / execute_tool member / invoke_agent member / chat scripted");
  for (const auto& span : spans()) EXPECT_EQ(span->GetStatus(), api::trace::StatusCode::kUnset) << span->GetName();
}

TEST_F(OtelTest, FailuresCancellationsAndRefusalsAreErrorsAndAPauseIsNot) {
  failure_of(traced({.llm = scripted_llm(fail(Error(ErrorCode::auth, "No."))), .name = "denied"}).run("q"));
  EXPECT_EQ(attribute("chat scripted", "error.type"), "auth");
  EXPECT_EQ(span_named("invoke_agent denied").GetStatus(), api::trace::StatusCode::kError);

  EventStream events = traced({.llm = scripted_llm(call("hang")), .tools = {hang_tool()}, .name = "hung"}).stream("q");
  const auto leave = [&]() -> asio::awaitable<void> {
    for (auto event = co_await events.next(); !std::holds_alternative<Action>(event->payload);)
      event = co_await events.next();
    co_await events.close();
  };
  wait(leave());
  EXPECT_EQ(attribute("execute_tool hang", "error.type"), "cancelled");
  EXPECT_EQ(attribute("invoke_agent hung", "error.type"), "cancelled");

  failure_of(traced({.llm = scripted_llm(say("Hi.")), .name = "lost"}).resume("absent"));
  EXPECT_EQ(attribute("invoke_agent lost", "error.type"), "not_found");

  failure_of<RunPaused>(
      traced({.llm = scripted_llm(call("hang")), .tools = {with_approval(hang_tool())}, .name = "asking"}).run("q"));
  EXPECT_EQ(span_named("invoke_agent asking").GetStatus(), api::trace::StatusCode::kUnset);
  EXPECT_EQ(attribute("invoke_agent asking", "libagent.suspended"), "paused");
}

}  // namespace
}  // namespace libagent::testing
