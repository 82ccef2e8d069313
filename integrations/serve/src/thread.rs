//! Finds the place of a client's message in a stored conversation.
//!
//! The runs form a tree, since an edit, a regeneration or a second tab follows an earlier run. The
//! ids of a client's messages say which.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use typed_agent_store::Conversation;

use crate::question::Said;

/// What is stored with each run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Label {
    /// The id of the user's message.
    pub message: String,
    /// The id of the reply. Those of its messages and calls add to it, after a `-`.
    pub reply: String,
    /// The run that it follows.
    pub parent: Option<usize>,
}

pub(crate) struct Thread(Vec<Option<Label>>);

/// Where a new message goes.
pub(crate) struct Place {
    pub parent: Option<usize>,
    /// The client's messages before it that the server has never had.
    pub unsent: Vec<Said>,
}

impl Thread {
    pub fn of(conversation: &Conversation) -> Self {
        let read = |label: &Option<String>| serde_json::from_str(label.as_deref()?).ok();
        Self(conversation.labels().iter().map(read).collect())
    }

    pub fn last_reply(&self) -> Option<&str> {
        Some(&self.0.last()?.as_ref()?.reply)
    }

    pub fn replies(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flatten().map(|label| &*label.reply)
    }

    /// The replies that lead to the latest one, oldest first.
    pub fn current_replies(&self) -> Vec<&str> {
        let runs = std::iter::successors(self.latest(), |run| self.parent(*run));
        let mut replies: Vec<_> =
            runs.filter_map(|run| Some(&*self.0[run].as_ref()?.reply)).collect();
        replies.reverse();
        replies
    }

    pub fn place(&self, id: &str, mut earlier: Vec<Said>) -> Place {
        if self.0.is_empty() {
            return Place { parent: None, unsent: earlier };
        }
        let runs = self.runs_by_id();
        let run_of = |said: &Said| {
            let id = said.id.as_deref()?;
            runs.get(if said.is_user { id } else { id.split('-').next()? }).copied()
        };
        let last_known =
            earlier.iter().enumerate().rev().find_map(|(at, said)| Some((at, run_of(said)?)));
        if let Some((at, run)) = last_known {
            let unsent = earlier.drain(at + 1..).filter(|said| said.is_user).collect();
            return Place { parent: Some(run), unsent };
        }
        match runs.get(id).map(|run| self.parent(*run)) {
            // The first message again, after whatever the client began with.
            Some(None) => Place { parent: None, unsent: earlier },
            Some(parent) => Place { parent, unsent: Vec::new() },
            None => Place { parent: self.latest(), unsent: Vec::new() },
        }
    }

    /// The latest run for the id of each message and reply.
    fn runs_by_id(&self) -> HashMap<&str, usize> {
        let labels =
            self.0.iter().enumerate().filter_map(|(run, label)| Some((run, label.as_ref()?)));
        labels.flat_map(|(run, label)| [(&*label.message, run), (&*label.reply, run)]).collect()
    }

    fn latest(&self) -> Option<usize> {
        self.0.len().checked_sub(1)
    }

    fn parent(&self, run: usize) -> Option<usize> {
        match &self.0[run] {
            Some(label) => label.parent.filter(|parent| *parent < run),
            // The application started this run itself.
            None => run.checked_sub(1),
        }
    }
}
