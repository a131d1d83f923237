#include "builtin.hpp"
#include "data/query.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/tool_wrappers.hpp>

namespace libagent {

namespace structured_data {
namespace {

using OptionalText = std::optional<std::string>;

void check_argument(std::string_view name, std::string_view text) {
  try {
    check_id(name, text);
  } catch (const Error& error) {
    throw InvalidArguments(error.what());
  }
}

// The model's texts only ever fill in `space` and `key`, which a store keeps apart from the scope.
class DataCalls {
 public:
  explicit DataCalls(StructuredDataOptions options) : options_(std::move(options)) {}

  asio::awaitable<json::object> save(std::string space, std::string key, json::value data,
                                     AgentContext& context) const {
    const DocumentKey document_key = locate(context, space, key);
    const std::string text = json_text(data);
    check_document(text);
    co_await context.memory().put(document_key, text);
    json::object reply;
    reply["saved"] = key;
    co_return reply;
  }

  asio::awaitable<json::value> get(std::string space, std::string key, AgentContext& context) const {
    const DocumentKey document_key = locate(context, space, key);
    const OptionalText text = co_await context.memory().get(document_key);
    co_return parse_document(text.value_or("null"));
  }

  asio::awaitable<json::object> erase(std::string space, std::string key, AgentContext& context) const {
    const DocumentKey document_key = locate(context, space, key);
    const bool existed = co_await context.memory().erase(document_key);
    json::object reply;
    reply["deleted"] = existed;
    co_return reply;
  }

  asio::awaitable<json::object> list_keys(std::string space, std::size_t limit, OptionalText cursor,
                                          AgentContext& context) const {
    Scan scan(context.memory(), locate(context, space, cursor.value_or(""), "cursor"), options_);
    Page page(limit, options_.max_reply_bytes);
    co_await fill_with_keys(page, scan);
    co_return std::move(page).finish("keys");
  }

  asio::awaitable<json::object> query(std::string space, std::optional<json::object> fields, OptionalText order_by,
                                      bool descending, std::size_t limit, OptionalText cursor,
                                      AgentContext& context) const {
    const Filter filter(fields.value_or(json::object()));
    const Order order{order_by.value_or(""), descending};
    const bool by_key = order.path.empty() && !descending;
    Scan scan(context.memory(), locate(context, space, by_key ? cursor.value_or("") : "", "cursor"), options_);
    Page page(limit, options_.max_reply_bytes);
    auto filling =
        by_key ? fill_by_key(page, scan, filter) : fill_in_order(page, scan, filter, order, cursor.value_or(""));
    co_await std::move(filling);
    co_return std::move(page).finish("items");
  }

 private:
  LogKey scope_of(const AgentContext& context) const {
    if (const auto* name_of = std::get_if<DataScopeName>(&options_.scope)) {
      std::string name = (*name_of)(context);
      // That is the whole tenant's scope, which a missing user id must not open.
      if (name.empty()) throw Error(ErrorCode::invalid_config, "the name of the structured data's scope is empty");
      check_id("the name of the structured data's scope", name);
      return {context.tenant(), LogKind::shared, std::move(name)};
    }
    const DataScope scope = std::get<DataScope>(options_.scope);
    if (scope == DataScope::tenant) return {context.tenant(), LogKind::shared, ""};
    return scope == DataScope::run ? context.run_scope() : context.document_scope();
  }

  DocumentKey locate(const AgentContext& context, const std::string& space, const std::string& key,
                     std::string_view key_name = "key") const {
    check_argument("namespace", space);
    if (space.starts_with("libagent.")) throw InvalidArguments("namespace must not start with 'libagent.'");
    check_argument(key_name, key);
    return {scope_of(context), space, key};
  }

  void check_document(const std::string& text) const {
    if (text.size() > options_.max_document_bytes) {
      throw InvalidArguments("data is " + std::to_string(text.size()) + " bytes as JSON, and the limit is " +
                             std::to_string(options_.max_document_bytes) + ". Split it over several keys.");
    }
    if (text == "null") throw InvalidArguments("data cannot be null. To remove a document, delete it.");
    if (!parse_json(text)) throw InvalidArguments("data is nested too deeply, or has text that is not UTF-8.");
  }

  StructuredDataOptions options_;
};

template <class Result, class... Parameters>
auto bound_to(std::shared_ptr<const DataCalls> calls, Result (DataCalls::*call)(Parameters...) const) {
  return [calls = std::move(calls), call](Parameters... values) {
    return std::invoke(call, *calls, std::forward<Parameters>(values)...);
  };
}

std::vector<Tool> tools_for(const std::shared_ptr<const DataCalls>& calls) {
  const auto space = arg("namespace", "The collection that the documents are in") = "default";
  const auto key = arg("key", "The document's name").min_length(1);
  const auto limit = arg("limit", "The most to return").range(1, 1000);
  const auto cursor = arg("cursor", "The last reply's next_cursor, to get the next page");
  return {
      idempotent(make_tool("structured_data_save", "Save a JSON document under a key, replacing any that is there.",
                           bound_to(calls, &DataCalls::save), space, key,
                           arg("data", "The document, usually a JSON object"))),
      make_reading_tool("structured_data_get", "Get the document saved under a key, or null if there is none.",
                        bound_to(calls, &DataCalls::get), space, key),
      make_reading_tool(
          "structured_data_query", "Find saved documents by their fields. There may be more until next_cursor is null.",
          bound_to(calls, &DataCalls::query), space,
          arg("filter", R"(Conditions that must all hold, such as {"status": "open", "total.net": {"gte": 10}}. )"
                        "Operators: eq, ne, lt, lte, gt, gte, contains (in a text or an array), in (an array)"),
          arg("order_by", "The field to sort by; otherwise the key"),
          arg("descending", "Whether the largest comes first") = false, limit = 50, cursor),
      idempotent(make_tool("structured_data_delete", "Delete the document saved under a key.",
                           bound_to(calls, &DataCalls::erase), space, key)),
      make_reading_tool("structured_data_list_keys",
                        "List the keys of the saved documents. There are more until next_cursor is null.",
                        bound_to(calls, &DataCalls::list_keys), space, limit = 200, cursor)};
}

}  // namespace
}  // namespace structured_data

std::vector<Tool> structured_data_tools() { return structured_data_tools(StructuredDataOptions()); }

std::vector<Tool> structured_data_tools(const StructuredDataOptions& options) {
  require_positive(options.max_document_bytes, "max_document_bytes");
  require_positive(options.max_reply_bytes, "max_reply_bytes");
  require_positive(options.max_scanned_documents, "max_scanned_documents");
  require_positive(options.max_scanned_bytes, "max_scanned_bytes");
  const auto* name_of = std::get_if<DataScopeName>(&options.scope);
  if (name_of != nullptr && !*name_of) throw Error(ErrorCode::invalid_config, "scope is an empty function");
  return structured_data::tools_for(std::make_shared<const structured_data::DataCalls>(options));
}

}  // namespace libagent
