//! Agents and plain code, composed over a typed state.
//!
//! [`#[workflow]`](macro@crate::workflow) declares the wiring, and the compiler checks it.
//!
//! ```
//! use serde::{Deserialize, Serialize};
//! use typed_agent::model::Response;
//! use typed_agent::testing::ScriptedModel;
//! use typed_agent::workflow::Outcome;
//! use typed_agent::{agent, step, workflow};
//!
//! #[derive(Clone, Default, Serialize, Deserialize)]
//! struct Slogan {
//!     draft: Option<String>,
//!     advice: Option<String>,
//! }
//!
//! #[agent(state = Slogan, output_key = draft, instructions = "Write a slogan. {advice?}")]
//! struct Writer;
//!
//! #[step(state = Slogan, writes = [advice?])]
//! fn measure(draft: &str) -> Outcome<Option<String>> {
//!     match draft.len() {
//!         ..=20 => Outcome::new(None).exit_loop(),
//!         _ => Outcome::new(Some("Use at most 20 characters.".to_owned())),
//!     }
//! }
//!
//! #[workflow(state = Slogan, steps = [repeat(max = 3, steps = [Writer, measure])])]
//! struct Write;
//!
//! let model = ScriptedModel::new(["The finest tea in all the land", "Tea, at last"].map(Response::text));
//! let done = Write::builder().model(model).build()?.run("For a tea shop", Slogan::default()).blocking()?;
//! assert_eq!(done.state.draft.as_deref(), Some("Tea, at last"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod builder;
mod change;
mod checkpoint;
pub(crate) mod code_step;
mod combinators;
mod engine;
pub(crate) mod entry;
mod error;
mod event;
pub(crate) mod held;
pub(crate) mod key;
mod mermaid;
pub(crate) mod node;
mod outcome;
mod outline;
mod part;
mod recorder;
mod run;
mod scope;
pub(crate) mod shape;
pub(crate) mod steps;
mod tally;
mod tool;
mod walker;
pub(crate) mod wiring;

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::builder::WorkflowBuilder;
pub use self::change::Change;
pub use self::checkpoint::{Checkpoint, WorkflowRecord};
pub use self::error::WorkflowError;
pub use self::event::{LoopEnd, LoopReport, StepReport, WorkflowEvent, WorkflowResult};
use self::held::Comparison;
use self::key::Setters;
use self::node::Node;
pub use self::outcome::Outcome;
pub use self::outline::Outline;
pub use self::recorder::WorkflowJournal;
pub use self::run::WorkflowRun;
use self::shape::Shape;
use crate::{Error, IntoDeps, NoDeps};

/// What the state of a workflow has to be. Derive `Clone`, `Serialize` and `Deserialize`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the state of a workflow",
    label = "branches take snapshots of the state, and checkpoints store it",
    note = "put `#[derive(Clone, serde::Serialize, serde::Deserialize)]` on it"
)]
pub trait State: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<S: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> State for S {}

/// A workflow that is ready to run. Clones are cheap.
pub struct Workflow<S, D = ()>(Arc<Plan<S, D>>);

struct Plan<S, D> {
    shape: &'static Shape,
    root: Node<S, D>,
    setters: Setters<S>,
    is_same_state: Comparison<S>,
}

impl<S: State, D: Send + Sync + 'static> Workflow<S, D> {
    /// Prepares a run from `state`. An agent with no `prompt` of its own receives this one.
    pub fn run(&self, prompt: impl Into<String>, state: S) -> WorkflowRun<S, D>
    where
        D: NoDeps,
    {
        self.run_with(prompt, state, D::nothing())
    }

    /// Prepares a run with deps, which are given by value or in an `Arc`.
    pub fn run_with(
        &self,
        prompt: impl Into<String>,
        state: S,
        deps: impl IntoDeps<D>,
    ) -> WorkflowRun<S, D> {
        WorkflowRun::new(
            self.clone(),
            prompt.into(),
            state,
            Checkpoint::default(),
            deps.into_deps(),
        )
    }

    /// Prepares to continue a run, without repeating the steps that had finished.
    ///
    /// # Errors
    ///
    /// Fails if the checkpoint is that of another workflow, or its state no longer fits `S`.
    pub fn resume(
        &self,
        checkpoint: Checkpoint,
        deps: impl IntoDeps<D>,
    ) -> Result<WorkflowRun<S, D>, Error> {
        let (prompt, state) = checkpoint.start(self.0.shape)?;
        Ok(WorkflowRun::new(self.clone(), prompt, state, checkpoint, deps.into_deps()))
    }

    /// Applies the change of an event. All of a run's changes turn its first state into its last.
    ///
    /// # Errors
    ///
    /// Fails if the change has a key that no step writes, or a value of another type.
    pub fn apply(&self, change: &Change, state: &mut S) -> Result<(), Error> {
        self.0.setters.apply(change, state).map(drop)
    }

    /// The name of the struct that declares it.
    pub fn name(&self) -> &str {
        self.0.shape.name()
    }

    /// Its steps and their nesting, as data.
    pub fn outline(&self) -> Outline {
        Outline::of(self.0.shape)
    }

    /// Draws the workflow as a Mermaid flowchart. Solid edges give the order of the steps, dotted
    /// ones carry only data, and labels name the keys that flow.
    pub fn mermaid(&self) -> String {
        mermaid::draw(self.0.shape)
    }
}

impl<S, D> Clone for Workflow<S, D> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<S, D> fmt::Debug for Workflow<S, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Workflow").field(&self.0.shape.name()).finish()
    }
}
