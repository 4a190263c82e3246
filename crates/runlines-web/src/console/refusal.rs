use axum::Json;
use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use runlines_harness::HarnessError;
use runlines_tools::StoreError;
use serde_json::{Value, json};

pub(super) type Reply = Result<Json<Value>, Refusal>;
/// A request's body, whose faults are answered in JSON like any other.
pub(super) type Body<T> = Result<Json<T>, JsonRejection>;

pub(super) struct Refusal {
    status: StatusCode,
    pub(super) why: String,
}

impl Refusal {
    /// PyHarness's clients expect 200 for a well-formed request that cannot be met.
    pub(super) fn new(why: impl ToString) -> Self {
        Self { status: StatusCode::OK, why: why.to_string() }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(json!({"ok": false, "error": self.why}))).into_response()
    }
}

impl From<JsonRejection> for Refusal {
    fn from(rejection: JsonRejection) -> Self {
        Self { status: rejection.status(), why: rejection.body_text() }
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self { status: rejection.status(), why: rejection.body_text() }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        let status = match error {
            StoreError::NoSuchChat(_) | StoreError::Invalid(_) => StatusCode::OK,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, why: error.to_string() }
    }
}

impl From<HarnessError> for Refusal {
    fn from(error: HarnessError) -> Self {
        match error {
            HarnessError::Store(error) => error.into(),
            other => Self::new(other),
        }
    }
}
