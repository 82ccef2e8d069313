//! Checks at compile time that every key is written before it is read, and by one branch at a time.

use super::shape::{MapShape, Read, Shape, StepShape, Write};
use crate::__private::message::{Message, same_text};

/// A set of keys, one bit each.
type Keys = u128;

/// One bit is spare, so that no real set equals `NO_EXIT`. Further keys are checked at run time.
const MOST_KEYS: usize = 127;
const NO_EXIT: Keys = Keys::MAX;

/// What is known after a part of the workflow.
#[derive(Clone, Copy)]
struct Effect {
    /// Sure to be set if the part runs to its end.
    set: Keys,
    /// Sure to be set if the part leaves its loop.
    set_on_exit: Keys,
    /// Possibly written.
    touched: Keys,
}

impl Effect {
    const fn none(set: Keys) -> Self {
        Self { set, set_on_exit: NO_EXIT, touched: 0 }
    }

    /// Adds the exits and writes of `other`.
    const fn with(self, other: Self, set: Keys) -> Self {
        Self {
            set,
            set_on_exit: self.set_on_exit & other.set_on_exit,
            touched: self.touched | other.touched,
        }
    }
}

/// The first mistake in a workflow.
#[doc(hidden)]
#[derive(Debug)]
pub struct Wiring {
    keys: [&'static str; MOST_KEYS],
    key_count: usize,
    position: usize,
    /// Written by an earlier branch of a `parallel` that is being walked.
    claimed: Keys,
    problem: Option<(usize, Message)>,
    has_invalid_entry: bool,
}

#[doc(hidden)]
pub const fn check_wiring(workflow: &Shape) -> Wiring {
    let mut wiring = Wiring {
        keys: [""; MOST_KEYS],
        key_count: 0,
        position: 0,
        claimed: 0,
        problem: None,
        has_invalid_entry: false,
    };
    if let Shape::Workflow { given, body, .. } = workflow {
        let (mut given, mut set) = (*given, 0);
        while let [read, rest @ ..] = given {
            set |= wiring.bit(read.key);
            given = rest;
        }
        wiring.walk(body, set);
    }
    wiring
}

impl Wiring {
    pub const fn at(&self, position: usize) -> Option<&Message> {
        match &self.problem {
            Some((at, message)) if *at == position && !self.has_invalid_entry => Some(message),
            _ => None,
        }
    }

    const fn walk(&mut self, shape: &Shape, set: Keys) -> Effect {
        match shape {
            Shape::Step(step) => self.step(step, set),
            Shape::Sequence(parts) => self.sequence(parts, set),
            Shape::Parallel(branches) => self.parallel(branches, set),
            Shape::Repeat { body, .. } => self.repeat(body, set),
            Shape::Branch { then, otherwise, .. } => {
                let (then, otherwise) = (self.walk(then, set), self.walk(otherwise, set));
                then.with(otherwise, then.set & otherwise.set)
            }
            Shape::Map(map) => self.map(map, set),
            Shape::Part { field, .. } => self.part(field, set),
            Shape::Workflow { name, given, body } => self.nested(name, given, body, set),
            Shape::At(position, shape) => {
                let outer = std::mem::replace(&mut self.position, *position);
                let effect = self.walk(shape, set);
                self.position = outer;
                effect
            }
            Shape::Invalid => {
                self.has_invalid_entry = true;
                Effect::none(set)
            }
        }
    }

    const fn step(&mut self, step: &StepShape, set: Keys) -> Effect {
        self.read(step.name, step.reads, set);
        let (mut effect, mut writes) = (Effect::none(set), step.writes);
        while let [Write { key, certain }, rest @ ..] = writes {
            let bit = self.bit(key);
            self.claim(step.name, bit);
            effect.set = if *certain { effect.set | bit } else { effect.set & !bit };
            effect.touched |= bit;
            writes = rest;
        }
        if step.may_exit {
            effect.set_on_exit = effect.set;
        }
        effect
    }

    const fn sequence(&mut self, mut parts: &[Shape], set: Keys) -> Effect {
        let mut effect = Effect::none(set);
        while let [part, rest @ ..] = parts {
            let next = self.walk(part, effect.set);
            effect = effect.with(next, next.set);
            parts = rest;
        }
        effect
    }

    const fn parallel(&mut self, mut branches: &[Shape], set: Keys) -> Effect {
        let outer = self.claimed;
        let (mut effect, mut set_either_way) = (Effect::none(set), set);
        while let [branch, rest @ ..] = branches {
            let next = self.walk(branch, set);
            effect = effect.with(next, effect.set & !next.touched | next.set & next.touched);
            set_either_way =
                set_either_way & !next.touched | next.set & next.set_on_exit & next.touched;
            self.claimed |= next.touched;
            branches = rest;
        }
        self.claimed = outer;
        // The siblings of a branch that leaves the loop still finish.
        if effect.set_on_exit != NO_EXIT {
            effect.set_on_exit = set_either_way;
        }
        effect
    }

    const fn repeat(&mut self, body: &Shape, set: Keys) -> Effect {
        let mut pass = self.walk(body, set);
        if set & !pass.set != 0 {
            // A later pass starts without the keys that the first may have cleared.
            pass = self.walk(body, set & pass.set);
        }
        Effect { set: pass.set & pass.set_on_exit, set_on_exit: NO_EXIT, touched: pass.touched }
    }

    const fn map(&mut self, map: &MapShape, set: Keys) -> Effect {
        self.read("map", std::slice::from_ref(&map.over), set);
        // What an item's steps write stays with that item.
        let outer = std::mem::replace(&mut self.claimed, 0);
        let item = self.bit(map.item);
        let body = self.walk(map.body, set | item);
        self.claimed = outer;
        self.read("map", std::slice::from_ref(&map.result), body.set);
        let into = self.bit(map.into);
        self.claim("map", into);
        Effect { set: set | into, set_on_exit: NO_EXIT, touched: into }
    }

    /// What happens inside was checked where it is declared.
    const fn part(&mut self, field: &Read, set: Keys) -> Effect {
        self.read("on", std::slice::from_ref(field), set);
        let bit = self.bit(field.key);
        self.claim("on", bit);
        Effect { set: set | bit, set_on_exit: NO_EXIT, touched: bit }
    }

    const fn nested(&mut self, name: &str, given: &[Read], body: &Shape, set: Keys) -> Effect {
        self.read(name, given, set);
        // Mistakes inside are reported where that workflow is declared.
        let problem = self.problem;
        let effect = self.walk(body, set);
        self.problem = problem;
        self.claim(name, effect.touched);
        effect
    }

    const fn read(&mut self, reader: &str, mut reads: &[Read], set: Keys) {
        while let [Read { key, needs_writer }, rest @ ..] = reads {
            if *needs_writer && self.bit(key) & !set != 0 {
                self.report(&[
                    "`",
                    reader,
                    "` reads `",
                    key,
                    "`, which no earlier step is sure to have written\n",
                    "write it first on every path, or read it as optional (`{",
                    key,
                    "?}`, or an `Option` parameter), ",
                    "or have the caller set it (`given = [",
                    key,
                    "]`)",
                ]);
            }
            reads = rest;
        }
    }

    const fn claim(&mut self, writer: &str, keys: Keys) {
        let contested = keys & self.claimed;
        if contested != 0 {
            let key = self.keys[contested.trailing_zeros() as usize];
            self.report(&[
                "`",
                writer,
                "` writes `",
                key,
                "`, and so does another parallel branch; give each a key of its own",
            ]);
        }
    }

    const fn report(&mut self, pieces: &[&str]) {
        if self.problem.is_none() {
            self.problem = Some((self.position, Message::of(pieces)));
        }
    }

    const fn bit(&mut self, key: &'static str) -> Keys {
        let mut index = 0;
        while index < self.key_count && !same_text(self.keys[index], key) {
            index += 1;
        }
        if index == MOST_KEYS {
            return 0;
        }
        if index == self.key_count {
            self.keys[index] = key;
            self.key_count += 1;
        }
        1 << index
    }
}
