// The referee's driver for a hand-written agent loop on go-openai, with no framework.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/sashabaranov/go-openai"
	"github.com/sashabaranov/go-openai/jsonschema"

	"peers/bench"
)

type agent struct {
	client    *openai.Client
	tools     []openai.Tool
	functions map[string]func(ctx context.Context, arguments string) (string, error)
}

func declare[Arguments any](a *agent, t bench.Tool[Arguments]) {
	// Serialised here, or every request would do it again.
	schema := bench.Must(json.Marshal(bench.Must(jsonschema.GenerateSchemaForType(*new(Arguments)))))
	a.tools = append(a.tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{
		Name: t.Name, Description: t.Description, Parameters: json.RawMessage(schema),
	}})
	a.functions[t.Name] = func(ctx context.Context, text string) (string, error) {
		var arguments Arguments
		if err := json.Unmarshal([]byte(text), &arguments); err != nil {
			return "", err
		}
		return t.Call(ctx, arguments)
	}
}

// turn streams one reply and assembles it.
func (a *agent) turn(ctx context.Context, history []openai.ChatCompletionMessage) (openai.ChatCompletionMessage, error) {
	reply := openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant}
	stream, err := a.client.CreateChatCompletionStream(ctx,
		openai.ChatCompletionRequest{Model: bench.Model, Messages: history, Tools: a.tools})
	if err != nil {
		return reply, err
	}
	defer stream.Close()
	var text strings.Builder
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			reply.Content = text.String()
			return reply, nil
		} else if err != nil {
			return reply, err
		}
		for _, choice := range chunk.Choices {
			text.WriteString(choice.Delta.Content)
			for _, fragment := range choice.Delta.ToolCalls {
				if index := *fragment.Index; index < len(reply.ToolCalls) {
					reply.ToolCalls[index].Function.Arguments += fragment.Function.Arguments
				} else {
					fragment.Index = nil
					reply.ToolCalls = append(reply.ToolCalls, fragment)
				}
			}
		}
	}
}

// answer runs a turn's calls concurrently. A failure goes to the model as the call's result.
func (a *agent) answer(ctx context.Context, calls []openai.ToolCall) []openai.ChatCompletionMessage {
	results := make([]openai.ChatCompletionMessage, len(calls))
	var running sync.WaitGroup
	for i, call := range calls {
		running.Go(func() {
			result, err := a.functions[call.Function.Name](ctx, call.Function.Arguments)
			if err != nil {
				result = err.Error()
			}
			results[i] = openai.ChatCompletionMessage{Role: openai.ChatMessageRoleTool, ToolCallID: call.ID, Content: result}
		})
	}
	running.Wait()
	return results
}

func (a *agent) run(prompt string) (textBytes int, err error) {
	ctx := context.Background()
	history := []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleUser, Content: prompt}}
	for range bench.Steps {
		reply, err := a.turn(ctx, history)
		textBytes += len(reply.Content)
		if err != nil || len(reply.ToolCalls) == 0 {
			return textBytes, err
		}
		history = append(append(history, reply), a.answer(ctx, reply.ToolCalls)...)
	}
	return textBytes, errors.New("too many steps")
}

func main() {
	config := openai.DefaultConfig(bench.Key)
	config.BaseURL, config.HTTPClient = bench.URL(), bench.Client()
	a := &agent{
		client:    openai.NewClientWithConfig(config),
		functions: map[string]func(context.Context, string) (string, error){},
	}
	declare(a, bench.GetWeather)
	declare(a, bench.Add)
	declare(a, bench.ReadPage)
	declare(a, bench.SearchDocs)
	declare(a, bench.GetUser)
	declare(a, bench.SendEmail)
	bench.Serve(a.run)
}
