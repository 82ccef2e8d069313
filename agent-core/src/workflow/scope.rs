//! One line of work in a workflow, with its own snapshot of the state.

use std::sync::Arc;

use super::key::{Setters, Undo};
use super::{Change, LoopReport};
use crate::Error;

pub(super) struct Scope<S> {
    pub state: Arc<S>,
    pub loops: Vec<LoopReport>,
    /// What it changed since it forked.
    pub changes: Vec<Change>,
    pub in_loop: bool,
    /// Its state is not the workflow's, but an item's in a `map`, or a field's under `on`.
    pub is_apart: bool,
    /// If it is apart: what takes `changes` back.
    undo: Undo<S>,
}

impl<S: Clone> Scope<S> {
    pub fn new(state: Arc<S>) -> Self {
        Self {
            state,
            loops: Vec::new(),
            changes: Vec::new(),
            in_loop: false,
            is_apart: false,
            undo: Undo(Vec::new()),
        }
    }

    pub fn fork(&self) -> Self {
        Self {
            in_loop: self.in_loop,
            is_apart: self.is_apart,
            ..Self::new(Arc::clone(&self.state))
        }
    }

    pub fn apart(state: Arc<S>) -> Self {
        Self { is_apart: true, ..Self::new(state) }
    }

    /// Changes the state, for now. It is copied only while another scope shares it.
    pub fn try_out(&mut self, change: &Change, setters: &Setters<S>) -> Result<Undo<S>, Error> {
        if change.is_empty() {
            Ok(Undo(Vec::new()))
        } else {
            setters.apply(change, Arc::make_mut(&mut self.state))
        }
    }

    pub fn take_back(&mut self, undo: Undo<S>) {
        if !undo.0.is_empty() {
            undo.apply(Arc::make_mut(&mut self.state));
        }
    }

    pub fn keep(&mut self, change: Change, undo: Undo<S>) {
        self.changes.push(change);
        if self.is_apart {
            self.undo.0.extend(undo.0);
        }
    }

    pub fn apply(&mut self, change: Change, setters: &Setters<S>) -> Result<(), Error> {
        self.try_out(&change, setters).map(|undo| self.keep(change, undo))
    }

    /// The state that an item's scope began with, for the next item, and the item's loops.
    pub fn rewind(mut self) -> (Arc<S>, Vec<LoopReport>) {
        let undo = std::mem::replace(&mut self.undo, Undo(Vec::new()));
        self.take_back(undo);
        (self.state, self.loops)
    }
}
