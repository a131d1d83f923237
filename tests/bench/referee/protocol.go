package main

import (
	"encoding/json"
	"io"
)

// A protocol is a provider's wire format.
type protocol struct {
	title string
	// model is libagent's name of a model on this protocol.
	model        string
	parseRequest func(body io.Reader) (conversation, error)
	// makeEvents returns the server-sent events of one model turn, shaped as the provider sends them.
	makeEvents func(t task, step int) []string
}

var protocols = map[string]protocol{
	"chat":      {"Chat Completions", "openai-chat:gpt-4o-mini", parseChatRequest, makeChatEvents},
	"responses": {"Responses", "openai-responses:gpt-4o-mini", parseResponsesRequest, makeResponsesEvents},
	"anthropic": {"Anthropic", "anthropic:claude-haiku-4-5", parseAnthropicRequest, makeAnthropicEvents},
}

// A conversation is what the referee checks in a request, on any protocol.
type conversation struct {
	isStreamed bool
	tools      []toolDeclaration
	prompt     string
	turnCount  int               // of the model
	callNames  map[string]string // by call ID, for calls whose arguments are valid JSON
	results    map[string]string // by call ID
}

type objectSchema struct{ Properties map[string]json.RawMessage }

type toolDeclaration struct {
	Description string
	Parameters  objectSchema
}

func newConversation(isStreamed bool) conversation {
	return conversation{isStreamed: isStreamed, callNames: map[string]string{}, results: map[string]string{}}
}

func (c *conversation) addCall(id, name string, arguments []byte) {
	if json.Valid(arguments) {
		c.callNames[id] = name
	}
}

// text is message content, sent either as a string or as a list of parts.
type text string

func (t *text) UnmarshalJSON(raw []byte) error {
	if raw[0] != '[' {
		return json.Unmarshal(raw, (*string)(t))
	}
	var parts []struct{ Text text }
	err := json.Unmarshal(raw, &parts)
	for _, part := range parts {
		*t += part.Text
	}
	return err
}

// splitArguments returns the fragments in which a call's arguments are streamed, as JSON strings.
func splitArguments(c call) (fragments []string) {
	for rest := []rune(c.arguments); len(rest) > 0; {
		length := min(4, len(rest))
		fragments, rest = append(fragments, quote(string(rest[:length]))), rest[length:]
	}
	return
}

// getObfuscation returns OpenAI's padding, whose length changes with each event.
func getObfuscation(eventIndex int) string { return "kQ3vZp8LwX1m"[:eventIndex%12] }

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
