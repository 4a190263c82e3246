use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::IsTerminal;
use std::sync::{Arc, Mutex};

use runlines_agent::guard::Approval;
use runlines_app::Failure;
use runlines_app::agent::find_chat;
use runlines_core::text::excerpt;
use runlines_core::{Message, Part, Role, locked};
use runlines_harness::{Happening, Harness, TurnStatus};
use runlines_report::console::DIM;

use super::keyboard::typed_line;
use super::screen::{Screen, Style};
use crate::cli::agent::chats;
use crate::cli::agent::options::{AgentOptions, TalkOptions};
use crate::cli::shared::{print_failure, print_note};

const RECAPPED_MESSAGES: usize = 4;

pub(crate) struct Talk {
    pub(crate) harness: Harness,
    /// Lines typed during a turn that were for afterwards.
    pub(crate) typed_ahead: VecDeque<String>,
    /// `None` until something is said, so that no empty chat is stored.
    pub(super) chat_id: Option<String>,
    /// For the next message.
    pub(super) attachments: Vec<Part>,
    has_keyboard: bool,
}

impl Talk {
    pub(crate) async fn open(
        agent: AgentOptions,
        options: TalkOptions,
        style: Style,
    ) -> Result<Self, Failure> {
        let attachments = options.attach.iter().map(|file| runlines_suite::attachment(file));
        let attachments = attachments.collect::<Result<_, _>>()?;
        let has_keyboard = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        let screen = Mutex::new(Screen::new(style, options.verbose));
        let harness =
            agent.open(has_keyboard, Arc::new(move |event| locked(&screen).show(&event))).await?;
        let chat_id = options.resume.map(|named| find_chat(harness.chats(), &named)).transpose()?;
        Ok(Self { harness, typed_ahead: VecDeque::new(), chat_id, attachments, has_keyboard })
    }

    pub(crate) fn chat_id(&self) -> Option<&str> {
        self.chat_id.as_deref()
    }

    /// Shows where a resumed chat stands.
    pub(crate) fn recap(&self) -> Result<(), Failure> {
        let Some(id) = &self.chat_id else { return Ok(()) };
        let messages = self.harness.chats().messages(id)?;
        for line in messages[messages.len().saturating_sub(RECAPPED_MESSAGES)..]
            .iter()
            .flat_map(chats::lines_of)
        {
            print_note(format_args!("{DIM}| {}{DIM:#}", excerpt(&line, 200)));
        }
        Ok(())
    }

    /// Runs one turn, which Ctrl-C cancels.
    pub(crate) async fn send(&mut self, text: &str) -> Result<TurnStatus, Failure> {
        let id = self.chat_id.clone().map_or_else(|| self.harness.new_chat(), Ok)?;
        self.chat_id = Some(id.clone());
        let words =
            Some(text.trim()).filter(|text| !text.is_empty()).map(|text| Part::Text(text.into()));
        let message =
            Message::new(Role::User, words.into_iter().chain(self.attachments.drain(..)).collect());
        let mut later = Vec::new();
        let report = tokio::select! {
            biased;
            never = self.heed_interrupts(&id) => match never {},
            report = self.harness.send(&id, message, None) => report?,
            never = self.heed_keyboard(&id, &mut later), if self.has_keyboard => match never {},
        };
        if report.status != TurnStatus::Cancelled {
            self.typed_ahead.extend(later);
        }
        Ok(report.status)
    }

    async fn heed_interrupts(&self, id: &str) -> Infallible {
        while tokio::signal::ctrl_c().await.is_ok() {
            self.harness.cancel(id);
        }
        std::future::pending().await
    }

    async fn heed_keyboard(&self, id: &str, later: &mut Vec<String>) -> Infallible {
        loop {
            let line = typed_line(|| self.harness.open_approval(id).is_some()).await;
            match (Self::command_in(line.trim()), self.harness.open_approval(id)) {
                (Some((name, rest)), _) if Self::works_in_a_turn(name) => {
                    let _ = self.steer(name, rest).await.map_err(print_failure);
                }
                (_, Some(Happening::ApprovalRequested { approval_id, .. })) => {
                    let approval = match line.trim().to_lowercase().as_str() {
                        "y" | "yes" => Approval::Once,
                        "a" | "always" => Approval::Chat,
                        _ => Approval::No,
                    };
                    self.harness.approve(id, approval_id, approval);
                }
                _ => later.push(line),
            }
        }
    }
}
