#include "support/fixtures.hpp"

#include <libagent/core/environment.hpp>

#include <cstdlib>
#include <filesystem>

namespace libagent::testing {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): tests change the environment only while nothing reads it
void assign_variable(const std::string& name, const char* value) {
  value != nullptr ? setenv(name.c_str(), value, 1) : unsetenv(name.c_str());
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

json::value json_of(std::string_view text) { return parse_json(text).value(); }

LLMOptions options_for(const ScriptedServer& server) {
  return {.base_url = server.base_url(),
          .api_key = test_key,
          .retry = {.initial_delay = 1ms},
          .http = {.ca_file = server.ca_file()}};
}

LLM llm_at(const ScriptedServer& server, std::string_view spec) { return make_llm(spec, options_for(server)); }

Tool add_tool() {
  return make_tool("add", "Add two integers.", [](int a, int b) { return a + b; }, arg("a"), arg("b"));
}

Tool hang_tool() {
  return make_tool("hang", "Never returns.", [] { return sleep_for(Duration::max()); });
}

std::vector<std::string> Streamed::types() const {
  std::vector<std::string> found;
  for (const auto& event : events) {
    std::string type(to_json(event).at("type").as_string());
    if (found.empty() || found.back() != type || !type.ends_with("_delta")) found.push_back(std::move(type));
  }
  return found;
}

std::string Streamed::text() const {
  std::map<int, std::string> by_step;
  for (const auto& event : events) {
    if (const auto* delta = std::get_if<TextDelta>(&event.payload)) by_step[event.step] += delta->text;
    if (std::holds_alternative<Restart>(event.payload)) by_step.erase(event.step);
  }
  std::string joined;
  for (const auto& [step, kept] : by_step) joined += kept;
  return joined;
}

asio::awaitable<Streamed> read_all(EventStream stream) {
  Streamed streamed;
  try {
    while (auto event = co_await stream.next()) streamed.events.push_back(std::move(*event));
  } catch (const RunError& error) {
    streamed.error = error;
  }
  co_return streamed;
}

std::ptrdiff_t open_descriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

ScopedVariable::ScopedVariable(std::string name, const char* value)
    : name_(std::move(name)), before_(first_variable({name_})) {
  assign_variable(name_, value);
}

ScopedVariable::~ScopedVariable() { assign_variable(name_, before_.empty() ? nullptr : before_.c_str()); }

TemporaryDirectory::TemporaryDirectory() : path_(std::filesystem::temp_directory_path() / "libagent-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace libagent::testing
