package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

func parseAnthropicRequest(body io.Reader) (conversation, error) {
	var request struct {
		Stream bool
		Tools  []struct {
			Description string
			InputSchema objectSchema `json:"input_schema"`
		}
		Messages []struct {
			Role    string
			Content []struct {
				Type, Text, ID, Name string
				Input                json.RawMessage
				ToolUseID            string `json:"tool_use_id"`
				Content              text
			}
		}
	}
	err := json.NewDecoder(body).Decode(&request)
	c := newConversation(request.Stream)
	for _, tool := range request.Tools {
		c.tools = append(c.tools, toolDeclaration{tool.Description, tool.InputSchema})
	}
	for _, message := range request.Messages {
		if message.Role == "assistant" {
			c.turnCount++
		}
		for _, block := range message.Content {
			switch block.Type {
			case "text":
				c.prompt = block.Text
			case "tool_use":
				c.addCall(block.ID, block.Name, block.Input)
			case "tool_result":
				c.results[block.ToolUseID] = string(block.Content)
			}
		}
	}
	return c, err
}

func makeAnthropicEvents(t task, step int) (events []string) {
	// Anthropic pads each event with a varying number of spaces before its last brace.
	addEvent := func(name, members string) {
		padding := strings.Repeat(" ", len(events)*7%16)
		events = append(events, "event: "+name+"\ndata: {\"type\":\""+name+`"`+members+padding+"}\n\n")
	}
	addBlock := func(index int, block, deltaPrefix string, fragments []string) {
		location := fmt.Sprintf(`,"index":%d`, index)
		addEvent("content_block_start", location+`,"content_block":`+block)
		for _, fragment := range fragments {
			addEvent("content_block_delta", location+`,"delta":`+deltaPrefix+fragment+`}`)
		}
		addEvent("content_block_stop", location)
	}
	const usagePrefix = `"usage":{"input_tokens":300,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":`
	addEvent("message_start", fmt.Sprintf(`,"message":{"model":"claude-haiku-4-5-20251001","id":"msg_%015d%09d","type":"message",`+
		`"role":"assistant","content":[],"stop_reason":null,"stop_sequence":null,%s1}}`, t.number, step, usagePrefix))
	stopReason := "tool_use"
	if step < t.toolSteps {
		for i, c := range t.callsAt(step) {
			addBlock(i, fmt.Sprintf(`{"type":"tool_use","id":"%s","name":"%s","input":{}}`, t.callID(step, i), c.name),
				`{"type":"input_json_delta","partial_json":`, splitArguments(c))
		}
	} else {
		stopReason = "end_turn"
		tokens := t.answer()
		for i, token := range tokens {
			tokens[i] = quote(token)
		}
		addBlock(0, `{"type":"text","text":""}`, `{"type":"text_delta","text":`, tokens)
	}
	addEvent("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":"%s","stop_sequence":null},%s%d}`, stopReason, usagePrefix, len(events)))
	addEvent("message_stop", "")
	return events
}
