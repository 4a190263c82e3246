use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use runlines_core::locked;
use runlines_core::suite::{Case, FaultCalls, ToolFault};
use serde_json::Value;

use super::MockTools;
use crate::{Caller, Fatal, Tool, ToolError, ToolProvider};

/// Another provider's tools, with a case's `mock_tools` and `faults` laid over them.
pub struct CaseTools {
    provider: Arc<dyn ToolProvider>,
    changes: Arc<Changes>,
}

struct Changes {
    mocks: MockTools,
    faults: Vec<ToolFault>,
    /// The tools whose fault has fired in this trial.
    fired: Mutex<HashSet<String>>,
}

impl CaseTools {
    /// `fired` names the tools whose fault fired before the trial was resumed.
    pub fn lay_over(providers: &mut [Arc<dyn ToolProvider>], case: &Case, fired: HashSet<String>) {
        if case.faults.is_empty() && case.mock_tools.is_empty() {
            return;
        }
        let (mocks, faults) = (MockTools(case.mock_tools.clone()), case.faults.clone());
        let changes = Arc::new(Changes { mocks, faults, fired: fired.into() });
        for provider in providers {
            *provider = Arc::new(Self { provider: provider.clone(), changes: changes.clone() });
        }
    }
}

#[async_trait]
impl ToolProvider for CaseTools {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        self.provider.tools().await
    }

    async fn call(
        &self,
        name: &str,
        arguments: Value,
        caller: &Caller<'_>,
    ) -> Result<String, ToolError> {
        let Changes { mocks, faults, fired } = &*self.changes;
        let is_mocked = mocks.0.iter().any(|mock| mock.spec.name == name);
        let tool: &dyn ToolProvider = if is_mocked { mocks } else { &*self.provider };
        let fires = |fault: &&ToolFault| {
            fault.tool == name
                && (locked(fired).insert(name.into()) || fault.calls == FaultCalls::Every)
        };
        let Some(fault) = faults.iter().find(fires) else {
            return tool.call(name, arguments, caller).await;
        };
        if let Some(delay) = fault.delay_seconds.and_then(|s| Duration::try_from_secs_f64(s).ok()) {
            tokio::time::sleep(delay).await;
        }
        let output = match fault.replacement() {
            Some(output) => output,
            None => fault.apply(tool.call(name, arguments, caller).await.map_err(|error| error.0)),
        };
        output.map_err(ToolError)
    }
}
