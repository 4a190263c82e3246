//! Files for `import`, and OTLP requests.
#![no_main]

use runlines_import::{otlp_spans, read, trace_of};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for conversation in read(bytes).unwrap_or_default() {
        conversation.exchanges.iter().for_each(|each| runlines_fuzz::assert_storable(&each.trace));
    }
    for content_type in ["application/x-protobuf", "application/json"] {
        if let Ok(spans) = otlp_spans(bytes, content_type) {
            runlines_fuzz::assert_storable(&trace_of(&spans, ""));
        }
    }
});
