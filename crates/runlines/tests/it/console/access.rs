use serde_json::json;
use tungstenite::Message;

use super::socket::Socket;
use crate::support::waiting::interrupt;
use crate::support::{Project, Serving};

const ROUTES: [&str; 20] = [
    "GET /",
    "GET /console",
    "GET /console/view",
    "POST /console/order",
    "GET /runs/any",
    "GET /no/such/page",
    "POST /api/chat",
    "GET /api/sessions",
    "DELETE /api/sessions",
    "GET /api/sessions/x",
    "PATCH /api/sessions/x",
    "GET /api/plans/x",
    "POST /api/search",
    "GET /api/plugins",
    "POST /api/plugins/load",
    "POST /api/plugins/reload",
    "DELETE /api/plugins/x",
    "GET /health",
    "POST /chat",
    "GET /ws/events",
];

#[test]
fn every_route_refuses_a_wrong_token_a_foreign_origin_and_a_foreign_host() {
    let project = Project::new();
    let serving = Serving::start(&project, "");
    assert!(serving.url.starts_with("http://127.0.0.1:"), "{}", serving.url);
    serving.send("POST /api/chat", &json!({"content": "Keep me."}));
    let token = format!("x-pyharness-token: {}", serving.token);
    let refusals: [(&[&str], u16); 8] = [
        (&[], 401),
        (&["x-pyharness-token: "], 401),
        (&[&token[..token.len() - 1]], 401),
        (&[&token, "origin: http://other.example"], 403),
        (&[&token, "origin: http://127.0.0.1:1"], 403),
        (&[&token, "origin: null"], 403),
        (&[&token, "host: other.example"], 403),
        (&[&token, "host: localhost.other.example"], 403),
    ];
    for route in ROUTES {
        for (headers, status) in refusals {
            assert_eq!(serving.raw(route, headers, "").status, status, "{route} {headers:?}");
        }
    }
    assert_eq!(serving.get("/api/sessions").json()["sessions"][0]["title"], "Keep me.");
}

#[test]
fn a_socket_without_the_token_or_from_a_foreign_page_is_closed_with_1008() {
    let project = Project::new();
    let serving = Serving::start(&project, "");
    let token = ("x-pyharness-token", serving.token.as_str());
    for path in ["/ws/events", "/ws/chat", "/console/view", "/ws/events?token=wrong"] {
        for headers in [&[][..], &[token, ("origin", "http://other.example")]] {
            let Message::Close(Some(close)) =
                Socket::open(&serving, path, headers).0.read().unwrap()
            else {
                panic!("{path} stayed open for {headers:?}");
            };
            assert_eq!(u16::from(close.code), 1008);
        }
    }
    let mut socket = Socket::open(&serving, "/ws/events", &[token]);
    socket.say("Hi", &json!(null));
    assert_eq!(socket.next_of("session_end")["status"], "answered");
}

#[test]
fn a_browser_trades_the_token_in_the_address_for_a_cookie() {
    let project = Project::new();
    let serving = Serving::start(&project, "");
    let page = ["accept: text/html"];
    assert!(serving.raw("GET /", &page, "").body.contains("needs the token"));
    let opened = serving.raw(&format!("GET //health?a=1&token={}", serving.token), &page, "");
    assert!(opened.head.lines().any(|line| line == "location: /health?a=1"), "{opened:?}");
    let cookie = opened.head.lines().find_map(|line| line.strip_prefix("set-")).unwrap();
    assert!(cookie.contains("HttpOnly"));
    assert_eq!(serving.raw("GET /health", &[cookie.split(';').next().unwrap()], "").status, 200);
}

#[test]
fn a_given_token_and_origin_are_taken_and_the_token_is_written_nowhere() {
    for variable in ["RUNLINES_WEB_TOKEN", "PYHARNESS_WS_TOKEN", "PYHARNESS_WEB_TOKEN"] {
        let project = Project::new()
            .with_env(variable, "my-own-token")
            .with_env("PYHARNESS_ALLOWED_ORIGINS", "https://Team.example/, http://b.example:81");
        let mut serving = Serving::start(&project, "");
        let through_proxy = [
            "authorization: Bearer my-own-token",
            "host: team.example",
            "origin: https://team.example",
        ];
        assert_eq!(serving.raw("GET /health", &through_proxy, "").status, 200);
        assert_eq!(serving.raw("GET /health?token=my-own-token", &[], "").status, 200);
        assert_eq!(serving.get("/health").status, 401);

        let note = format!(".runlines/servers/{}.json", serving.address.replace(':', "_"));
        for text in [project.read(&note), project.read("serve.log"), serving.url.clone()] {
            assert!(!text.contains("my-own-token"), "{text}");
        }
        interrupt(&serving.child);
        assert_eq!(serving.child.wait().unwrap().code(), Some(0));
        assert!(!project.path(note).exists());
    }
}

#[test]
fn a_taken_port_or_a_bad_setting_is_named() {
    let project = Project::new();
    let serving = Serving::start(&project, "");
    let port = serving.address.rsplit(':').next().unwrap();
    project.run(&format!("serve -p {port}")).exits(2).tells("choose another --port");
    project.run("serve -p 0 nowhere").exits(2).tells("nowhere");
    let project = project.with_env("RUNLINES_ALLOWED_ORIGINS", "*");
    project.run("serve -p 0").exits(2).tells("`*` is not an origin");
}
