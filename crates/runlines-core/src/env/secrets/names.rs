//! Which names of variables, headers, parameters and fields say that a value is a credential.

/// Each counts as a whole word.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "key", "keys", "auth", "authorization", "bearer", "cookie", "cookies", "pass", "pw", "pwd",
    "pat", "psk", "jwt", "sas", "sig", "signature", "salt", "creds", "secrets", "passwords",
];
/// Each counts at the end of a word too, as in `PGPASSWORD`.
#[rustfmt::skip]
const ENDINGS: &[&str] = &[
    "password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "accountkey",
    "secretkey", "privatekey", "authkey", "credential", "credentials", "sshpass", "dbpass",
    "pgpass",
];
/// Before such a word, these give it another meaning, as in `SORT_KEY`.
#[rustfmt::skip]
const ORDINARY_BEFORE: &[&str] = &[
    "public", "publishable", "sort", "partition", "foreign", "cache", "idempotency", "issue",
    "routing", "max", "min", "eos", "bos", "pad", "stop", "page", "next", "per", "no", "skip",
];
/// After such a word, these say that the value only describes a credential, as in `KEY_FILE`.
#[rustfmt::skip]
const ORDINARY_AFTER: &[&str] = &[
    "file", "path", "dir", "sock", "socket", "url", "uri", "endpoint", "host", "domain", "port",
    "id", "arn", "name", "env", "var", "type", "method", "mode", "scheme", "provider", "backend",
    "store", "algorithm", "prefix", "version", "region", "user", "username", "email", "scope",
    "scopes", "audience", "issuer", "ttl", "expiry", "expires", "expiration", "timeout", "limit",
    "budget", "count", "length", "size", "rate", "enabled", "required", "helper", "command",
];

/// Whether a variable, header or parameter of this name contains a credential.
pub fn names_a_secret(name: &str) -> bool {
    let words = words(name);
    let is_ordinary = |word: &String| ORDINARY_AFTER.contains(&word.as_str());
    // The shell's working folder.
    name != "PWD"
        && (0..words.len())
            .any(|at| is_secret(&words, at) && !words[at + 1..].iter().any(is_ordinary))
}

/// A narrower test, for a name that leaves no doubt whatever its value looks like.
pub fn ends_in_a_secret_word(name: &str) -> bool {
    const LAST_WORDS: [&str; 8] =
        ["key", "apikey", "token", "secret", "password", "authorization", "auth", "cookie"];
    names_a_secret(name) && words(name).last().is_some_and(|last| LAST_WORDS.contains(&&**last))
}

fn is_secret(words: &[String], at: usize) -> bool {
    let word = words[at].as_str();
    (WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending)))
        && !(at > 0 && ORDINARY_BEFORE.contains(&words[at - 1].as_str()))
}

/// In lower case. Digits, signs and a capital after a small letter all part words.
fn words(name: &str) -> Vec<String> {
    let is_one_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic()
            && b.is_ascii_alphabetic()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let words = name.as_bytes().chunk_by(is_one_word).filter(|word| word[0].is_ascii_alphabetic());
    words.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()).collect()
}
