// The referee's driver for eino: its ReAct agent, streamed. It runs a turn's calls concurrently by default.
package main

import (
	"context"
	"errors"
	"io"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/flow/agent/react"
	"github.com/cloudwego/eino/schema"

	"peers/bench"
)

func declare[Arguments any](t bench.Tool[Arguments]) tool.BaseTool {
	return bench.Must(utils.InferTool(t.Name, t.Description, t.Call))
}

func main() {
	ctx := context.Background()
	agent := bench.Must(react.NewAgent(ctx, &react.AgentConfig{
		ToolCallingModel: bench.Must(openai.NewChatModel(ctx, &openai.ChatModelConfig{
			BaseURL: bench.URL(), APIKey: bench.Key, Model: bench.Model, HTTPClient: bench.Client(),
		})),
		ToolsConfig: compose.ToolsNodeConfig{Tools: []tool.BaseTool{
			declare(bench.GetWeather), declare(bench.Add), declare(bench.ReadPage),
			declare(bench.SearchDocs), declare(bench.GetUser), declare(bench.SendEmail),
		}},
		MaxStep: 2 * bench.Steps, // eino counts the model and the tools as a step each
	}))
	bench.Serve(func(prompt string) (textBytes int, err error) {
		stream, err := agent.Stream(ctx, []*schema.Message{schema.UserMessage(prompt)})
		if err != nil {
			return 0, err
		}
		defer stream.Close()
		for {
			delta, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return textBytes, nil
			} else if err != nil {
				return 0, err
			}
			textBytes += len(delta.Content)
		}
	})
}
