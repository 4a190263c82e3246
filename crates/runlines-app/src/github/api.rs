//! GitHub's REST API, for the workflow's repository.

use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, LINK, LOCATION};
use reqwest::{Method, RequestBuilder, Response, Url};
use runlines_core::text::{excerpt, with_causes};
use runlines_llm::{Endpoints, backoff};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::workflow::Workflow;
use crate::Failure;

const TIMEOUT: Duration = Duration::from_secs(60);
const RETRIES: u32 = 2;
const MOST_PAGES: usize = 100;

pub(super) struct Api {
    http: reqwest::Client,
    /// Ends in a slash.
    repository: Url,
    token: String,
    /// What the token needs for these calls, as a workflow's `permissions` say it.
    permission: &'static str,
}

impl Api {
    pub(super) fn new(workflow: &Workflow, permission: &'static str) -> Result<Self, Failure> {
        let (root, name) = (workflow.get("GITHUB_API_URL")?, workflow.get("GITHUB_REPOSITORY")?);
        Ok(Self {
            http: Endpoints::new(workflow.env.clone()).http(),
            repository: Url::parse(&format!("{root}/repos/{name}/"))?,
            token: workflow.get("GITHUB_TOKEN")?.into(),
            permission,
        })
    }

    /// The items of every page. `place` is the JSON pointer to a page's list.
    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        place: &str,
    ) -> Result<Vec<T>, Failure> {
        let (mut url, mut items) = (self.repository.join(path)?, Vec::new());
        url.query_pairs_mut().append_pair("per_page", "100");
        for _ in 0..MOST_PAGES {
            let response = self.get(url).await?;
            let next = next_page(&response);
            let page: Value = serde_json::from_slice(&body_of(response).await?)?;
            items.extend(serde_json::from_value::<Vec<T>>(page.pointer(place).cloned().into())?);
            let Some(next) = next else { return Ok(items) };
            url = next;
        }
        Err(Failure::new(format!("the list has more than {MOST_PAGES} pages")))
    }

    /// GitHub answers with the address of the file, which is on another host.
    pub(super) async fn download(&self, path: &str) -> Result<Vec<u8>, Failure> {
        let response = self.get(self.repository.join(path)?).await?;
        match response.headers().get(LOCATION) {
            Some(address) => body_of(self.get(address.to_str()?.parse()?).await?).await,
            None => body_of(response).await,
        }
    }

    /// Sent once, since a second try could make a second comment.
    pub(super) async fn send(
        &self,
        method: Method,
        path: &str,
        body: Value,
    ) -> Result<(), Failure> {
        let request = self.request(method, self.repository.join(path)?);
        let request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
        self.accepted(request.send().await).await.map(drop)
    }

    async fn get(&self, url: Url) -> Result<Response, Failure> {
        let mut attempt = 0;
        loop {
            let sent = self.request(Method::GET, url.clone()).send().await;
            if attempt == RETRIES || sent.as_ref().is_ok_and(|got| !got.status().is_server_error())
            {
                return self.accepted(sent).await;
            }
            tokio::time::sleep(backoff(attempt)).await;
            attempt += 1;
        }
    }

    /// The token goes to the API alone.
    fn request(&self, method: Method, url: Url) -> RequestBuilder {
        let is_api = url.origin() == self.repository.origin();
        let request = self.http.request(method, url).timeout(TIMEOUT);
        if !is_api {
            return request;
        }
        let request = request.bearer_auth(&self.token).header("x-github-api-version", "2022-11-28");
        request.header(ACCEPT, "application/vnd.github+json")
    }

    async fn accepted(&self, sent: reqwest::Result<Response>) -> Result<Response, Failure> {
        let response = sent.map_err(unreachable)?;
        let status = response.status().as_u16();
        if status < 400 {
            return Ok(response);
        }
        let body: Value = serde_json::from_slice(&body_of(response).await?).unwrap_or_default();
        let message = body["message"].as_str().map(|text| format!(" ({})", excerpt(text, 200)));
        let hint = match status {
            403 | 404 => format!("; the token needs `{}`", self.permission),
            _ => String::new(),
        };
        Err(Failure::new(format!("GitHub answered {status}{}{hint}", message.unwrap_or_default())))
    }
}

fn next_page(response: &Response) -> Option<Url> {
    let mut links = response.headers().get(LINK)?.to_str().ok()?.split('<');
    let (address, _) = links.find(|link| link.contains("rel=\"next\""))?.split_once('>')?;
    address.parse().ok()
}

async fn body_of(response: Response) -> Result<Vec<u8>, Failure> {
    Ok(response.bytes().await.map_err(unreachable)?.into())
}

/// Without the address, since that of a download contains a signature.
fn unreachable(error: reqwest::Error) -> Failure {
    Failure::new(with_causes(&error.without_url()))
}
