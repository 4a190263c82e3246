//! Web search through Tavily.

use reqwest::header::CONTENT_TYPE;
use runlines_core::env::Env;
use runlines_core::text::excerpt;
use serde::Deserialize;
use serde_json::json;

use super::fetch::{network, read_start};

const RESULTS: usize = 5;
const EXCERPT_CHARS: usize = 300;

#[derive(Deserialize)]
struct Reply {
    results: Vec<Page>,
}

#[derive(Deserialize)]
struct Page {
    title: Option<String>,
    url: String,
    content: Option<String>,
}

pub(super) async fn search(
    query: &str,
    http: reqwest::Client,
    env: &Env,
) -> Result<String, String> {
    let key = env.get("TAVILY_API_KEY").ok_or("TAVILY_API_KEY is not set")?;
    let base = env.get("TAVILY_BASE_URL").unwrap_or("https://api.tavily.com");
    let request = http.post(format!("{}/search", base.trim_end_matches('/')));
    let request = request.bearer_auth(key.trim()).header(CONTENT_TYPE, "application/json");
    let body = json!({"query": query, "max_results": RESULTS, "search_depth": "basic"});
    let response = request.body(body.to_string()).send().await.map_err(network)?;
    let status = response.status();
    let body = read_start(response).await?;
    let body = String::from_utf8_lossy(&body);
    let body = env.secrets([]).hide(&body);
    match serde_json::from_str::<Reply>(&body) {
        Ok(reply) if status.is_success() => Ok(listed(&reply.results)),
        _ => Err(format!("Tavily answered HTTP {status}: {}", excerpt(&body, EXCERPT_CHARS))),
    }
}

fn listed(pages: &[Page]) -> String {
    if pages.is_empty() {
        return "No results.".into();
    }
    let short = |text: &Option<String>| excerpt(text.as_deref().unwrap_or_default(), EXCERPT_CHARS);
    let entries = (1..=RESULTS).zip(pages).map(|(number, page)| {
        format!("[{number}] {}\n{}\n{}", short(&page.title), page.url, short(&page.content))
    });
    entries.collect::<Vec<_>>().join("\n\n")
}
