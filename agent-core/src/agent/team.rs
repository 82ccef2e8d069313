//! Hand-offs: the agents that one conversation can move between.
//!
//! A transfer is an ordinary call. The agent in charge is the one that the conversation's last
//! transfer names, so a history, a stored run and a Temporal worker all know it with no state of
//! their own.

use std::any::TypeId;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use serde_json::{Value, json};

use super::Erased;
use super::definition::{Blueprint, Definition};
use crate::model::is_output_tool;
use crate::schema::Origin;
use crate::{Dep, Error, Message, RunContext, Tool, ToolError};

const TRANSFER: &str = "transfer_to_";

/// Makes one agent's deps from another's.
pub(super) type Narrowing = Arc<dyn Fn(&Dep<Erased>) -> Dep<Erased> + Send + Sync>;
pub(super) type Adjustment =
    (TypeId, Box<dyn Fn(Definition) -> Result<Definition, Error> + Send + Sync>);

pub(super) struct Handoff {
    pub target: TypeId,
    pub description: &'static str,
    /// A function, since targets may form a circle.
    pub define: fn() -> Result<Definition, Error>,
    pub narrow: Narrowing,
}

/// An agent that the first one can reach.
pub(super) struct Member {
    pub blueprint: Arc<Blueprint>,
    /// From the first agent's deps.
    pub narrow: Narrowing,
    pub has_own_model: bool,
}

/// Builds every agent that `first` can reach, and gives each its transfers, `first` included.
pub(super) fn gather(first: &mut Definition) -> Result<Vec<Member>, Error> {
    let adjustments = std::mem::take(&mut first.adjustments);
    let mut search =
        Search { known: vec![(first.name.clone(), None)], waiting: VecDeque::new(), adjustments };
    search.add_transfers(first, &(Arc::new(Dep::clone) as Narrowing))?;
    let mut members = Vec::new();
    while let Some((mut definition, narrow)) = search.waiting.pop_front() {
        search.add_transfers(&mut definition, &narrow)?;
        definition.adjustments.clear();
        definition.largest_result = definition.largest_result.or(first.largest_result);
        // Whoever answers, the run's output has the schema that it was given.
        if let Some((_, Origin::Written)) = &first.schema {
            definition.schema.clone_from(&first.schema);
        }
        let has_own_model = definition.model.is_some();
        definition.model = definition.model.or_else(|| first.model.clone());
        let name = definition.name.clone();
        let failed = |error: Error| Error::new(error.kind(), format!("agent `{name}`: {error}"));
        members.push(Member {
            blueprint: Arc::new(Blueprint::new(definition).map_err(failed)?),
            narrow,
            has_own_model,
        });
    }
    if search
        .adjustments
        .iter()
        .any(|(target, _)| search.known.iter().all(|(_, known)| *known != Some(*target)))
    {
        return Err(Error::config(format!(
            "`target` names an agent that `{}` cannot hand off to",
            first.name
        )));
    }
    Ok(members)
}

struct Search {
    /// Each agent's name, and its type unless it is the first.
    known: Vec<(String, Option<TypeId>)>,
    waiting: VecDeque<(Definition, Narrowing)>,
    adjustments: Vec<Adjustment>,
}

impl Search {
    fn add_transfers(
        &mut self,
        source: &mut Definition,
        to_source: &Narrowing,
    ) -> Result<(), Error> {
        let mut targets = Vec::new();
        for Handoff { target, description, define, narrow } in std::mem::take(&mut source.handoffs)
        {
            let mut adjustments =
                self.adjustments.iter().filter(|(adjusted, _)| *adjusted == target);
            let definition =
                adjustments.try_fold(define()?, |definition, (_, adjust)| adjust(definition))?;
            let name = definition.name.clone();
            let namesake =
                self.known.iter().find(|(known, _)| transfer_name(known) == transfer_name(&name));
            match namesake {
                _ if name == source.name => {
                    return Err(Error::config(format!("`{name}` hands off to its own name")));
                }
                Some((_, Some(other))) if *other != target => {
                    return Err(Error::config(format!(
                        "two agents are named `{name}`; set `name` on one"
                    )));
                }
                Some(_) => {}
                None => {
                    self.known.push((name.clone(), Some(target)));
                    let to_source = to_source.clone();
                    self.waiting
                        .push_back((definition, Arc::new(move |deps| narrow(&to_source(deps)))));
                }
            }
            targets.push((name, description));
        }
        let transfers: Arc<[String]> =
            targets.iter().map(|(name, _)| transfer_name(name)).collect();
        for (name, description) in targets {
            let tool = transfer(name, description, transfers.clone(), source.ending_tools.clone());
            source.toolset = std::mem::take(&mut source.toolset).with(tool);
        }
        Ok(())
    }
}

/// `TechSupport` is reached by `transfer_to_tech_support`.
fn transfer_name(agent: &str) -> String {
    TRANSFER.to_owned()
        + &crate::text::snake_case(agent).replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

fn transfer(
    agent: String,
    description: &str,
    transfers: Arc<[String]>,
    ending_tools: BTreeSet<String>,
) -> Tool<Erased> {
    let (name, description) =
        (transfer_name(&agent), format!("Hands the conversation to {agent}. {description}"));
    let schema = json!({"type": "object", "properties": {}});
    let function = move |ctx: RunContext<Erased>, _: Value| {
        let calls = || ctx.messages().last().into_iter().flat_map(Message::calls);
        let first = calls().find(|call| transfers.contains(&call.name));
        let has_answer =
            calls().any(|call| is_output_tool(&call.name) || ending_tools.contains(&call.name));
        let is_alone = first.is_none_or(|first| Some(&*first.id) == ctx.call_id());
        std::future::ready(match is_alone && !has_answer {
            true => Ok(format!("You are now {agent}. Help the user with their last message.")),
            false => {
                Err(ToolError::failed("Not transferred: give one answer, or make one transfer."))
            }
        })
    };
    Tool::from_schema(name, description.trim_end(), schema, function).idempotent()
}

impl Blueprint {
    /// Who the last transfer in `messages` went to, if there is one. `Some(None)` is this agent
    /// itself.
    pub(super) fn last_transfer(&self, messages: &[Message]) -> Option<Option<&Member>> {
        if self.team.is_empty() {
            return None;
        }
        let results = messages.iter().rev().flat_map(Message::results);
        results.filter(|result| !result.is_error && result.name.starts_with(TRANSFER)).find_map(
            |result| {
                let member = self
                    .team
                    .iter()
                    .find(|member| transfer_name(&member.blueprint.name) == result.name);
                (member.is_some() || transfer_name(&self.name) == result.name).then_some(member)
            },
        )
    }
}
