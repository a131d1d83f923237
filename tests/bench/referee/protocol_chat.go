package main

import (
	"encoding/json"
	"fmt"
	"io"
)

func parseChatRequest(body io.Reader) (conversation, error) {
	var request struct {
		Stream   bool
		Tools    []struct{ Function toolDeclaration }
		Messages []struct {
			Role       string
			Content    text
			ToolCallID string `json:"tool_call_id"`
			ToolCalls  []struct {
				ID       string
				Function struct{ Name, Arguments string }
			} `json:"tool_calls"`
		}
	}
	err := json.NewDecoder(body).Decode(&request)
	c := newConversation(request.Stream)
	for _, tool := range request.Tools {
		c.tools = append(c.tools, tool.Function)
	}
	for _, message := range request.Messages {
		switch message.Role {
		case "user":
			c.prompt = string(message.Content)
		case "assistant":
			c.turnCount++
			for _, call := range message.ToolCalls {
				c.addCall(call.ID, call.Function.Name, []byte(call.Function.Arguments))
			}
		case "tool":
			c.results[message.ToolCallID] = string(message.Content)
		}
	}
	return c, err
}

func makeChatEvents(t task, step int) (events []string) {
	prefix := fmt.Sprintf(`data: {"id":"chatcmpl-%020d%09d","object":"chat.completion.chunk",`+
		`"created":1790000000,"model":"gpt-4o-mini-2024-07-18","service_tier":"default",`+
		`"system_fingerprint":"fp_0a1b2c3d4e","choices":[`, t.number, step)
	addChunk := func(choices, usage string) {
		events = append(events, prefix+choices+`],"usage":`+usage+`,"obfuscation":"`+getObfuscation(len(events))+"\"}\n\n")
	}
	addDelta := func(body, finish string) {
		addChunk(`{"index":0,"delta":{`+body+`},"logprobs":null,"finish_reason":`+finish+`}`, "null")
	}
	if step < t.toolSteps {
		addDelta(`"role":"assistant","content":null,"refusal":null`, "null")
		for i, c := range t.callsAt(step) {
			addDelta(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":"%s","type":"function","function":{"name":"%s","arguments":""}}]`,
				i, t.callID(step, i), c.name), "null")
			for _, fragment := range splitArguments(c) {
				addDelta(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, fragment), "null")
			}
		}
		addDelta("", `"tool_calls"`)
	} else {
		addDelta(`"role":"assistant","content":"","refusal":null`, "null")
		for _, token := range t.answer() {
			addDelta(`"content":`+quote(token), "null")
		}
		addDelta("", `"stop"`)
	}
	addChunk("", fmt.Sprintf(`{"prompt_tokens":300,"completion_tokens":%d,"total_tokens":%d}`, len(events), 300+len(events)))
	return append(events, "data: [DONE]\n\n")
}
