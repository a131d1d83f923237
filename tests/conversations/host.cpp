#include "conversations/host.hpp"

#include "conversations/history_rules.hpp"
#include "conversations/killable_store.hpp"
#include "conversations/oracle.hpp"
#include "conversations/team.hpp"
#include "conversations/tools.hpp"

namespace libagent::testing::conversations {
namespace {

constexpr const char* session_id = "chat";
constexpr std::string_view host_run_id_prefix = "host-";

enum class AttemptEnd { answered, paused, failed, killed };

bool is_transient(FaultKind fault) {
  using enum FaultKind;
  return fault == provider_down || fault == summarizer_down || fault == cut_stream || fault == cancel_in_request ||
         fault == cancel_in_stream || fault == cancel_in_tool;
}

std::size_t get_call_index(const PendingCall& call) {
  return get_index(parse_markers(call.arguments.at("note").as_string()).at(0));
}

class Host {
 public:
  Host(Environment& environment, Conversation& conversation)
      : environment_(environment),
        conversation_(conversation),
        tenant_("tenant-" + std::to_string(environment.make_unique_id())),
        store_(environment.get_store(conversation.script.store)),
        killable_store_(std::make_shared<KillableStore>(store_, conversation)),
        runs_(store_, tenant_),
        resources_{environment.make_model(conversation, 0), environment.make_model(conversation, 1), killable_store_},
        team_(make_team(conversation, resources_)) {}

  void play_turn() {
    std::optional<AttemptEnd> end = start_new_run();
    // Each pause has new calls, and the turn's fault adds at most three attempts.
    const std::size_t max_attempt_count = get_turn().end_call - get_turn().first_call + 4;
    for (std::size_t count = 1; end && end != AttemptEnd::answered && conversation_.violation.empty(); ++count) {
      if (count == max_attempt_count) conversation_.report_violation("the turn makes no progress");
      end = continue_turn(*end);
    }
    complete_turn(conversation_);
  }

  void remove_session() {
    environment_.wait_for(Sessions(store_, tenant_).remove(session_id));
    for (const LogInfo& run : list_runs()) {
      if (!run.key.id.starts_with(host_run_id_prefix))
        conversation_.report_violation("Sessions::remove left a journal whose run_id the host did not choose");
    }
  }

 private:
  const TurnScript& get_turn() const { return conversation_.get_turn_script(); }

  std::vector<LogInfo> list_runs() {
    const LogKey before_first{tenant_, LogKind::run, ""};
    return environment_.wait_for(store_->list(before_first, 100));
  }

  RunSettings make_settings(bool provides_bank = true) {
    RunSettings settings;
    // The aliasing constructor makes a pointer that does not own the conversation.
    settings.tenant(tenant_).provide(std::shared_ptr<Conversation>(std::shared_ptr<void>(), &conversation_));
    if (provides_bank) settings.provide(Bank());
    if (!get_turn().has_listener) return settings;
    settings.on_event([&attempt = conversation_.attempt](const Event& event) {
      if (const auto* usage = std::get_if<Usage>(&event.payload)) attempt.event_usage += *usage;
      if (std::holds_alternative<Compaction>(event.payload)) attempt.has_compaction_event = true;
    });
    return settings;
  }

  void begin_attempt(std::string_view action) {
    conversation_.attempt = {.id = environment_.make_unique_id()};
    conversation_.log("  " + std::string(action));
  }

  AttemptEnd execute_attempt(const Runner& runner, RunSettings settings, std::string query = "") {
    RunResult result;
    std::optional<Error> error;
    pending_calls_.clear();
    try {
      result = environment_.wait_for_completion<RunResult>([&](auto handler) {
        runner.async_run(environment_.get_executor(), std::move(query), std::move(settings),
                         asio::bind_cancellation_slot(conversation_.cancellation.slot(), std::move(handler)));
      });
    } catch (const RunPaused& paused) {
      result = paused.partial();
      pending_calls_ = paused.calls();
    } catch (const RunError& failure) {
      result = failure.partial();
      error.emplace(failure);
    }
    if (!conversation_.attempt.is_killed) return report_attempt(result, error);
    conversation_.log("  = killed");
    environment_.wait_for(killable_store_->expire_leases());
    return AttemptEnd::killed;
  }

  AttemptEnd report_attempt(const RunResult& result, const std::optional<Error>& error) {
    const std::string outcome = pending_calls_.empty() ? result.output : "paused";
    conversation_.log("  = " + (error ? get_enum_name(error->code()) : outcome));
    check_attempt(conversation_, result, error);
    // An error's message may hold a random id, so only a failing conversation's transcript has it.
    if (error && !conversation_.violation.empty()) conversation_.log(std::string("    ") + error->what());
    if (error) return AttemptEnd::failed;
    if (!pending_calls_.empty()) {
      run_id_ = result.run_id;
      return AttemptEnd::paused;
    }
    const auto expected = format_marker(MarkerKind::answer, conversation_.script.tasks[get_turn().task].answer);
    if (result.output != expected)
      conversation_.report_violation("the output is '" + result.output + "', expected '" + expected + "'");
    conversation_.get_turn().is_answered = true;
    return AttemptEnd::answered;
  }

  AttemptEnd start_new_run() {
    conversation_.usage = {};
    run_id_.clear();
    if (get_turn().has_run_id) run_id_.append(host_run_id_prefix).append(std::to_string(environment_.make_unique_id()));
    return send_query();
  }

  AttemptEnd send_query() {
    const TurnScript& turn = get_turn();
    begin_attempt(turn.has_run_id ? "run with a run_id" : "run without a run_id");
    RunSettings settings = make_settings();
    settings.session_id(session_id).run_id(run_id_);
    if (conversation_.script.tool_removal == ToolRemoval::remove_tool) settings.remove_tool(withheld_tool_name);
    if (turn.has_attachment) {
      const std::uint16_t pixel_count = turn.fault == FaultKind::rejected_attachment ? max_image_pixels + 1 : 4;
      settings.attach({"image/png", make_png(pixel_count, make_marker(MarkerKind::attachment, turn.task))});
    }
    if (conversation_.try_inject(FaultKind::oversized_query)) {
      // The query either fails or is shortened.
      conversation_.attempt.expected_error = ErrorCode::context_too_long;
      conversation_.attempt.may_succeed = true;
    }
    return execute_attempt(team_, std::move(settings),
                           make_text(make_marker(MarkerKind::query, turn.task), turn.query_bytes));
  }

  AttemptEnd resume_run(const char* action) {
    conversation_.count_event(action);
    begin_attempt(action);
    return execute_attempt(team_, make_settings().resume(run_id_));
  }

  void abandon_run() {
    conversation_.count_event("abandon");
    conversation_.log("  abandon");
    environment_.wait_for(runs_.abandon(run_id_));
  }

  // Returns `std::nullopt` if the host goes on to the next turn.
  std::optional<AttemptEnd> continue_turn(AttemptEnd end) {
    if (end == AttemptEnd::paused) return decide_pending_calls();
    if (end == AttemptEnd::killed) return recover_from_kill();
    if (!is_transient(get_turn().fault)) return std::nullopt;
    // A failure closes a crew's turn in a session.
    if (get_turn().recovery == Recovery::resume && get_turn().has_run_id &&
        conversation_.script.agents[0].kind != TeamKind::crew) {
      return resume_run("resume after a failure");
    }
    return try_repeat_query();
  }

  std::optional<AttemptEnd> try_repeat_query() {
    if (get_turn().recovery != Recovery::repeat_query || conversation_.get_turn().has_reply) return std::nullopt;
    conversation_.count_event("repeat an unanswered query");
    return start_new_run();
  }

  std::optional<AttemptEnd> recover_from_kill() {
    conversation_.count_event(get_turn().has_run_id ? "kill with a run_id" : "kill without a run_id");
    const bool resumes = get_turn().recovery == Recovery::resume;
    if (resumes && get_turn().has_run_id) {
      conversation_.count_event("resume after a kill");
      return send_query();
    }
    for (const LogInfo& run : list_runs()) {
      // The process may have died after it stored a pause, and before the host got the run's id.
      const bool is_running = run.state.status == RunStatus::running && run.key.id == run_id_;
      if (!is_running && run.state.status != RunStatus::paused) continue;
      run_id_ = run.key.id;
      if (resumes) return resume_run("resume after a kill");
      abandon_run();
    }
    return try_repeat_query();
  }

  // Returns the settings of a resume that decides each pending call as its script says.
  RunSettings make_decisions(bool provides_bank) {
    RunSettings settings = make_settings(provides_bank);
    for (const PendingCall& call : pending_calls_) {
      const std::size_t index = get_call_index(call);
      const bool is_approved = conversation_.script.calls[index].kind == CallKind::approved;
      conversation_.calls[index].is_approved = is_approved;
      is_approved ? settings.approve(call.call_id) : settings.deny(call.call_id);
    }
    settings.resume(run_id_);
    return settings;
  }

  std::optional<AttemptEnd> decide_pending_calls() {
    bool has_fault_target = false;
    for (const PendingCall& call : pending_calls_) {
      const std::size_t index = get_call_index(call);
      const CallScript& script = conversation_.script.calls[index];
      if (script.kind == CallKind::vetoed_before_approval)
        conversation_.report_violation("a person is asked to approve a call that before_tool vetoes");
      check_guards(conversation_, script.agent, conversation_.calls[index].before_tool_guards, "before_tool");
      has_fault_target = has_fault_target || make_marker(MarkerKind::call, index) == get_turn().fault_target;
    }
    if (get_turn().abandons_pause) {
      abandon_run();
      return std::nullopt;
    }
    begin_attempt("resume with decisions");
    const FaultKind fault = get_turn().fault;
    if (has_fault_target && fault >= FaultKind::resume_without_dependency && conversation_.try_inject(fault))
      return resume_misconfigured(fault);
    if (has_fault_target && fault == FaultKind::cancel_in_tool)
      return execute_attempt(make_team(conversation_, resources_, fault), make_decisions(true));
    return execute_attempt(team_, make_decisions(true));
  }

  // The approved calls must be pending again afterwards, so a resume without decisions must not make them.
  AttemptEnd resume_misconfigured(FaultKind fault) {
    conversation_.attempt.expected_error = ErrorCode::invalid_config;
    if (get_turn().has_concurrent_requests)
      conversation_.usage.may_have_lost_responses = conversation_.get_turn().is_disrupted = true;
    const AttemptEnd end = execute_attempt(make_team(conversation_, resources_, fault),
                                           make_decisions(fault != FaultKind::resume_without_dependency));
    if (!conversation_.violation.empty()) return end;
    for (CallRecord& call : conversation_.calls) call.is_approved = false;
    const AttemptEnd next_end = resume_run("resume without decisions");
    const std::size_t target = get_index(get_turn().fault_target);
    if (std::ranges::count(pending_calls_, target, get_call_index) != 1)
      conversation_.report_violation(get_turn().fault_target + " is not pending after a resume that failed");
    return next_end;
  }

  Environment& environment_;
  Conversation& conversation_;
  std::string tenant_;
  Memory store_;
  std::shared_ptr<KillableStore> killable_store_;
  Runs runs_;
  TeamResources resources_;
  Runner team_;
  std::string run_id_;  // Of the current run, if the host knows it.
  std::vector<PendingCall> pending_calls_;
};

void log_turn(Conversation& conversation) {
  const TurnScript& turn = conversation.get_turn_script();
  const std::string event = get_turn_event(turn.protocol, conversation.script.store);
  conversation.count_event(event);
  conversation.log(event + ", fault " + get_enum_name(turn.fault) + " " + turn.fault_target);
}

void log_configuration(Conversation& conversation) {
  const Script& script = conversation.script;
  const auto format_limit = [](std::optional<std::size_t> limit) { return limit ? std::to_string(*limit) : "default"; };
  conversation.log("max_messages " + format_limit(script.max_messages) + ", max_tokens " +
                   format_limit(script.max_tokens) + ", summarizer " + get_enum_name(script.summarizer) +
                   ", tool removal " + get_enum_name(script.tool_removal));
  for (std::size_t index = 0; index < script.agents.size(); ++index) {
    const AgentScript& agent = script.agents[index];
    conversation.count_event("agent " + get_enum_name(agent.kind));
    conversation.log(get_agent_name(index) + ": " + get_enum_name(agent.kind) + ", guards '" + agent.guards + "'");
  }
}

}  // namespace

std::string get_turn_event(Protocol protocol, StoreKind store) {
  constexpr std::array protocol_names{"openai_chat", "openai_responses", "anthropic", "gemini"};
  return "turn with " + get_enum_name(store) + " on " + protocol_names.at(static_cast<std::size_t>(protocol));
}

void play_conversation(Environment& environment, Conversation& conversation) {
  log_configuration(conversation);
  environment.set_conversation(&conversation);
  try {
    Host host(environment, conversation);
    for (std::size_t index = 0; index < conversation.turns.size() && conversation.violation.empty(); ++index) {
      conversation.turn_index = index;
      log_turn(conversation);
      host.play_turn();
    }
    if (conversation.violation.empty()) host.remove_session();
  } catch (const std::exception& error) {
    conversation.report_violation(std::string("unexpected exception: ") + error.what());
  }
  environment.set_conversation(nullptr);
}

}  // namespace libagent::testing::conversations
