package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

func parseResponsesRequest(body io.Reader) (conversation, error) {
	var request struct {
		Stream bool
		Tools  []toolDeclaration
		Input  []struct {
			Type, Role, Name, Arguments string
			CallID                      string `json:"call_id"`
			Content, Output             text
		}
	}
	err := json.NewDecoder(body).Decode(&request)
	c := newConversation(request.Stream)
	c.tools = request.Tools
	previousType := ""
	for _, item := range request.Input {
		switch {
		case item.Role == "user":
			c.prompt = string(item.Content)
		case item.Type == "function_call":
			if previousType != item.Type {
				c.turnCount++
			}
			c.addCall(item.CallID, item.Name, []byte(item.Arguments))
		case item.Type == "function_call_output":
			c.results[item.CallID] = string(item.Output)
		}
		previousType = item.Type
	}
	return c, err
}

// Three events of each response repeat the request's settings and tools. These have the size of the drivers' tools.
var echoedSettings = `"error":null,"incomplete_details":null,"instructions":null,"max_output_tokens":null,` +
	`"model":"gpt-4o-mini-2024-07-18","parallel_tool_calls":true,"previous_response_id":null,` +
	`"reasoning":{"effort":null,"summary":null},"service_tier":"default","store":false,"temperature":1.0,` +
	`"text":{"format":{"type":"text"},"verbosity":"medium"},"tool_choice":"auto","top_p":1.0,"truncation":"disabled",` +
	`"tools":[` + strings.Repeat(`,{"type":"function","description":"Search the manual.","name":"search_docs","parameters":`+
	`{"type":"object","properties":{"query":{"type":"string","description":"What to look for"},`+
	`"limit":{"type":"integer","description":"Most results"}},"required":["query"]},"strict":false}`, declaredTools)[1:] + `]`

func makeResponsesEvents(t task, step int) (events []string) {
	addEvent := func(name, members string) {
		events = append(events, fmt.Sprintf("event: response.%s\ndata: {\"type\":\"response.%[1]s\",\"sequence_number\":%d,%s}\n\n",
			name, len(events), members))
	}
	addDelta := func(name, members string) { addEvent(name, members+`,"obfuscation":"`+getObfuscation(len(events))+`"`) }
	var output []string
	addResponse := func(name, status, usage string) {
		addEvent(name, fmt.Sprintf(`"response":{"id":"resp_%041d%09d","object":"response","created_at":1790000000,`+
			`"status":"%s","output":[%s],%s,"usage":%s}`, t.number, step, status, strings.Join(output, ","), echoedSettings, usage))
	}
	addItem := func(name, item string) {
		addEvent("output_item."+name, fmt.Sprintf(`"output_index":%d,"item":%s`, len(output), item))
		if name == "done" {
			output = append(output, item)
		}
	}
	addResponse("created", "in_progress", "null")
	addResponse("in_progress", "in_progress", "null")
	if step < t.toolSteps {
		for i, c := range t.callsAt(step) {
			id := fmt.Sprintf("fc_%038d%06d%06d", t.number, step, i)
			format := `{"id":"` + id + `","type":"function_call","status":"%s","arguments":%s,"call_id":"` + t.callID(step, i) +
				`","name":"` + c.name + `"}`
			location := fmt.Sprintf(`"item_id":"%s","output_index":%d,`, id, i)
			addItem("added", fmt.Sprintf(format, "in_progress", `""`))
			for _, fragment := range splitArguments(c) {
				addDelta("function_call_arguments.delta", location+`"delta":`+fragment)
			}
			addEvent("function_call_arguments.done", location+`"arguments":`+quote(c.arguments))
			addItem("done", fmt.Sprintf(format, "completed", quote(c.arguments)))
		}
	} else {
		id, answer := fmt.Sprintf("msg_%050d", t.number), quote(strings.Join(t.answer(), ""))
		format := `{"id":"` + id + `","type":"message","status":"%s","content":[%s],"role":"assistant"}`
		location := `"item_id":"` + id + `","output_index":0,"content_index":0,`
		partPrefix := `{"type":"output_text","annotations":[],"logprobs":[],"text":`
		addItem("added", fmt.Sprintf(format, "in_progress", ""))
		addEvent("content_part.added", location+`"part":`+partPrefix+`""}`)
		for _, token := range t.answer() {
			addDelta("output_text.delta", location+`"delta":`+quote(token)+`,"logprobs":[]`)
		}
		addEvent("output_text.done", location+`"text":`+answer+`,"logprobs":[]`)
		addEvent("content_part.done", location+`"part":`+partPrefix+answer+`}`)
		addItem("done", fmt.Sprintf(format, "completed", partPrefix+answer+`}`))
	}
	addResponse("completed", "completed", fmt.Sprintf(`{"input_tokens":300,"input_tokens_details":{"cached_tokens":0},`+
		`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`, len(events), 300+len(events)))
	return events
}
