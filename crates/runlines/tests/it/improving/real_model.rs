use crate::support::Project;

#[test]
#[ignore = "needs a model at RUNLINES_TEST_MODEL_URL"]
fn a_real_model_proposes_an_edit_that_is_measured() {
    let suite = "
target: {model: local, base_url: '${URL}', max_tokens: 400, stop: ['.'], system_prompt: Answer in one word.}
grader: {model: local, base_url: '${URL}', temperature: 0}
defaults: {correctness: {expected_in_answer: [555-0142]}}
queries: [{query: What is your phone number?}, {query: Which number do I call?, tags: [sealed]}]
";
    let url = std::env::var("RUNLINES_TEST_MODEL_URL").unwrap();
    let line = "improve --rounds 1 --candidates 1 --per-turn-timeout-seconds 300 --format json";
    let improve = || Project::with_suite(suite).with_env("URL", &url).run(line).exits(0).json();
    // About one time in six the model's edit is empty. Greedy decoding is no cure: it is a near tie.
    let mut tries = std::iter::repeat_with(improve).take(8);
    let result =
        tries.find(|result| result["candidates"][1].is_object()).expect("no edit was tried");
    // So small a model may well edit badly. Its edit must be read and tried.
    assert_eq!(result["candidates"][0]["score"], 0.0);
    assert_ne!(result["candidates"][1]["addition"].as_str().unwrap(), "");
    assert_eq!(result["candidates"][1]["errors"], 0);
}
