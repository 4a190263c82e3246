use runlines_llm::SetupError;
use runlines_plugins::PluginError;
use runlines_tools::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum HarnessError {
    #[error(
        "there is no built-in tool `{name}`; use `builtin` for all, one of {known}, a .py file, or module:object"
    )]
    UnknownTool { name: String, known: String },
    #[error(
        "`approve` names `{0}`, which needs no approval; use `*`, python_exec, shell_exec, fs_write or fs_delete"
    )]
    NeedsNoApproval(String),
    #[error("cannot make the trial's workspace: {0}")]
    Workspace(std::io::Error),
    #[error(
        "this chat is in a turn in another runlines process; stop it there, or wait for its end"
    )]
    ChatIsBusy,
    #[error("this chat has no unanswered message to retry")]
    NothingToRetry,
    #[error(transparent)]
    Model(#[from] SetupError),
    #[error(transparent)]
    Plugin(#[from] PluginError),
    #[error(transparent)]
    Store(#[from] StoreError),
}
