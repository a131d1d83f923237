// The program `libagent`. docs/cli.md is its manual.

#include "cli/command.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include <algorithm>
#include <array>
#include <csignal>
#include <iostream>

namespace libagent::cli {
namespace {

namespace asio = boost::asio;

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;
constexpr int exit_by_signal = 128;  // Plus the signal's number, as a shell reports it.

// Throws what the command threw. `interruption` is set to the signal that cancelled it, if one did.
void execute_until_interrupted(Command& command, int& interruption) {
  asio::cancellation_signal cancellation;
  asio::io_context io;
  asio::signal_set signals(io, SIGINT, SIGTERM);
  std::function<void(boost::system::error_code, int)> on_signal = [&](boost::system::error_code error, int number) {
    if (error) return;
    if (number == SIGINT && command.interrupt()) return signals.async_wait(on_signal);
    interruption = number;
    signals.clear();  // A second signal ends the process at once.
    cancellation.emit(asio::cancellation_type::terminal);
  };
  signals.async_wait(on_signal);

  std::exception_ptr failure;
  const auto on_done = [&](std::exception_ptr thrown) {
    failure = std::move(thrown);
    signals.cancel();
  };
  asio::co_spawn(io, command.execute(), asio::bind_cancellation_slot(cancellation.slot(), on_done));
  io.run();
  if (failure) std::rethrow_exception(failure);
}

int exit_status_of(Command& command) {
  int interruption = 0;
  try {
    command.prepare();
    execute_until_interrupted(command, interruption);
    return 0;
  } catch (const OutputError&) {
    throw;
  } catch (const Error& error) {
    command.report(error);
  } catch (const std::exception& error) {
    command.report(interruption != 0 ? Error(ErrorCode::cancelled, "cancelled")
                                     : Error(ErrorCode::internal, error.what()));
  }
  return interruption != 0 ? exit_by_signal + interruption : exit_failure;
}

int run_program(int argc, char** argv) {
  CLI::App program("Try a model or an agent from the command line.", "libagent");
  program.set_version_flag("--version", "libagent " LIBAGENT_VERSION);
  program.footer("Exit status: 0 success, 1 failure, 2 a wrong command line, 130 Ctrl-C.");
  program.require_subcommand(0, 1);
  const std::array commands{chat_command(program), complete_command(program), run_command(program),
                            make_schema_command(program), show_command(program)};
  const auto chosen = [&]() -> Command* {
    const auto* const found = std::ranges::find_if(commands, &Command::chosen);
    return found != commands.end() ? found->get() : nullptr;
  };
  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (program.exit(error) == 0) return 0;
    Command* const command = chosen();
    if (command != nullptr && command->wants_json()) command->report(Error(ErrorCode::invalid_config, error.what()));
    return exit_usage;
  }
  if (Command* const command = chosen()) return exit_status_of(*command);
  std::cerr << program.help();
  return exit_usage;
}

}  // namespace
}  // namespace libagent::cli

int main(int argc, char** argv) {
  namespace cli = libagent::cli;
  // A closed pipe becomes an exception, so that the run is cancelled and temporary files are removed.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return cli::run_program(argc, argv);
  } catch (const std::exception& error) {
    const auto* output = dynamic_cast<const cli::OutputError*>(&error);
    if (output != nullptr && output->code() == std::errc::broken_pipe) return cli::exit_by_signal + SIGPIPE;
    std::cerr << "libagent: " << error.what() << '\n';
    return cli::exit_failure;
  }
}
