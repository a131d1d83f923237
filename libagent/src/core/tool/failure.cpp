#include "support/tool/failure.hpp"

#include <libagent/core/hooks.hpp>
#include <libagent/core/tool_wrappers.hpp>

namespace libagent::detail {
namespace {

template <class Base>
struct RewrittenError final : Base, RewrittenFailure {
  RewrittenError(const Base& base, const RewrittenFailure& rewritten) : Base(base), RewrittenFailure(rewritten) {}
};

}  // namespace

std::string get_exception_text(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

// The type decides whether a failure is retried, and whether an MCP client may read its text.
void throw_rewritten(const RewrittenFailure& rewritten, const std::string& text) {
  try {
    std::rethrow_exception(rewritten.original);
  } catch (const Veto&) {
    throw RewrittenError<Veto>(Veto(text), rewritten);
  } catch (const InvalidArguments&) {
    throw RewrittenError<InvalidArguments>(InvalidArguments(text), rewritten);
  } catch (const ToolTimeout&) {
    throw RewrittenError<ToolTimeout>(ToolTimeout(text), rewritten);
  } catch (const ToolError&) {
    throw RewrittenError<ToolError>(ToolError(text), rewritten);
  } catch (const Error& error) {
    throw RewrittenError<Error>(Error(error.code(), text, error.details()), rewritten);
  } catch (...) {
    throw RewrittenError<std::runtime_error>(std::runtime_error(text), rewritten);
  }
}

std::exception_ptr get_original_error(const std::exception_ptr& error) {
  const auto rewritten = find_exception<RewrittenFailure>(error);
  return rewritten ? get_original_error(rewritten->original) : error;
}

}  // namespace libagent::detail
