//! Every request here goes to a server that the test started.

use runlines_agent::ToolProvider;
use runlines_core::env::Env;
use runlines_testkit::{Answer, Server};
use runlines_tools::Web;
use serde_json::json;

use crate::support::{assert_refused, call};

fn place(server: &Server) -> String {
    server.url().replace("http://", "").replace("/v1", "")
}

fn allowing(list: &str) -> Web {
    Web::new(&Env::from_iter([("RUNLINES_FETCH_ALLOW", list)]))
}

async fn fetch(web: &Web, url: &str) -> Result<String, String> {
    call(web, "web_fetch", json!({"url": url})).await
}

async fn served(answer: Answer) -> Result<String, String> {
    let server = Server::start(move |_| answer.clone());
    fetch(&allowing(&place(&server)), &server.url()).await
}

fn redirect(to: &str) -> Answer {
    Answer::raw(302, "text/plain", "").header("location", to)
}

#[tokio::test]
async fn loopback_is_refused_however_it_is_spelled() {
    let server = Server::start(|_| Answer::text("reached"));
    let spellings = "127.0.0.1 localhost 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 [::ffff:127.0.0.1]";
    for host in spellings.split(' ') {
        let url = server.url().replace("127.0.0.1", host);
        assert_refused(fetch(&allowing(""), &url).await, "is not a public address");
    }
    let other_scheme = server.url().replace("http", "ftp");
    assert_refused(fetch(&allowing("127.0.0.1"), &other_scheme).await, "only http and https");
    assert!(server.requests().is_empty());
    let by_name = server.url().replace("127.0.0.1", "localhost");
    assert_eq!(fetch(&allowing(&place(&server)), &by_name).await.unwrap(), "reached");
    assert_refused(allowing("*").tools().await, "RUNLINES_FETCH_ALLOW contains `*`");
}

#[tokio::test]
async fn each_redirect_is_checked_and_three_are_followed() {
    let closed = Server::start(|_| Answer::text("reached"));
    assert_refused(served(redirect(&closed.url())).await, "is not a public address");
    assert!(closed.requests().is_empty());

    let server = Server::start(|request| match request.path[1..].parse::<u8>().unwrap() {
        0 => Answer::text("arrived"),
        left => redirect(&format!("/{}", left - 1)),
    });
    let (web, url) = (allowing(&place(&server)), |hops| server.url().replace("v1", hops));
    assert_eq!(fetch(&web, &url("3")).await.unwrap(), "arrived");
    assert_refused(fetch(&web, &url("4")).await, "more than 3 times");
}

#[tokio::test]
async fn a_page_becomes_text() {
    let html = "<html><head><title>Fish &amp; chips</title><style>p{}</style></head><body>
        <script>if (a<b) say('<p>no')</script><h1>Menu</h1><p>Cod,\n  <b>fried</b>.
        <table><tr><td>Cod</td><td>&pound;9</td></tr></table><pre>a\n  b</pre>";
    let page = |kind, body: &[u8]| served(Answer::raw(200, kind, body));
    let text = page("text/html", html.as_bytes()).await.unwrap();
    assert_eq!(text, "Fish & chips\nMenu\nCod, fried.\nCod £9\na\n  b");
    assert_eq!(page("text/plain; charset=\"GBK\"", b"\xcd\xcb\xbf\xee").await.unwrap(), "退款");
    let deep = format!("{}bottom", "<div>".repeat(30_000));
    assert_eq!(page("text/html", deep.as_bytes()).await.unwrap(), "bottom");
    let long = page("application/json", "é".repeat(9000).as_bytes()).await.unwrap();
    assert_eq!(long, "é".repeat(8000) + "\n[cut at 8000 characters]");
    assert_refused(page("image/png", b"x").await, "image/png, not text");
    assert_refused(served(Answer::error(404, "gone")).await, "HTTP 404 Not Found");
}

#[tokio::test]
async fn search_asks_tavily_and_hides_the_key() {
    let server = Server::start(|request| match request.body["query"].as_str() {
        Some("cod") => Answer::json(json!({"results": [
            {"title": "Cod", "url": "https://example.com/cod", "content": "x".repeat(400)},
        ]})),
        _ => Answer::error(401, "tvly-12345678 is wrong"),
    });
    let env = [("TAVILY_BASE_URL", server.url()), ("TAVILY_API_KEY", "tvly-12345678".into())];
    let (web, keyless) =
        (Web::new(&Env::from_iter(env.clone())), Web::new(&env.into_iter().take(1).collect()));
    let found = call(&web, "web_search", json!({"query": "cod"})).await.unwrap();
    assert_eq!(found, format!("[1] Cod\nhttps://example.com/cod\n{}…", "x".repeat(299)));
    let sent = server.requests().remove(0);
    assert_eq!(
        (&*sent.path, &*sent.headers["authorization"]),
        ("/v1/search", "Bearer tvly-12345678")
    );
    assert_refused(call(&web, "web_search", json!({"query": "?"})).await, "[secret:");
    assert_refused(call(&keyless, "web_search", json!({"query": "?"})).await, "TAVILY_API_KEY");
}
