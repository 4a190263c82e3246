use runlines_core::Message;
use runlines_core::suite::Api;
use runlines_llm::{Request, json_in};

use crate::support::*;

#[tokio::test]
#[ignore = "needs a model server at RUNLINES_TEST_MODEL_URL"]
async fn a_real_model_gives_structured_output_in_every_format() {
    let (output, messages) = (city_schema(), [Message::user("What is the capital of France?")]);
    let ways = every_way(std::env::var("RUNLINES_TEST_MODEL_URL").unwrap());
    // llama.cpp does not serve Bedrock's format.
    for mut spec in ways.filter(|spec| spec.api != Some(Api::Converse)) {
        (spec.sampling.max_tokens, spec.sampling.temperature) = (Some(24), Some(0.0));
        let request = Request { output: Some(&output), ..Request::new(&messages) };
        let reply = client(&spec).call(request, patience(0), &()).await.unwrap().reply;
        let city = json_in(&reply.message.text()).map(|object| object["city"].clone());
        assert!(city.is_some_and(|city| city == "Paris" || city == "Rome"), "{spec:?}: {reply:?}");

        spec.sampling.max_tokens = Some(4);
        let reply =
            client(&spec).call(Request::new(&messages), patience(0), &()).await.unwrap().reply;
        assert_ne!(reply.message.text(), "");
        assert!(reply.usage.is_some_and(|usage| usage.input > 0 && usage.output > 0));
    }
}
