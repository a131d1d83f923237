// The referee's driver for the AI SDK: Chat Completions, streamed. Node's fetch keeps any number of idle connections.
import { createInterface } from "node:readline";
import { createOpenAI } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const baseURL = process.env.BENCH_URL;
if (!baseURL) throw new Error("BENCH_URL is not set");
const model = createOpenAI({ baseURL, apiKey: "bench-key-0123456789abcdef" }).chat("gpt-4o-mini");

const filler = 'The "quick" brown fox jumps over the lazy dog, twice, at the café.\n'.repeat(120);
const text = (description: string) => z.string().describe(description);
const integer = (description: string) => z.number().int().describe(description);

const tools = {
  get_weather: tool({
    description: "Get the current weather for a city.",
    inputSchema: z.object({
      city: text("Name of the city"),
      unit: z.enum(["celsius", "fahrenheit"]).default("celsius"),
    }),
    execute: ({ city, unit }) => `Sunny, 22 ${unit} in ${city}`,
  }),
  add: tool({
    description: "Add two integers.",
    inputSchema: z.object({ a: integer("First term"), b: integer("Second term") }),
    execute: ({ a, b }) => a + b,
  }),
  read_page: tool({
    description: "Read one page of the manual.",
    inputSchema: z.object({ page: integer("Page number") }),
    execute: ({ page }) => `page ${page}\n${filler}`,
  }),
  search_docs: tool({
    description: "Search the manual.",
    inputSchema: z.object({ query: text("What to look for"), limit: integer("Most results").default(10) }),
    execute: () => "none",
  }),
  get_user: tool({
    description: "Look up a user by ID.",
    inputSchema: z.object({ user_id: text("The user's ID") }),
    execute: () => "none",
  }),
  send_email: tool({
    description: "Send an email.",
    inputSchema: z.object({ to: text("Recipient"), subject: text("Subject line"), body: text("Plain text") }),
    execute: () => "sent",
  }),
};

for await (const order of createInterface({ input: process.stdin })) {
  const [workload, ...numbers] = order.split(" ");
  const [first, runs, concurrency] = numbers.map(Number);
  let next = first;
  let bytes = 0;
  const work = async () => {
    while (next < first + runs) {
      const run = streamText({ model, tools, prompt: `${workload} ${next++}`, stopWhen: stepCountIs(50) });
      for await (const event of run.fullStream) {
        if (event.type === "text-delta") bytes += Buffer.byteLength(event.text);
        if (event.type === "error") throw event.error;
      }
    }
  };
  await Promise.all(Array.from({ length: concurrency }, work));
  console.log(String(bytes));
}
