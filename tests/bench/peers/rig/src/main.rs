//! The referee's driver for rig: an agent on Chat Completions, streamed.

use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use futures::StreamExt;
use rig::prelude::*;
use rig::providers::openai::OpenAIConfig;
use rig::rig_reqwest::ReqwestClient;
use rig::rig_tool;
use rig::streaming::{Item, StreamEvent};
use rig::tool::ToolExecutionError;
use tokio::task::JoinSet;

type Failure = Box<dyn Error + Send + Sync>;

static FILLER: LazyLock<String> =
    LazyLock::new(|| "The \"quick\" brown fox jumps over the lazy dog, twice, at the café.\n".repeat(120));

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Unit {
    Celsius,
    Fahrenheit,
}

/// Get the current weather for a city.
#[rig_tool(params(city = "Name of the city"))]
fn get_weather(city: String, unit: Option<Unit>) -> Result<String, ToolExecutionError> {
    let unit = match unit {
        Some(Unit::Fahrenheit) => "fahrenheit",
        Some(Unit::Celsius) | None => "celsius",
    };
    Ok(format!("Sunny, 22 {unit} in {city}"))
}

/// Add two integers.
#[rig_tool(params(a = "First term", b = "Second term"))]
fn add(a: i64, b: i64) -> Result<i64, ToolExecutionError> {
    Ok(a + b)
}

/// Read one page of the manual.
#[rig_tool(params(page = "Page number"))]
fn read_page(page: i64) -> Result<String, ToolExecutionError> {
    Ok(format!("page {page}\n{}", *FILLER))
}

/// Search the manual.
#[rig_tool(params(query = "What to look for", limit = "Most results"))]
fn search_docs(query: String, limit: Option<i64>) -> Result<String, ToolExecutionError> {
    let _ = (query, limit);
    Ok("none".into())
}

/// Look up a user by ID.
#[rig_tool(params(user_id = "The user's ID"))]
fn get_user(user_id: String) -> Result<String, ToolExecutionError> {
    let _ = user_id;
    Ok("none".into())
}

/// Send an email.
#[rig_tool(params(to = "Recipient", subject = "Subject line", body = "Plain text"))]
fn send_email(to: String, subject: String, body: String) -> Result<String, ToolExecutionError> {
    let _ = (to, subject, body);
    Ok("sent".into())
}

struct Order {
    workload: String,
    next: AtomicU64,
    end: u64,
}

/// Streams an order's prompts until none is left, and returns the bytes of their text deltas.
async fn work(agent: Arc<Agent>, order: Arc<Order>) -> Result<usize, Failure> {
    let mut bytes = 0;
    loop {
        let number = order.next.fetch_add(1, Ordering::Relaxed);
        if number >= order.end {
            return Ok(bytes);
        }
        let prompt = format!("{} {number}", order.workload);
        // By default rig runs a turn's calls one after another.
        let mut events = agent.prompt(prompt).tool_concurrency(8).stream();
        while let Some(event) = events.next().await {
            if let MultiTurnStreamItem::StreamAssistantItem(Item::Event(StreamEvent::Text { text, .. })) = event? {
                bytes += text.len();
            }
        }
    }
}

/// Makes an agent with a connection pool of its own, which keeps any number of idle connections.
fn make_agent(uses_http2: bool) -> Result<Arc<Agent>, Failure> {
    let builder = reqwest::Client::builder();
    // Without prior knowledge, a cold start dials a connection for every request.
    let builder = if uses_http2 {
        builder.http2_prior_knowledge()
    } else {
        builder
    };
    let client = OpenAIConfig::new("bench-key-0123456789abcdef")
        .with_base_url(std::env::var("BENCH_URL")?)
        .connect(ReqwestClient::from(builder.build()?));
    let agent = AgentBuilder::new(client.chat("gpt-4o-mini"))
        .default_max_turns(50)
        .tool(GetWeather)
        .tool(Add)
        .tool(ReadPage)
        .tool(SearchDocs)
        .tool(GetUser)
        .tool(SendEmail)
        .build();
    Ok(Arc::new(agent))
}

// One thread, like libagent's driver, spares it the cost of handing tasks between threads.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Failure> {
    // A pool has only one HTTP/2 connection to a host, so each agent gets as many runs as that can carry.
    let stream_limit: usize = std::env::var("BENCH_HTTP2_STREAMS")?.parse()?;
    let uses_http2 = stream_limit > 0;
    let runs_per_agent = if uses_http2 { stream_limit } else { usize::MAX };
    let mut agents = Vec::new();

    // Blocking is harmless: nothing is in flight between orders.
    for line in std::io::stdin().lines() {
        let line = line?;
        let [workload, first, runs, concurrency] = line.split(' ').collect::<Vec<_>>()[..] else {
            return Err(format!("malformed order: {line}").into());
        };
        let first: u64 = first.parse()?;
        let order = Arc::new(Order {
            workload: workload.into(),
            next: first.into(),
            end: first + runs.parse::<u64>()?,
        });
        let concurrency: usize = concurrency.parse()?;
        while agents.len() < concurrency.div_ceil(runs_per_agent) {
            agents.push(make_agent(uses_http2)?);
        }
        let workers: JoinSet<_> = (0..concurrency)
            .map(|index| work(agents[index / runs_per_agent].clone(), order.clone()))
            .collect();
        println!("{}", workers.join_all().await.into_iter().sum::<Result<usize, _>>()?);
    }
    Ok(())
}
