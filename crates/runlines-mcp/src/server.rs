use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_util::stream::poll_fn;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::{RequestContext, serve_directly_with_ct};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio_util::io::StreamReader;
use tokio_util::sync::CancellationToken;

use crate::budget::Budget;
use crate::call::Call;

use tokio::io::AsyncReadExt;

/// Clients wait longer for a request that shows progress.
const PROGRESS_SECONDS: u32 = 2;

struct Server {
    budget: Arc<Budget>,
}

/// Serves on stdio until the input ends or `stop` is cancelled, within one budget for all tools.
pub async fn serve(calls: u64, dollars: Option<f64>, stop: &CancellationToken) {
    let (budget, stop) = (Arc::new(Budget::new(calls, dollars)), stop.child_token());
    // rmcp would let the tools go on spending for some seconds after the input has ended.
    let at_end = stop.clone();
    let end = poll_fn(move |_| {
        at_end.cancel();
        Poll::Ready(None::<io::Result<&[u8]>>)
    });
    let stdio = (tokio::io::stdin().chain(StreamReader::new(end)), tokio::io::stdout());
    let server = Server { budget: budget.clone() };
    let _ = serve_directly_with_ct(server, stdio, None, stop).waiting().await;
    // The calls in flight are paid for, so their replies are awaited and kept.
    drop(budget.open().await);
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("runlines", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("../templates/instructions.txt"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = serde_json::from_str(include_str!("../templates/tools.json"));
        Ok(ListToolsResult::with_all_items(tools.expect("the list of tools is JSON")))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, given) = (request.name, request.arguments.unwrap_or_default().into());
        let call = Call::new(context.ct.clone());
        let answer = tokio::select! {
            answer = crate::tools::call_tool(&name, given, &self.budget, &call) => answer,
            never = show_progress(&context) => match never {},
        };
        match answer {
            Some(Ok(result)) => Ok(CallToolResult::structured(result).into()),
            Some(Err(failure)) => {
                Ok(CallToolResult::error(vec![ContentBlock::text(failure.message)]).into())
            }
            None => Err(ErrorData::invalid_params(format!("there is no tool `{name}`"), None)),
        }
    }
}

/// Counts the seconds, if the client asked to be told of progress.
async fn show_progress(context: &RequestContext<RoleServer>) -> Infallible {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    let mut seconds = 0;
    loop {
        tokio::time::sleep(Duration::from_secs(PROGRESS_SECONDS.into())).await;
        seconds += PROGRESS_SECONDS;
        let progress = ProgressNotificationParam::new(token.clone(), seconds.into());
        let _ = context
            .peer
            .notify_progress(progress.with_message(format!("working for {seconds} s")))
            .await;
    }
}
