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
        let (speaker, judge) = (role(24), role(200));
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
        assert_ne!(report["results"][0]["answer"], "", "{api}");
        for role in ["target", "tester", "observer"] {
            assert!(report["spend"][role]["output_tokens"].as_u64().unwrap() > 0, "{api}: {role}");
        }
    }
}
