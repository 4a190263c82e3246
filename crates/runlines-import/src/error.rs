const FORMATS: &str = "message lists (OpenAI, Anthropic, Gemini, LangChain), tau-bench results, \
    AgentCI traces and baselines, ATIF trajectories, OTLP JSON, span lists, and exports of Jaeger, \
    Tempo, Langfuse and LangSmith";

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("it is larger than {} MiB; split it into parts", .limit >> 20)]
    TooLarge { limit: usize },
    #[error("it is not UTF-8 text; unpack it or save it as UTF-8")]
    NotText,
    #[error("it is not JSON or JSON Lines: {0}; runlines reads {FORMATS}")]
    NotJson(serde_json::Error),
    #[error("record {record} is in no known format; runlines reads {FORMATS}")]
    UnknownFormat { record: usize },
    #[error("record {record} looks like {format}, but {problem}")]
    Malformed { record: usize, format: &'static str, problem: String },
    #[error("it holds no conversation; spans need GenAI or OpenInference attributes")]
    NoConversation,
    #[error("the body is not an OTLP trace export: {0}")]
    NotOtlp(String),
    #[error("OTLP is sent as application/x-protobuf or application/json, not as {0:?}")]
    ContentType(String),
}
