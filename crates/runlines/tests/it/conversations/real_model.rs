use crate::support::Project;

#[test]
#[ignore = "needs a model at RUNLINES_TEST_MODEL_URL"]
fn every_role_runs_on_a_real_model_in_each_wire_format() {
    for (api, stream) in [("chat", false), ("responses", true), ("messages", true)] {
        let role = |most: u32| {
            format!(
                "{{model: local, base_url: '${{URL}}', api: {api}, stream: {stream}, temperature: 0, max_tokens: {most}}}"
            )
        };
        let (speaker, judge) = (role(100), role(200));
        let suite = format!(
            "target: {speaker}\ntester: {speaker}\nobserver: {judge}\ngrader: {judge}\n\
             personas: [{{id: p, scenarios: [{{id: s, goal: Learn the capital of France., max_turns: 2, \
             grades: {{pass: [the agent mentions Paris]}}}}]}}]"
        );
        let project = Project::with_suite(&suite)
            .with_env("URL", std::env::var("RUNLINES_TEST_MODEL_URL").unwrap());
        let report = project.run("run --format json --per-turn-timeout-seconds 300").json();
        let trial = &report["results"][0]["trials"][0];
        // So small a model may well judge badly. Its calls must work, and its answers be read.
        let error = trial["error"].as_str().unwrap_or("none");
        assert!(
            ["none", "cannot tell", "left its role"].iter().any(|allowed| error.contains(allowed)),
            "{api}: {trial}"
        );
        let transcript = project.last_run().unwrap().join("conversations/000001/transcript.md");
        let transcript = project.read(transcript);
        let (user, agent) = transcript.split_once("Turn 2").unwrap();
        assert!(user.contains("France"), "{api}: the tester did not pursue its goal: {user}");
        assert!(
            report["results"][0]["answer"].as_str().unwrap().contains("Paris"),
            "{api}: {agent}"
        );
        for role in ["target", "tester", "observer"] {
            assert!(report["spend"][role]["output_tokens"].as_u64().unwrap() > 0, "{api}: {role}");
        }
    }
}
