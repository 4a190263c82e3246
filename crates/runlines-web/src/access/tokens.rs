use std::net::SocketAddr;

use axum::extract::{Query, Request};
use axum::http::header::{AUTHORIZATION, COOKIE};
use runlines_core::env::Env;
use serde::Deserialize;
use subtle::ConstantTimeEq;

use crate::WebError;

const VARIABLES: [&str; 3] = ["RUNLINES_WEB_TOKEN", "PYHARNESS_WS_TOKEN", "PYHARNESS_WEB_TOKEN"];

/// The variable that contains the user's own token, and that token.
pub fn given_token(env: &Env) -> Option<(&'static str, &str)> {
    let value = |name| env.get(name).map(str::trim).filter(|token| !token.is_empty());
    VARIABLES.into_iter().find_map(|name| Some((name, value(name)?)))
}

pub(crate) struct Tokens {
    /// Ends with the process. The cookie and the note contain this one, so the given one is in no file.
    made: String,
    given: Option<String>,
    /// Has the port in it, because the servers of one host share their cookies.
    cookie_name: String,
}

#[derive(Deserialize)]
struct InQuery {
    token: String,
}

impl Tokens {
    pub(crate) fn new(address: SocketAddr, env: &Env) -> Result<Self, WebError> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(WebError::Random)?;
        Ok(Self {
            made: format!("{:032x}", u128::from_be_bytes(bytes)),
            given: given_token(env).map(|(_, token)| token.into()),
            cookie_name: format!("runlines-{}", address.port()),
        })
    }

    pub(crate) fn made(&self) -> &str {
        &self.made
    }

    pub(super) fn cookie(&self) -> String {
        format!("{}={}; Path=/; HttpOnly; SameSite=Lax", self.cookie_name, self.made)
    }

    pub(super) fn in_query(&self, request: &Request) -> bool {
        Query::<InQuery>::try_from_uri(request.uri()).is_ok_and(|query| self.accepts(&query.token))
    }

    pub(super) fn in_headers(&self, request: &Request) -> bool {
        let values = |name| {
            let values = request.headers().get_all(name).into_iter();
            values.filter_map(|value| str::from_utf8(value.as_bytes()).ok())
        };
        let bearers = values(AUTHORIZATION.as_str())
            .filter_map(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let cookies = values(COOKIE.as_str())
            .flat_map(|value| value.split(';'))
            .filter_map(|cookie| cookie.trim().split_once('='))
            .filter(|(name, _)| *name == self.cookie_name);
        let others = bearers.chain(cookies).map(|(_, token)| token);
        values("x-pyharness-token").chain(others).any(|token| self.accepts(token))
    }

    fn accepts(&self, offered: &str) -> bool {
        let mut valid = [&self.made].into_iter().chain(&self.given);
        valid.any(|token| token.as_bytes().ct_eq(offered.trim().as_bytes()).into())
    }
}
