use std::ffi::OsString;

/// The flags that only PyHarness's `run` has.
const OWN_FLAGS: [&str; 5] =
    ["--initial", "--provider", "--system-prompt", "--api-key", "--base-url"];

/// The command line, with PyHarness's `run` turned into `ask`.
pub(crate) fn with_run_as_ask(mut words: Vec<OsString>) -> Vec<OsString> {
    let has = |short: &str, long: &[&str]| {
        let mut flags = words.iter().skip(2).map(|word| word.to_string_lossy());
        flags.any(|flag| {
            flag.starts_with(short) || long.contains(&flag.split('=').next().unwrap_or_default())
        })
    };
    let has_question = has("-i", &OWN_FLAGS[..1]);
    if words.get(1).is_some_and(|verb| verb == "run") && (has_question || has("-p", &OWN_FLAGS)) {
        words[1] = "ask".into();
        words.extend((!has_question).then(|| "--initial=Hello!".into()));
    }
    words
}
