use runlines_core::suite::AgentSpec;
use runlines_harness::{AgentFolder, Toolkit};

async fn refusal(tools: &str, approve: &str) -> String {
    let spec = AgentSpec {
        tools: vec![tools.into()],
        approve: vec![approve.into()],
        ..Default::default()
    };
    Toolkit::start(&spec, AgentFolder(".".into()), &Default::default())
        .await
        .err()
        .unwrap()
        .to_string()
}

#[tokio::test]
async fn a_misspelt_tool_or_approval_is_refused_with_the_right_names() {
    let unknown = refusal("fs_raed", "*").await;
    assert!(unknown.contains("`fs_raed`") && unknown.contains("fs_read"), "{unknown}");
    assert!(refusal("builtin", "python").await.contains("python_exec"));
}
