//! The Rust SDK's side of the benchmark. `../node/bench.ts` describes the command line.

use axum::serve::ListenerExt;
use cpu_time::ProcessTime;
use rmcp::handler::server::{router::tool::ToolRouter, wrapper::Parameters};
use rmcp::model::{CallToolRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, Peer, RoleClient};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{
    StreamableHttpClientTransport, StreamableHttpServerConfig, StreamableHttpService,
    TokioChildProcess,
};
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::{Duration, Instant};

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Echo {
    text: String,
}

#[derive(Clone)]
struct Tools {
    router: Arc<ToolRouter<Self>>,
}

#[tool_router]
impl Tools {
    #[tool(description = "Repeat the text.")]
    fn echo(&self, Parameters(Echo { text }): Parameters<Echo>) -> String {
        text
    }

    #[tool(description = "This process's CPU time in microseconds.")]
    fn cpu(&self) -> String {
        ProcessTime::now().as_duration().as_micros().to_string()
    }
}

#[tool_handler(router = self.router)]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }
}

async fn serve(transport: &str) -> Outcome<()> {
    let tools = Tools {
        router: Arc::new(Tools::tool_router()),
    };
    if transport == "stdio" {
        let running = tools.serve(rmcp::transport::stdio()).await?;
        running.waiting().await?;
        return Ok(());
    }
    let service: StreamableHttpService<Tools, LocalSessionManager> = StreamableHttpService::new(
        move || Ok(tools.clone()),
        Arc::default(),
        StreamableHttpServerConfig::default().with_json_response(true),
    );
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/mcp", listener.local_addr()?);
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await?;
    Ok(())
}

async fn call(peer: &Peer<RoleClient>, name: &'static str, arguments: Value) -> Outcome<String> {
    let request =
        CallToolRequestParams::new(name).with_arguments(serde_json::from_value(arguments)?);
    let result = peer.call_tool(request).await?;
    let first = result.content.first().and_then(|block| block.as_text());
    Ok(first.ok_or("no text came")?.text.clone())
}

async fn load(peer: &Peer<RoleClient>, workers: u32, time: Duration) -> Outcome<f64> {
    let end = Instant::now() + time;
    let mut tasks = tokio::task::JoinSet::<Outcome<f64>>::new();
    for _ in 0..workers {
        let peer = peer.clone();
        tasks.spawn(async move {
            let mut calls = 0.0;
            while Instant::now() < end {
                assert_eq!(
                    call(&peer, "echo", json!({"text": "hello"})).await?,
                    "hello"
                );
                calls += 1.0;
            }
            Ok(calls)
        });
    }
    tasks.join_all().await.into_iter().sum()
}

async fn drive(era: &str, workers: u32, time: Duration, server: &[String]) -> Outcome<()> {
    let lifecycle = match era {
        "handshake" => ClientLifecycleMode::Initialize,
        _ => ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        },
    };
    let client = if server[0].starts_with("http:") {
        let transport = StreamableHttpClientTransport::from_uri(server[0].as_str());
        ().serve_with_lifecycle(transport, lifecycle).await?
    } else {
        let mut command = tokio::process::Command::new(&server[0]);
        command.args(&server[1..]);
        let transport = TokioChildProcess::new(command)?;
        ().serve_with_lifecycle(transport, lifecycle).await?
    };
    client.list_all_tools().await?;
    load(&client, workers, time).await?;
    let (cpu, began) = (ProcessTime::now(), Instant::now());
    let calls = load(&client, workers, time).await?;
    let rate = calls / began.elapsed().as_secs_f64();
    let cost = cpu.elapsed().as_secs_f64() * 1e6 / calls;
    println!("{}", json!({"rate": rate, "client": cost}));
    client.cancel().await?;
    Ok(())
}

#[tokio::main]
async fn main() -> Outcome<()> {
    let words: Vec<String> = std::env::args().collect();
    if words[1] == "server" {
        return serve(&words[2]).await;
    }
    let time = Duration::from_millis(words[4].parse()?);
    drive(&words[2], words[3].parse()?, time, &words[5..]).await
}
