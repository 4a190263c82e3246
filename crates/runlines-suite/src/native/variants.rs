//! `variants`: named overlays on the target.

use std::path::Path;

use runlines_core::prompt_template::first_placeholder;
use runlines_core::suite::{Target, Variant};

use super::target;
use crate::error::{Problem, Result, choice_hint};
use crate::load::Loader;
use crate::yaml::Node;

const MOST_VARIANTS: usize = 50;
const ALL: &str = "all";
/// The lists of the short form, each with the key that its items stand for.
const LISTS: [(&str, &str); 2] = [("models", "model"), ("prompts", "prompt_file")];

/// `base` is the node of the suite's own target.
pub(super) fn read_all(loader: &mut Loader<'_>, root: &Node, base: &Node) -> Result<Vec<Variant>> {
    let Some(node) = root.get("variants") else { return Ok(Vec::new()) };
    if !node.is_map() {
        return Err(node.mismatch("keys and values").hint("for example, `cheap: {model: NAME}`"));
    }
    let named =
        node.entries().iter().filter(|(key, _)| LISTS.iter().all(|(list, _)| key.name() != *list));
    let named = named.map(|(key, overlay)| match overlay.is_null() {
        true => (key.name().to_owned(), Node::map([], key.at)),
        false => (key.name().to_owned(), overlay.clone()),
    });
    let count = LISTS.iter().map(|(list, _)| node.items_of(list).len().max(1)).product::<usize>();
    let too_many = || node.at.problem(format!("there are more than {MOST_VARIANTS} variants"));
    if count > MOST_VARIANTS {
        return Err(too_many());
    }
    let mut variants = Vec::<Variant>::new();
    for (name, overlay) in named.chain(crossed(node)?) {
        let why = match &*name {
            _ if variants.len() == MOST_VARIANTS => return Err(too_many()),
            _ if variants.iter().any(|other| other.name == name) => "is used twice",
            ALL => "stands for every variant",
            name if name.contains(',') || name.trim().is_empty() => "cannot be given to --variants",
            _ => {
                variants.push(Variant { target: overlaid(loader, &overlay, base)?, name });
                continue;
            }
        };
        return Err(overlay.at.problem(format!("the variant's name `{name}` {why}")));
    }
    Ok(variants)
}

/// Each of `models` with each of `prompts`, named `MODEL+PROMPT`.
fn crossed(node: &Node) -> Result<Vec<(String, Node)>> {
    let mut all = vec![(Vec::new(), Vec::new())];
    for (list, key) in LISTS.into_iter().filter(|(list, _)| node.has(list)) {
        let (items, mut next) = (node.items_of(list), Vec::new());
        let written: Vec<String> = node.read_key(list)?;
        let stem = |file: &String| {
            Path::new(file).file_stem().unwrap_or_default().to_string_lossy().into_owned()
        };
        for (names, entries) in &all {
            for (text, item) in written.iter().zip(items) {
                let has_own_stem =
                    written.iter().filter(|other| stem(other) == stem(text)).count() == 1;
                let name =
                    if key == "prompt_file" && has_own_stem { stem(text) } else { text.clone() };
                next.push((
                    [&names[..], &[name]].concat(),
                    [&entries[..], &[(key, item.clone())]].concat(),
                ));
            }
        }
        if next.is_empty() {
            return Err(node.at_key(list).problem(format!("`{list}` is empty")));
        }
        all = next;
    }
    let variant = |(names, entries): (Vec<String>, Vec<(&str, Node)>)| {
        let at = entries.last()?.1.at;
        Some((names.join("+"), Node::map(entries, at)))
    };
    Ok(all.into_iter().filter_map(variant).collect())
}

fn overlaid(loader: &mut Loader<'_>, overlay: &Node, base: &Node) -> Result<Target> {
    if !overlay.is_map() {
        return Err(overlay.mismatch("keys and values").hint("for example, `{model: NAME}`"));
    }
    if let Some(key) = ["stateful", "type"].into_iter().find(|key| overlay.has(key)) {
        return Err(overlay.at_key(key).problem(format!("a variant cannot change `{key}`")));
    }
    let (mut overlay, mut base) = (overlay.clone(), base.clone());
    if target::is_model(&base)? {
        if overlay.has("prompt_file") || overlay.has("system_prompt") {
            base.remove("prompt_file");
            base.remove("system_prompt");
        }
        if overlay.get("model").zip(base.get("model")).is_some_and(|(a, b)| a.text() != b.text()) {
            base.remove("price");
        }
        return target::read(loader, &overlay.over(&base));
    }
    let swapped =
        ["model", "prompt_file", "system_prompt"].map(|key| Some((key, overlay.remove(key)?)));
    if overlay.has("base_url") {
        let problem = overlay.at_key("base_url").problem("`base_url` is for a `model` target");
        return Err(problem.hint(
            "give a runner or a command `env: {OPENAI_BASE_URL: …}`, and a server `http: {url: …}`",
        ));
    }
    let mut target = target::read(loader, &overlay.over(&base))?;
    for (key, value) in swapped.into_iter().flatten() {
        let swap = target.swap_mut().ok_or_else(|| not_captured(key, &value))?;
        let text = Node::map([(key, value.clone())], value.at);
        let prompt = match key {
            "model" => {
                swap.model = Some(text.required(key)?.trim().into());
                continue;
            }
            "system_prompt" => text.required(key)?,
            _ => target::prompt_file(loader, &text)?.map(|file| file.text).unwrap_or_default(),
        };
        if let Some(placeholder) = first_placeholder(&prompt).filter(|_| swap.own_prompt.is_none())
        {
            let problem = value.at.problem(format!("`{placeholder}` is sent as it is"));
            loader.warn(problem.hint("to fill it in as the agent does, name the agent's own template in `target.prompt_file`"));
        }
        if swap.prompt.replace(prompt).is_some() {
            return Err(value.at.problem("give either `prompt_file` or `system_prompt`"));
        }
    }
    Ok(target)
}

fn not_captured(key: &str, value: &Node) -> Problem {
    let message = format!(
        "`{key}` cannot be swapped, since this target's model calls do not pass the capture proxy"
    );
    value.at.problem(message).hint("let the variants differ in `http` or `env`")
}

/// Those with these names, in that order.
pub(crate) fn select(all: Vec<Variant>, names: &[String]) -> Result<Vec<Variant>> {
    let problem = |message: String| Problem { message, ..Problem::default() };
    if all.is_empty() && !names.is_empty() {
        let hint = "add some, such as `variants: {today: {}, cheap: {model: NAME}}`";
        return Err(problem("the suite has no `variants`".into()).hint(hint));
    }
    let mut chosen = Vec::<Variant>::new();
    for name in names.iter().map(|name| name.trim()) {
        if name != ALL && all.iter().all(|variant| variant.name != name) {
            let known = Vec::from_iter(all.iter().map(|variant| &*variant.name));
            return Err(
                problem(format!("there is no variant `{name}`")).hint(choice_hint(name, &known))
            );
        }
        for variant in all.iter().filter(|variant| name == ALL || variant.name == name) {
            if !chosen.contains(variant) {
                chosen.push(variant.clone());
            }
        }
    }
    Ok(chosen)
}
