//! A model's reply or stream, and an agent's request, in each wire format.
#![no_main]

use runlines_core::suite::Api;
use runlines_llm::wire::{read_reply, read_request};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for api in [Api::Chat, Api::Responses, Api::Messages] {
        if let Ok(reply) = read_reply(api, body, "gpt-4o") {
            runlines_fuzz::assert_storable(&reply);
        }
        let _ = read_request(api, body);
    }
});
