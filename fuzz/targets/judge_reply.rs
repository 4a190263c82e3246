//! The JSON object in the reply of a judge or an observer.
#![no_main]

use runlines_llm::json_in;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(found) = json_in(text) {
        assert!(found.is_object());
        assert_eq!(json_in(&format!("Verdict:\n```json\n{found}\n```")), Some(found));
    }
    if !text.contains("</think>") {
        assert_eq!(json_in(&format!("<think>{text}</think>")), None, "reasoning was read");
    }
});
