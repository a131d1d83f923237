// docs/reliability.md describes the method, and the variables CONVERSATION_SEED, CONVERSATION_COUNT and
// CONVERSATION_STORE_WEIGHTS.

#include "conversations/host.hpp"

#include <libagent/core/environment.hpp>

#include <boost/mp11/algorithm.hpp>

#include <sstream>

namespace libagent::testing::conversations {
namespace {

constexpr std::size_t default_count = 300;
constexpr std::size_t max_failure_count = 5;

// Parses `size` numbers that commas separate.
template <std::size_t size>
std::array<std::size_t, size> read_numbers(const std::string& variable, const std::array<std::size_t, size>& defaults) {
  std::string text = first_variable({variable});
  if (text.empty()) return defaults;
  std::ranges::replace(text, ',', ' ');
  std::istringstream stream(text);
  std::array<std::size_t, size> numbers{};
  for (std::size_t& number : numbers) stream >> number;
  if (stream.fail() || !stream.eof() || text.find('-') != std::string::npos)
    throw std::invalid_argument(variable + " must be " + std::to_string(size) + " unsigned integers, with commas");
  return numbers;
}

StoreWeights read_store_weights() {
  const StoreWeights weights = read_numbers<3>("CONVERSATION_STORE_WEIGHTS", {8, 1, 1});
  if (weights == StoreWeights()) throw std::invalid_argument("CONVERSATION_STORE_WEIGHTS must not all be 0");
  return weights;
}

template <class Enum>
void add_enum_events(std::vector<std::string>& events, const std::string& prefix) {
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>([&](auto enumerator) {
    if (std::string_view(enumerator.name) != "none") events.push_back(prefix + enumerator.name);
  });
}

std::vector<std::string> get_required_events(const StoreWeights& weights) {
  std::vector<std::string> events{"abandon",
                                  "call of a failed turn shown",
                                  "context too long",
                                  "invalid image",
                                  "kill with a run_id",
                                  "kill without a run_id",
                                  "repeat an unanswered query",
                                  "resume after a failure",
                                  "resume after a kill",
                                  "turn dropped"};
  add_enum_events<FaultKind>(events, "fault ");
  add_enum_events<CallKind>(events, "call ");
  add_enum_events<TeamKind>(events, "agent ");
  add_enum_events<SummarizerKind>(events, "turn summarized by ");
  for (std::size_t store = 0; store < weights.size(); ++store) {
    if (weights.at(store) == 0) continue;
    for (const Protocol protocol : all_protocols)
      events.push_back(get_turn_event(protocol, static_cast<StoreKind>(store)));
  }
  return events;
}

std::string format_replay_variables(std::uint64_t seed, StoreKind store) {
  constexpr std::array weights{"1,0,0", "0,1,0", "0,0,1"};
  return "CONVERSATION_SEED=" + std::to_string(seed) +
         " CONVERSATION_COUNT=1 CONVERSATION_STORE_WEIGHTS=" + weights.at(static_cast<std::size_t>(store));
}

TEST(Conversations, HaveEveryPropertyOfTheOracle) {
  const std::uint64_t first_seed = read_numbers<1>("CONVERSATION_SEED", {1})[0];
  const std::size_t count = read_numbers<1>("CONVERSATION_COUNT", {default_count})[0];
  const StoreWeights weights = read_store_weights();
  Environment environment;
  EventCounts event_counts;
  std::size_t failure_count = 0;
  for (std::size_t index = 0; index < count && failure_count < max_failure_count; ++index) {
    const std::uint64_t seed = first_seed + index;
    Conversation conversation(generate_script(seed, weights), event_counts);
    play_conversation(environment, conversation);
    conversation.count_event("conversation");
    event_counts["turn"] += conversation.turn_index + 1;
    event_counts["request"] += conversation.request_count;
    if (conversation.violation.empty()) {
      if (count == 1) std::cout << conversation.transcript;
      continue;
    }
    ++failure_count;
    ADD_FAILURE() << "seed " << seed << ": " << conversation.violation << "\nTo replay it, set "
                  << format_replay_variables(seed, conversation.script.store) << '\n'
                  << conversation.transcript;
  }
  if (failure_count > 0 || count < default_count) return;
  for (const std::string& event : get_required_events(weights))
    EXPECT_TRUE(event_counts.contains(event)) << "no conversation had the event '" << event << "'";
  for (const auto& [event, event_count] : event_counts) std::cout << event << ": " << event_count << '\n';
}

TEST(Conversations, AreDeterminedByTheirSeed) {
  Environment environment;
  EventCounts event_counts;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    Conversation first(generate_script(seed, {1, 0, 0}), event_counts);
    Conversation second(generate_script(seed, {1, 0, 0}), event_counts);
    // The kernel decides in which order concurrent requests arrive.
    if (std::ranges::any_of(first.script.turns, &TurnScript::has_concurrent_requests)) continue;
    play_conversation(environment, first);
    play_conversation(environment, second);
    EXPECT_EQ(first.transcript, second.transcript) << "seed " << seed;
  }
  EXPECT_FALSE(event_counts.empty());
}

}  // namespace
}  // namespace libagent::testing::conversations
