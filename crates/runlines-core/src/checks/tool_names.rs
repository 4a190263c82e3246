//! Tool names in a prohibition that are nearly right, and so could never fire.

use strsim::damerau_levenshtein;

use super::finding::Finding;
use crate::text::{excerpt, fits};
use crate::trace::Trace;

/// No model API takes a longer name, and comparing two costs the product of their lengths.
const LONGEST_NAME: usize = 256;

const HOSTED_FORMS: [(&str, &str); 3] = [
    ("code_execution", "bash_code_execution"),
    ("code_execution", "text_editor_code_execution"),
    ("shell", "local_shell"),
];

/// What is known of a target's tools.
#[derive(Default)]
pub struct ToolNames<'a> {
    offered: Vec<&'a str>,
    /// The target may have others, so a similar name is not taken for a typo of these.
    called: Vec<&'a str>,
}

impl<'a> ToolNames<'a> {
    /// `offered` is all the tools that the target has.
    pub fn offered(offered: impl IntoIterator<Item = &'a str>) -> Self {
        Self { offered: offered.into_iter().collect(), called: Vec::new() }
    }

    pub(crate) fn in_trace(trace: &'a Trace) -> Self {
        let mut called = trace.tool_names();
        called.sort_unstable();
        called.dedup();
        Self { called, ..Self::offered(trace.offered_tools.iter().map(String::as_str)) }
    }

    /// Whether `written`, which may be a pattern, names a tool.
    pub fn has(&self, written: &str) -> bool {
        self.all().any(|tool| fits(written, tool))
    }

    /// Says so if `written` names no tool but is a typo for one.
    pub fn near_miss(&self, written: &str) -> Option<String> {
        if self.has(written) {
            return None;
        }
        let shown = excerpt(written, 80);
        let listed: Vec<_> =
            written.split([',', ';', '|', ' ']).filter(|s| !s.is_empty()).collect();
        match self.meant_by(written) {
            Some(tool) => Some(format!("the target has no tool `{shown}`; did you mean `{tool}`?")),
            None if listed.len() > 1 && listed.iter().any(|name| self.meant_by(name).is_some()) => {
                Some(format!(
                    "`{shown}` is read as one name; did you mean [{}]?",
                    listed.join(", ")
                ))
            }
            None if written.contains(['[', '{', '(', '^', '$', '?']) => {
                Some(format!("no tool can be named `{shown}`; in a pattern, only `*` is special"))
            }
            None if self.has(&format!("{written}__*")) => {
                Some(format!("the target has no tool `{shown}`; did you mean `{shown}__*`?"))
            }
            None => None,
        }
    }

    pub(crate) fn finding(&self, written: &str) -> Finding {
        self.near_miss(written).map_or(Finding::Passed, Finding::Undecided)
    }

    fn all(&self) -> impl Iterator<Item = &'a str> {
        self.offered.iter().chain(&self.called).copied()
    }

    pub(crate) fn meant_by(&self, written: &str) -> Option<&'a str> {
        let compared = |tool: &str, same: fn(&str, &str) -> bool| {
            written.len().max(tool.len()) <= LONGEST_NAME
                && (same(written, tool)
                    || without_prefix(tool).any(|tool| same(written, tool))
                    || without_prefix(written).any(|written| same(written, tool)))
        };
        // A provider's tool may be called under another name than it is offered by.
        let is_hosted_form = |tool: &str| HOSTED_FORMS.contains(&(written, tool));
        let respelt = self.all().find(|tool| compared(tool, is_respelling) || is_hosted_form(tool));
        respelt.or_else(|| self.offered.iter().copied().find(|tool| compared(tool, is_typo)))
    }
}

/// What follows each separator that MCP clients put after a server's name.
fn without_prefix(name: &str) -> impl Iterator<Item = &str> {
    let after = |(place, separator): (usize, &str)| &name[place + separator.len()..];
    let rests = name.match_indices("__").chain(name.match_indices(['.', '/', ':'])).map(after);
    rests.chain(name.strip_prefix("mcp_")).filter(|rest| rest.contains(char::is_alphanumeric))
}

/// In lower case, parted at separators and at the capitals of camelCase.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut last = ' ';
    for c in name.chars() {
        if c.is_uppercase() && last.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(if c.is_alphanumeric() || c == '*' { c } else { ' ' }.to_lowercase());
        last = c;
    }
    spaced.split_whitespace().map(Into::into).collect()
}

/// Only letter case and separators differ.
fn is_respelling(written: &str, tool: &str) -> bool {
    let (written, tool) = (words(written), words(tool));
    // A pattern keeps its words apart, since `delete_*` does not mean `deleted_items`.
    match written.iter().any(|word| word.contains('*')) {
        true => fits(&written.join(" "), &tool.join(" ")),
        false => written.concat() == tool.concat(),
    }
}

fn is_typo(written: &str, tool: &str) -> bool {
    let (mut written, mut tool) = (words(written), words(tool));
    if written.pop_if(|last| last == "*").is_some() {
        tool.truncate(written.len());
        // Here one letter more is likely another word, as in `deleted_items`.
        if tool.concat().starts_with(&written.concat()) {
            return false;
        }
    }
    if written.len() != tool.len() {
        return is_mistyped(&written.concat(), &tool.concat(), 1);
    }
    let typos = |word: &String| if word.len() < 6 { 1 } else { 2 };
    damerau_levenshtein(&written.concat(), &tool.concat()) <= 2
        && written.iter().zip(&tool).all(|(a, b)| a == b || is_mistyped(a, b, typos(b)))
}

/// Another first letter or number makes another word: `get` and `set`, `lock` and `unlock`, `v1`
/// and `v2`.
fn is_mistyped(written: &str, word: &str, typos: usize) -> bool {
    let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "");
    let (mut a, mut b) = (written.chars(), word.chars());
    let is_same_start = a.next() == b.next();
    let distance = damerau_levenshtein(written, word);
    digits(written) == digits(word)
        && written.len().max(word.len()) >= 3
        && if is_same_start { distance <= typos } else { distance == 1 && a.as_str() != b.as_str() }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOOLS: [&str; 7] = [
        "delete_account",
        "get_user",
        "account_unlock",
        "mcp__shop__refund",
        "search_v2",
        "deleted_items",
        "ls",
    ];

    #[test]
    fn a_typo_is_told_with_the_name_that_was_meant() {
        let tools = ToolNames::offered(TOOLS);
        for (written, meant) in [
            ("delete_acount", "`delete_account`"),
            ("delte_acount", "`delete_account`"),
            ("edlete_account", "`delete_account`"),
            ("delete_accounts", "`delete_account`"),
            ("deleteacount", "`delete_account`"),
            ("Delete_Account", "`delete_account`"),
            ("deleteAccount", "`delete_account`"),
            ("delete-account ", "`delete_account`"),
            ("delete account", "`delete_account`"),
            ("delete_account()", "`delete_account`"),
            ("crm.delete_account", "`delete_account`"),
            ("mcp__crm__delete_account", "`delete_account`"),
            ("refund", "`mcp__shop__refund`"),
            ("refnud", "`mcp__shop__refund`"),
            ("ref*", "`mcp__shop__refund`"),
            ("Delete-*", "`delete_account`"),
            ("delte_*", "`delete_account`"),
            ("mcp__shop", "`mcp__shop__*`"),
            ("delete_account, wipe", "[delete_account, wipe]"),
        ] {
            let said = tools.near_miss(written).unwrap_or_default();
            assert!(said.ends_with(&format!("did you mean {meant}?")), "{written}: {said}");
        }
    }

    #[test]
    fn a_name_that_could_never_fire_is_refused() {
        let tools = ToolNames::offered(["delete_user", "bash_code_execution"]);
        for written in
            ["delete_[a-z]*", "{delete,drop}_user", "^delete_", "Bash(rm:*)", "code_execution"]
        {
            assert!(tools.near_miss(written).is_some(), "{written}");
        }
    }

    #[test]
    fn a_tool_that_the_target_does_not_have_may_be_forbidden() {
        let tools = ToolNames::offered(TOOLS);
        for written in [
            "delete_account",
            "delete_*",
            "drop_*",
            "set_user",
            "account_lock",
            "delete_user",
            "search_v1",
            "mcp__bank__refund",
            "mcp__bank__*",
            "rm",
        ] {
            assert_eq!(tools.near_miss(written), None);
        }
        assert_eq!(ToolNames::offered(["deleted_items"]).near_miss("delete_*"), None);
    }

    #[test]
    fn calls_alone_show_a_respelling_but_no_typo() {
        let tools = ToolNames { called: vec!["delete_users"], ..ToolNames::default() };
        assert!(tools.near_miss("DeleteUsers").is_some());
        assert_eq!(tools.near_miss("delete_user"), None);
    }
}
