use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use runlines_report::html::Pages;
use serde_json::json;

/// Why there is no page, as a page.
#[derive(Debug)]
pub(super) struct Problem {
    status: StatusCode,
    message: String,
}

impl Problem {
    pub(super) fn missing(message: String) -> Self {
        Self { status: StatusCode::NOT_FOUND, message }
    }

    pub(super) fn unreadable(message: String) -> Self {
        Self { status: StatusCode::INTERNAL_SERVER_ERROR, message }
    }

    pub(super) fn message(&self) -> &str {
        &self.message
    }
}

impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::unreadable(error.to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let values =
            json!({"is_missing": self.status == StatusCode::NOT_FOUND, "message": self.message});
        match Pages::load().render("app/message.html", values) {
            Ok(page) => (self.status, Html(page)).into_response(),
            Err(_) => (self.status, self.message).into_response(),
        }
    }
}

/// Answers with a page where the router refuses an address with a line of text, or with nothing.
pub(crate) async fn refuse_with_page(request: Request, next: Next) -> Response {
    let path = request.uri().path().to_owned();
    let is_for_programs = ["/api/", "/ws/"].iter().any(|start| path.starts_with(start));
    let may_be_page = request.method() == Method::GET && !is_for_programs;
    let response = next.run(request).await;
    let kind = response.headers().get(CONTENT_TYPE);
    let is_bare = kind.is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"));
    let message = match response.status() {
        _ if !may_be_page || !is_bare => return response,
        StatusCode::NOT_FOUND => format!("There is no page at {path}."),
        StatusCode::BAD_REQUEST => "This address contains a value that cannot be used.".into(),
        _ => return response,
    };
    Problem { status: response.status(), message }.into_response()
}
