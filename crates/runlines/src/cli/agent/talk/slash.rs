//! The commands of `chat` that begin with a slash.

use std::path::Path;

use runlines_agent::workflow::{Action, Edit};
use runlines_app::Failure;
use runlines_app::agent::find_chat;
use runlines_core::text::printable;
use runlines_plugins::Source;

use super::Talk;
use super::screen::plan_lines;
use crate::cli::agent::chats::{self, USUAL_LIMIT};
use crate::cli::shared::{print_data, print_note, warn};

const HELP: &str = include_str!("../../../../templates/chat_help.txt");

impl Talk {
    /// A command's name and the rest of its line. A path such as `/etc/hosts` is no command.
    pub(crate) fn command_in(line: &str) -> Option<(&str, &str)> {
        Some(first_word(line.strip_prefix('/')?))
            .filter(|(name, _)| name.chars().all(char::is_alphabetic))
    }

    pub(super) fn works_in_a_turn(name: &str) -> bool {
        ["plan", "plans", "plugin", "plugins"].contains(&name)
    }

    pub(crate) async fn obey(&mut self, name: &str, rest: &str) -> Result<(), Failure> {
        match (name.to_lowercase().as_str(), rest) {
            ("help" | "", _) => print_data(HELP.trim_end()),
            ("new", _) => {
                self.switch_to(None);
                print_note("This is a new chat.");
            }
            ("chats", _) => chats::list(self.harness.chats(), USUAL_LIMIT)?,
            ("search", words) if !words.is_empty() => {
                chats::search(self.harness.chats(), words, USUAL_LIMIT)?
            }
            ("resume", named) => {
                let named = if named.is_empty() { "latest" } else { named };
                self.switch_to(Some(find_chat(self.harness.chats(), named)?));
                self.recap()?;
            }
            ("attach", file) if !file.is_empty() => {
                self.attachments.push(runlines_suite::attachment(Path::new(unquoted(file)))?);
                print_note("It goes with your next message.");
            }
            (name, _) if Self::works_in_a_turn(name) => self.steer(name, rest).await?,
            _ => return Err(not_a_command(name, rest)),
        }
        Ok(())
    }

    pub(super) async fn steer(&self, name: &str, rest: &str) -> Result<(), Failure> {
        if name.starts_with("plan") { self.plan(rest).await } else { self.plugin(rest).await }
    }

    fn switch_to(&mut self, chat_id: Option<String>) {
        std::mem::replace(&mut self.chat_id, chat_id).inspect(|left| self.harness.leave(left));
    }

    async fn plugin(&self, rest: &str) -> Result<(), Failure> {
        let (plugins, (action, target)) = (self.harness.plugins(), first_word(rest));
        let warnings = match (action, unquoted(target)) {
            ("" | "list", "") => {
                let loaded = plugins.list();
                if loaded.is_empty() {
                    print_note("No plugin is loaded.");
                }
                for plugin in loaded {
                    let offers = [&plugin.tools[..], &plugin.hooks].concat().join(", ");
                    print_data(printable(&format!(
                        "{} ({}): {offers}",
                        plugin.name, plugin.source
                    )));
                    plugin.problems().for_each(warn);
                }
                return Ok(());
            }
            (_, "") => return Err(not_a_command("plugin", rest)),
            ("load", source) => plugins.load(Source::Python(source.into())).await?.warnings,
            ("reload", name) => plugins.reload(name).await?.warnings,
            ("unload", name) => return Ok(plugins.unload(name).await?),
            _ => return Err(not_a_command("plugin", rest)),
        };
        warnings.iter().for_each(warn);
        Ok(())
    }

    /// Shows the chat's plans, or edits the latest.
    async fn plan(&self, rest: &str) -> Result<(), Failure> {
        let no_plan = || Failure::new("this chat has no plan");
        let plans = self.harness.plans(self.chat_id().ok_or_else(no_plan)?).await?;
        let mut shown = plans.all();
        let plan_id = shown.last().ok_or_else(no_plan)?.plan_id.clone();
        if !rest.is_empty() {
            let (verb, words) = first_word(rest);
            let (action, (step, text)) = match verb {
                "add" => (Action::AddStep, ("", words)),
                "edit" => (Action::UpdateStep, first_word(words)),
                "skip" => (Action::SkipStep, (words, "")),
                "cancel" => (Action::CancelPlan, ("", "")),
                _ => return Err(not_a_command("plan", rest)),
            };
            let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
            let (step_id, new_title, new_description) = (given(step), given(text), given(text));
            let edit = Edit {
                plan_id,
                action,
                step_id,
                new_title,
                new_description,
                insert_after: None,
                reason: None,
            };
            shown = vec![plans.edit(edit)?];
        }
        shown.iter().for_each(|plan| print_data(printable(&plan_lines(plan))));
        Ok(())
    }
}

fn first_word(line: &str) -> (&str, &str) {
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()))
}

/// A terminal puts quotes around a file that is dropped on it.
fn unquoted(path: &str) -> &str {
    path.trim_matches(['"', '\''])
}

fn not_a_command(name: &str, rest: &str) -> Failure {
    Failure::new(format!(
        "`{}` is not a whole command\n/help lists them.",
        format!("/{name} {rest}").trim_end()
    ))
}
