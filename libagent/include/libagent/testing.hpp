#pragma once

// Everything that `libagent::testing` offers.

#include <libagent/core/standalone_context.hpp>
#include <libagent/testing/chat_replies.hpp>
#include <libagent/testing/check_memory.hpp>
#include <libagent/testing/manual_clock.hpp>
#include <libagent/testing/scripted_llm.hpp>
#include <libagent/testing/scripted_server.hpp>
#include <libagent/testing/wait.hpp>
