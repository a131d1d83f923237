package bench

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
)

// A Tool is a function of typed arguments. Their tags are given twice: go-openai and eino read different ones.
type Tool[Arguments any] struct {
	Name, Description string
	Call              func(context.Context, Arguments) (string, error)
}

type weatherArguments struct {
	City string `json:"city" description:"Name of the city" jsonschema_description:"Name of the city"`
	Unit string `json:"unit,omitempty" enum:"celsius,fahrenheit" jsonschema:"enum=celsius,enum=fahrenheit"`
}

var GetWeather = Tool[weatherArguments]{"get_weather", "Get the current weather for a city.",
	func(_ context.Context, a weatherArguments) (string, error) {
		return "Sunny, 22 " + cmp.Or(a.Unit, "celsius") + " in " + a.City, nil
	}}

type addArguments struct {
	A int `json:"a" description:"First term" jsonschema_description:"First term"`
	B int `json:"b" description:"Second term" jsonschema_description:"Second term"`
}

var Add = Tool[addArguments]{"add", "Add two integers.",
	func(_ context.Context, a addArguments) (string, error) { return strconv.Itoa(a.A + a.B), nil }}

type pageArguments struct {
	Page int `json:"page" description:"Page number" jsonschema_description:"Page number"`
}

var filler = strings.Repeat("The \"quick\" brown fox jumps over the lazy dog, twice, at the café.\n", 120)

var ReadPage = Tool[pageArguments]{"read_page", "Read one page of the manual.",
	func(_ context.Context, a pageArguments) (string, error) {
		return fmt.Sprintf("page %d\n%s", a.Page, filler), nil
	}}

type searchArguments struct {
	Query string `json:"query" description:"What to look for" jsonschema_description:"What to look for"`
	Limit int    `json:"limit,omitempty" description:"Most results" jsonschema_description:"Most results"`
}

var SearchDocs = Tool[searchArguments]{"search_docs", "Search the manual.",
	func(context.Context, searchArguments) (string, error) { return "none", nil }}

type userArguments struct {
	UserID string `json:"user_id" description:"The user's ID" jsonschema_description:"The user's ID"`
}

var GetUser = Tool[userArguments]{"get_user", "Look up a user by ID.",
	func(context.Context, userArguments) (string, error) { return "none", nil }}

type emailArguments struct {
	To      string `json:"to" description:"Recipient" jsonschema_description:"Recipient"`
	Subject string `json:"subject" description:"Subject line" jsonschema_description:"Subject line"`
	Body    string `json:"body" description:"Plain text" jsonschema_description:"Plain text"`
}

var SendEmail = Tool[emailArguments]{"send_email", "Send an email.",
	func(context.Context, emailArguments) (string, error) { return "sent", nil }}
