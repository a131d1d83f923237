#pragma once

// Everything that `libagent::libagent` offers. The helpers for tests are in <libagent/testing.hpp>.

#include <libagent/agent/agent.hpp>
#include <libagent/agent/directory.hpp>
#include <libagent/agent/entrypoint.hpp>
#include <libagent/agent/runs.hpp>
#include <libagent/agent/sessions.hpp>
#include <libagent/agent/teams.hpp>
#include <libagent/agent/tenants.hpp>
#include <libagent/core/blocking_tool.hpp>
#include <libagent/core/external_tool.hpp>
#include <libagent/core/fallback.hpp>
#include <libagent/core/make_tool.hpp>
#include <libagent/core/rate_limit.hpp>
#include <libagent/core/reflection.hpp>
#include <libagent/core/standalone_context.hpp>
#include <libagent/core/tool_wrappers.hpp>
#include <libagent/mcp/agent.hpp>
#include <libagent/mcp/server.hpp>
#include <libagent/providers/make_llm.hpp>
#include <libagent/query.hpp>
#include <libagent/store/open.hpp>
#include <libagent/tools/file_tools.hpp>
#include <libagent/tools/http_tool.hpp>
#include <libagent/tools/structured_data.hpp>
#include <libagent/tools/web_search.hpp>

// What the first lines of any host use.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/describe.hpp>

#include <iostream>
