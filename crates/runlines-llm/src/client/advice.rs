//! A failure as one line that says what to do.

use runlines_core::text::{counted, printable};

use crate::failure::{Cause, Failure};
use crate::{CallError, Client, ErrorKind};

impl Client {
    pub(super) fn error(&self, failure: &Failure, retries: u32) -> CallError {
        let route = &self.0.route;
        let (kind, advice) = self.advice(failure);
        let tried = if retries > 0 {
            format!(" (after {})", counted(retries + 1, "attempt"))
        } else {
            String::new()
        };
        let what = failure.line(&route.secrets);
        let message = format!("{} at {}: {what}{tried}; {advice}", route.model, route.address());
        CallError { kind, message: printable(&route.secrets.hide(&message)).into_owned() }
    }

    fn advice(&self, failure: &Failure) -> (ErrorKind, String) {
        use ErrorKind::{Fatal, Refused, Transient};
        let (kind, advice) = match failure.cause {
            Cause::BadKey => match &self.0.route.key_variable {
                Some(name) => return (Fatal, format!("check the key in {name}")),
                None => (Fatal, "name the variable that contains the key in `api_key_env`"),
            },
            Cause::Spent => {
                (Fatal, "the quota is spent: add credit or raise the limit, then try again")
            }
            Cause::NotFound => (Fatal, "check the model's name, and `base_url` (most end in /v1)"),
            Cause::Redirected => (Fatal, "set `base_url` to the address that it redirects to"),
            Cause::Certificate => (Fatal, "to trust a private authority, set SSL_CERT_FILE"),
            Cause::TooLong => (Refused, "shorten the conversation, or use a larger context window"),
            Cause::Filtered => (Refused, "the provider's content filter blocked the request"),
            Cause::Invalid | Cause::SchemaIgnored => (Refused, "check this model's settings"),
            Cause::NeedsResponses => (Fatal, "set `api: responses` for this model"),
            Cause::Oversized => (Refused, "set `max_tokens`"),
            Cause::RateLimit => (Transient, "set `requests_per_minute`, or resume later"),
            Cause::Unreachable if !self.0.limiter.has_answered() => {
                (Transient, "nothing has answered there: start the server, or correct `base_url`")
            }
            Cause::Timeout => (Transient, "raise `per_turn_timeout_seconds` if the model is slow"),
            Cause::Unreachable | Cause::Unwell => (Transient, "check the server, then try again"),
        };
        (kind, advice.to_owned())
    }
}
