//! A model's reply or stream, and an agent's request, in each wire format.
#![no_main]

use runlines_llm::wire::{Format, read_reply, read_request};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    use Format::{Chat, Converse, Gemini, Messages, Ollama, Responses};
    for api in [Chat, Responses, Messages, Converse, Gemini, Ollama] {
        if let Ok(reply) = read_reply(api, body, "gpt-4o") {
            runlines_fuzz::assert_storable(&reply);
        }
        let _ = read_request(api, body);
    }
});
