const FORMATS: &str = "message lists (OpenAI, Anthropic, Gemini, Bedrock, LangChain, the AI SDK, \
    the Claude Agent SDK, ShareGPT), tau-bench and tau2-bench results, Inspect logs, ADK sessions \
    and eval sets, AgentCI traces and baselines, ATIF trajectories, OTLP JSON, span lists, and \
    exports of Jaeger, Tempo, Langfuse and LangSmith";

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("it is larger than {} MiB; split it into parts", .limit >> 20)]
    TooLarge { limit: usize },
    #[error(
        "one of its conversations or traces is larger than {} MiB; split or shorten it",
        .limit >> 20
    )]
    RecordTooLarge { limit: usize },
    #[error("it is a ZIP archive; unpack it, or convert an Inspect log with `inspect log dump`")]
    Zip,
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is not UTF-8 text; unpack it or save it as UTF-8")]
    NotText,
    #[error("it is not JSON or JSON Lines: {0}; runlines reads {FORMATS}")]
    NotJson(serde_json::Error),
    #[error("record {record} is in no known format; runlines reads {FORMATS}")]
    UnknownFormat { record: usize },
    #[error("record {record} looks like {format}, but {problem}")]
    Malformed { record: usize, format: &'static str, problem: String },
    #[error("it contains no conversation; spans need GenAI or OpenInference attributes")]
    NoConversation,
    #[error("the body is not an OTLP trace export: {0}")]
    NotOtlp(String),
    #[error("OTLP is sent as application/x-protobuf or application/json, not as {0:?}")]
    ContentType(String),
}
