use axum::http::StatusCode;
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
