use serde_json::{Value, json};

use super::support::{AWS, Agent, python};

/// botocore signs what the server got, and must come to the same signatures.
fn check_signatures(agent: &Agent, count: usize) {
    let requests = agent.server.requests();
    assert_eq!(requests.len(), count);
    let sent =
        requests.iter().map(|r| json!({"path": r.path, "headers": r.headers, "body": r.bytes}));
    agent.project.write("requests.json", sent.collect::<Value>().to_string());
    let mut check = std::process::Command::new(python("sdks-python"));
    check.arg("check_signatures.py").args(AWS.map(|(_, value)| value));
    assert!(check.current_dir(agent.project.path("")).status().unwrap().success());
}

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn forwarded_calls_and_our_own_have_the_signature_that_botocore_makes() {
    let agent = Agent::python("with_boto3");
    agent.record(&["bedrock"]);
    check_signatures(&agent, 2);

    let model = "bedrock:arn:aws:bedrock:eu-west-1:1:inference-profile/us.amazon.nova-pro-v1:0";
    let tools = "[{name: order_status, replies: [{reply: shipped}]}]";
    let query = "{query: order 7, correctness: {expected_in_answer: [shipped]}}";
    let suite = format!(
        "target: {{model: '{model}', stream: true, mock_tools: {tools}}}\nqueries: [{query}]"
    );
    agent.project.write("runlines.yaml", suite);
    agent.project.run("run").exits(0);
    check_signatures(&agent, 4);
}

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn an_api_key_reaches_bedrock_though_boto3_sends_none_over_http() {
    let agent = Agent::python("with_boto3");
    agent.project.write(
        ".env",
        "AWS_BEARER_TOKEN_BEDROCK=made-up-key-0123456789\nAWS_DEFAULT_REGION=eu-west-1",
    );
    agent.is_captured_and_replayed(&["bedrock"]);
    for request in agent.server.requests() {
        assert_eq!(request.headers["authorization"], "Bearer made-up-key-0123456789");
    }
}
