//! Sorting imported conversations into cases. Only an index of them is kept in memory.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use runlines_core::Message;
use runlines_core::suite::{Brief, Case, CaseId};

use crate::Conversation;
use crate::spool::{Place, Spool};

/// In the order in which the cases first appear.
pub struct Tasks {
    spool: Spool,
    entries: Vec<Entry>,
    places: HashMap<String, usize>,
    slug: fn(&str) -> String,
    pub counts: Counts,
}

#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub conversations: usize,
    /// Those that have a verdict.
    pub judged: usize,
    /// Those that have an error.
    pub broken: usize,
    /// Those in which not all of the agent's words could be read, and why not in the first.
    pub unread: usize,
    pub why_unread: Option<String>,
}

struct Entry {
    id: String,
    /// There is at least one, each with its `trial` number.
    conversations: Vec<(Option<u64>, Place)>,
    /// The first that has a goal.
    with_goal: Option<Place>,
    most_replies: usize,
}

/// The conversations of one case.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    spool: &'a Spool,
    entry: &'a Entry,
}

impl Tasks {
    /// `slug` makes an id as a suite does of its query, so that the two pair up.
    pub fn new(scratch: &Path, slug: fn(&str) -> String) -> io::Result<Self> {
        let (entries, places, counts) = Default::default();
        Ok(Self { spool: Spool::on_disk(scratch)?, entries, places, slug, counts })
    }

    pub fn add(&mut self, conversation: &Conversation) -> io::Result<()> {
        self.counts.add(conversation);
        let (id, stored) = (self.id_of(conversation), self.spool.push(conversation)?);
        let place = *self.places.entry(id).or_insert_with_key(|id| {
            let conversations = Vec::with_capacity(1);
            self.entries.push(Entry {
                id: id.clone(),
                conversations,
                with_goal: None,
                most_replies: 1,
            });
            self.entries.len() - 1
        });
        let entry = &mut self.entries[place];
        entry.conversations.push((conversation.trial, stored));
        entry.with_goal = entry.with_goal.or(conversation.goal.as_ref().map(|_| stored));
        entry.most_replies = entry.most_replies.max(conversation.exchanges.len());
        Ok(())
    }

    fn id_of(&self, conversation: &Conversation) -> String {
        conversation.case.clone().unwrap_or_else(|| {
            let said = Vec::from_iter(conversation.user_messages().map(Message::text)).join("\n");
            match said.trim() {
                "" => format!("conversation-{}", self.counts.conversations),
                _ => (self.slug)(&said),
            }
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Task<'_>> {
        self.entries.iter().map(|entry| Task { spool: &self.spool, entry })
    }
}

impl Counts {
    fn add(&mut self, conversation: &Conversation) {
        let mut turns = conversation.exchanges.iter().filter(|_| conversation.error.is_none());
        let why_unread = turns.find_map(|turn| turn.trace.coverage.words.why_partial());
        self.conversations += 1;
        self.broken += usize::from(conversation.error.is_some());
        self.judged += usize::from(conversation.error.is_none() && conversation.verdict.is_some());
        self.unread += usize::from(why_unread.is_some());
        self.why_unread = self.why_unread.take().or(why_unread.map(str::to_owned));
    }
}

impl<'a> Task<'a> {
    pub fn id(self) -> &'a str {
        &self.entry.id
    }

    pub fn repeats(self) -> u32 {
        self.entry.conversations.len() as u32
    }

    pub fn most_replies(self) -> u32 {
        self.entry.most_replies as u32
    }

    /// By their `trial` numbers, and else as they came.
    pub fn conversations(self) -> impl Iterator<Item = io::Result<Conversation>> + 'a {
        let mut places = self.entry.conversations.clone();
        places.sort_by_key(|(trial, _)| *trial);
        places.into_iter().map(move |(_, place)| self.spool.get(place))
    }

    pub fn goal(self) -> io::Result<Option<String>> {
        let first = self.entry.with_goal.map(|place| self.spool.get::<Conversation>(place));
        Ok(first.transpose()?.and_then(|conversation| conversation.goal))
    }

    pub fn case(self) -> io::Result<Case> {
        let (id, goal) = (self.id().to_owned(), self.goal()?.unwrap_or_default());
        let first = self.conversations().next().transpose()?.unwrap_or_default();
        Ok(Case {
            id: CaseId(id.clone()),
            // A run keeps its cases in memory, so images and audio are only in the conversations.
            script: first.user_messages().map(|said| Message::user(said.text())).collect(),
            brief: Some(Brief { scenario_id: id, goal, ..Brief::default() }.into()),
            max_replies: self.most_replies(),
            ..Case::default()
        })
    }
}
