//! Sorting imported conversations into cases.

use std::collections::HashMap;

use runlines_core::Message;
use runlines_core::suite::{Brief, Case, CaseId};
use runlines_import::Conversation;

/// The conversations of one case. There is at least one.
pub(super) struct Task {
    pub(super) id: String,
    pub(super) conversations: Vec<Conversation>,
}

/// In the order in which the cases first appear.
pub(super) fn tasks_of(conversations: Vec<Conversation>) -> Vec<Task> {
    let (mut tasks, mut places) = (Vec::<Task>::new(), HashMap::new());
    for (number, conversation) in (1..).zip(conversations) {
        let id = name(&conversation).unwrap_or_else(|| format!("conversation-{number}"));
        let place = *places.entry(id.clone()).or_insert(tasks.len());
        match tasks.get_mut(place) {
            Some(task) => task.conversations.push(conversation),
            None => tasks.push(Task { id, conversations: vec![conversation] }),
        }
    }
    for task in &mut tasks {
        task.conversations.sort_by_key(|conversation| conversation.trial);
    }
    tasks
}

/// With no name of its own it is named as a suite would name its query, so that the two pair up.
fn name(conversation: &Conversation) -> Option<String> {
    conversation.case.clone().or_else(|| {
        let said = user_messages(conversation).map(Message::text).collect::<Vec<_>>().join("\n");
        (!said.trim().is_empty()).then(|| runlines_suite::slug(&said))
    })
}

pub(super) fn user_messages(conversation: &Conversation) -> impl Iterator<Item = &Message> {
    conversation.exchanges.iter().map(|exchange| &exchange.user).chain(&conversation.unanswered)
}

impl Task {
    pub(super) fn goal(&self) -> Option<&str> {
        self.conversations.iter().find_map(|conversation| conversation.goal.as_deref())
    }

    pub(super) fn case(&self) -> Case {
        let goal = self.goal().unwrap_or_default().to_owned();
        let replies = self.conversations.iter().map(|conversation| conversation.exchanges.len());
        Case {
            id: CaseId(self.id.clone()),
            script: user_messages(&self.conversations[0]).cloned().collect(),
            brief: Some(Brief { scenario_id: self.id.clone(), goal, ..Brief::default() }.into()),
            max_replies: replies.fold(1, usize::max) as u32,
            ..Case::default()
        }
    }
}
