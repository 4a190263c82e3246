use serde_json::json;

use super::*;

const KEY: &str = "sk-ant-api03-Zq81éabcdef0123456789";
const PASSWORD: &str = "p\\a\"s's w/ö+rd&7";

fn env() -> Env {
    Env::from_iter([
        ("OPENAI_API_KEY_2", KEY),
        ("PGPASSWORD", PASSWORD),
        ("DATABASE_URL", "postgres://app:s3cr%40t-pw@db.internal/shop?sslmode=require"),
        ("PRIVATE_KEY", "-----BEGIN-----\nline-one-81\nline-two-82\n-----END-----\n"),
    ])
}

/// Also asserts that the text is restored exactly, and that hiding it again changes nothing.
#[track_caller]
fn stored(real: &str) -> String {
    let (env, secrets) = (env(), env().secrets([]));
    let hidden = secrets.hide_in_stream(&escape_markers(real)).into_owned();
    let mut restorer = Restorer::new(&env);
    assert_eq!(restorer.text(&hidden), real, "{hidden}");
    assert_eq!(restorer.lost, None);
    assert_eq!(secrets.hide_in_stream(&hidden), hidden);
    assert!(
        hidden == real || real.contains("data:") || secrets.may_change(&json!(real).to_string())
    );
    hidden
}

/// With `#` for each marker.
#[track_caller]
fn outline(real: &str) -> String {
    let mut text = stored(real);
    for (at, _) in marker::Marker::all_in(&text).collect::<Vec<_>>().into_iter().rev() {
        text.replace_range(at, "#");
    }
    text
}

#[test]
fn credentials_are_known_by_name_and_ordinary_variables_are_not() {
    let secret = "PGPASSWORD DB_PASS MYSQL_PWD GITHUB_PAT SECRET_KEY_BASE OPENAI_API_KEY_2 KEY2 \
        AWS_SECRET_ACCESS_KEY HF_TOKEN API_KEY_STAGING x-api-key clientSecret Authorization";
    let ordinary = "PATH PWD OLDPWD MAX_TOKENS SSH_AUTH_SOCK KEY_FILE SSH_ASKPASS XAUTHORITY \
        TOKENIZERS_PARALLELISM GIT_AUTHOR_NAME AWS_ACCESS_KEY_ID SORT_KEY prompt_cache_key KEYBOARD";
    secret.split(' ').for_each(|name| assert!(names_a_secret(name), "{name}"));
    ordinary.split(' ').for_each(|name| assert!(!names_a_secret(name), "{name}"));
}

#[test]
fn only_the_secret_part_of_a_value_is_hidden() {
    for (name, value, shown) in [
        ("LOCAL_API_KEY", "anything", "anything"),
        ("DB_PASS", "hunter2", "[secret:"),
        ("SSH_KEY", "/home/me/.ssh/id_rsa", "/home/me/.ssh/id_rsa"),
        ("AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG/bPxRfiCY", "[secret:"),
        ("REDIS", "redis://:a1b2/c3@d4@host", "redis://:[secret:"),
        ("SENTRY_DSN", "https://0123456789abcdef@host/7", "https://[secret:"),
        ("SITE", "http://host:8080/users/@me", "http://host:8080/users/@me"),
        (
            "FEED",
            "https://host/a?v=2024-10-21&sig=abcd1234",
            "https://host/a?v=2024-10-21&sig=[sec",
        ),
        ("CONNECTION", "Server=db1234;Password=abcd1234;", "Server=db1234;Password=[secret:"),
        ("SLACK_WEBHOOK_URL", "https://host/services/Ab12Cd34Ef56", "https://host/services/[sec"),
        ("NAMED", "open-sesame", "[secret:"),
        ("NAMED", "http://127.0.0.1:8080/v1", "http://127.0.0.1:8080/v1"),
    ] {
        let hidden = Env::from_iter([(name, value)]).secrets(["NAMED"]).hide(value);
        assert!(hidden.starts_with(shown), "{name}: {hidden}");
    }
}

#[test]
fn a_secret_is_hidden_however_it_is_escaped() {
    for spelled in [
        PASSWORD,
        r#"p\\a\"s's w/ö+rd&7"#,
        r#"p\\a\"s's w/\u00f6+rd&7"#,
        r#"p\\a"s\'s w/ö+rd&7"#,
        r#"p\\\\a\"s\\'s w/ö+rd&7"#,
        "p%5Ca%22s%27s%20w%2F%C3%B6%2Brd%267",
        "p%5Ca%22s%27s%20w/%C3%B6%2Brd%267",
        "p%5Ca%22s's%20w%2F%C3%B6%2Brd%267",
        "p%5Ca%22s%27s+w%2F%C3%B6%2Brd%267",
        "p%5ca%22s%27s%20w%2f%c3%b6%2brd%267",
        "s3cr%40t-pw",
        "s3cr@t-pw",
        r"-----BEGIN-----\nline-one-81\nline-two-82\n-----END-----",
    ] {
        assert_eq!(outline(&format!("<{spelled}>")), "<#>", "{spelled}");
    }
}

#[test]
fn parts_of_a_secret_are_hidden_and_its_bare_prefix_is_not() {
    assert_eq!(outline("a… sk-ant-api03-Z… b"), "a… #… b");
    assert_eq!(outline("...81éabcdef0123456789!"), "...#!");
    assert_eq!(outline("| line-one-81\r\n| line-two-82"), "| #\r\n| #");
    assert_eq!(outline("('sk-ant'\n '-api03-Zq81éab'\n 'cdef0123456789')"), "('#'\n '#'\n '#')");
    assert_eq!(outline("Keys start with sk-ant-api03."), "Keys start with sk-ant-api03.");
}

#[test]
fn a_streamed_secret_is_hidden_in_every_event() {
    let characters: Vec<_> = KEY.chars().collect();
    let event = |index, text: &str| format!("data: {}\n\n", json!({"index": index, "text": text}));
    let pieces = characters.chunks(3).map(String::from_iter);
    let body: String = pieces.map(|piece| event(0, &piece) + &event(1, "ok")).collect();
    let expected = (event(0, "#") + &event(1, "ok")).repeat(characters.len().div_ceil(3));
    assert_eq!(outline(&body), expected);
}

#[test]
fn text_that_is_shown_as_it_arrives_waits_only_for_what_could_be_a_secret() {
    let (secrets, mut held) = (env().secrets([]), String::new());
    let text = format!("Ask {KEY}{KEY} or so.");
    let shown = text.chars().map(|c| {
        held.push(c);
        secrets.take_shown(&mut held)
    });
    assert_eq!(shown.collect::<String>(), secrets.hide(&text));
}

#[test]
fn any_mixture_of_secrets_and_look_alikes_is_restored_exactly() {
    let marker = stored(KEY);
    let parts =
        [KEY, PASSWORD, &marker, "[secret", "[secret]", "~", ":", "]", "\n", "\\", "é", "…", "\""];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let mut part = || {
            let part = parts[random.usize(..parts.len())];
            let cut = part.floor_char_boundary(random.usize(..=part.len()));
            [part, part, &part[..cut], &part[cut..]][random.usize(..4)]
        };
        let hidden = stored(&(0..8).map(|_| part()).collect::<String>());
        assert!(!hidden.contains(KEY) && !hidden.contains(PASSWORD), "{hidden}");
    }
}

#[test]
fn what_cannot_be_restored_is_said() {
    let lost = |text: &str, env: Env| {
        let mut restorer = Restorer::new(&env);
        assert_eq!(restorer.text(text), text);
        restorer.lost
    };
    let (name, marker) = ("OPENAI_API_KEY_2", stored(KEY));
    assert_eq!(lost(&marker, Env::default()), Some(LostSecret::Unset(name.into())));
    let rotated = Env::from_iter([(name, "sk-another-0123456789")]);
    assert_eq!(lost(&marker, rotated), Some(LostSecret::Changed(name.into())));
    assert_eq!(lost("[secret]", env()), Some(LostSecret::Unnamed));
}

#[test]
fn a_stored_marker_keeps_its_meaning() {
    assert_eq!(stored("s3cr@t-pw"), "[secret:DATABASE_URL:4130:decoded:15..24]");
}

#[test]
fn a_secret_is_found_in_base64_wherever_it_starts() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    for secret in [KEY, PASSWORD, "s3cr%40t-pw"] {
        for user in ["a:", "ab:", "abc:"] {
            let shown =
                outline(&format!("Basic {}", BASE64_STANDARD.encode(format!("{user}{secret}"))));
            let (before, after) = shown.split_once('#').unwrap();
            assert!(before.len() <= "Basic ".len() + 6 && after.len() <= 3, "{shown}");
        }
    }
}
