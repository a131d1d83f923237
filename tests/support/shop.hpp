#pragma once

#include "support/fixtures.hpp"

/// An agent whose tools leave a trace in a file, which outlasts any process.
namespace libagent::testing {

/// The agent "shop". In one step it calls `charge(a)`, the idempotent `look(b)` and `charge(c)`, and in the next
/// `charge(d)`; for a query that starts with "refund", only `refund(r)`, which needs approval. It answers with the
/// query and the items, as in `q:abcd`, with `?` for an outcome that is unknown and `-` for any other error.
AgentConfig shop_config(Memory memory, const std::string& effects_file, Duration lease);

/// The shop inside a team of the `kind` "tool", "chain" or "crew"; a chain has it inside a crew, unless it is to
/// refund. Each but the crew answers as the shop would.
Runner shop_team(const std::string& kind, const AgentConfig& shop);

struct Effect {
  std::string run;
  char item = 0;
  std::string idempotency_key;
  int process = 0;
};

std::vector<Effect> read_effects(const std::string& file);

/// Expects that the effects of the run agree with its answer: none doubled but `look`, none missing, none unreported.
void expect_effects_match(const RunResult& result, const std::vector<Effect>& all);

/// Expects that the session is exactly the messages of these runs, and that a provider would accept it.
void expect_session_holds(const Memory& memory, const std::string& id, const std::vector<RunResult>& results);

}  // namespace libagent::testing
