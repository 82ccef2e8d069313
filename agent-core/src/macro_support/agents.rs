//! Fills in an `AgentBuilder` for `#[agent]`.

use std::future::ready;
use std::marker::PhantomData;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::callbacks::{Argument, Callback, NoArgument};
use super::provides::{Shareable, Supplies};
use crate::agent::Target;
use crate::error::BoxError;
use crate::{AgentBuilder, Error, Hook, RunContext, ToolError};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the output of an agent",
    label = "the model writes this, so it needs `Deserialize` and `JsonSchema`",
    note = "put `#[derive(serde::Deserialize, schemars::JsonSchema)]` on your type"
)]
pub trait AgentOutput: DeserializeOwned + JsonSchema {}

#[diagnostic::do_not_recommend]
impl<O: DeserializeOwned + JsonSchema> AgentOutput for O {}

type Fill<D, O> = fn(AgentBuilder<D, O>) -> Result<AgentBuilder<D, O>, BoxError>;

/// A key's value may use `?`. `builder()` cannot fail, so the error waits for `build()`.
pub fn declare<D, O>(fill: Fill<D, O>) -> AgentBuilder<D, O>
where
    D: Shareable,
    O: Send + 'static,
    O: AgentOutput,
{
    fill(AgentBuilder::new()).unwrap_or_else(|error| {
        let error = match error.downcast::<Error>() {
            Ok(error) => *error,
            Err(error) => {
                Error::config(format!("a key of `#[agent]` failed: {error}")).with_source(error)
            }
        };
        AgentBuilder::new().failed(error)
    })
}

pub fn with_template<D: 'static, O: Send + 'static>(
    builder: AgentBuilder<D, O>,
    fill: fn(&RunContext<D>, &mut String) -> Result<(), ToolError>,
) -> AgentBuilder<D, O> {
    builder.instructions_async(move |context| {
        let mut text = String::new();
        ready(fill(&context, &mut text).map(|()| text))
    })
}

/// Instructions, a validator or a hook on its way into a builder.
///
/// The inherent methods take one that fits the deps as they are, which also settles a function that
/// is generic over them. `AddedOnPart` takes the rest, and has the errors.
pub struct Addition<D, O, F, Form>(AgentBuilder<D, O>, F, PhantomData<Form>);

pub fn add<D, O, F, Form>(builder: AgentBuilder<D, O>, addition: F) -> Addition<D, O, F, Form> {
    Addition(builder, addition, PhantomData)
}

impl<D: 'static, O: Send + 'static, F: Callback<D, NoArgument, String, Form>, Form>
    Addition<D, O, F, Form>
{
    pub fn instructions(self) -> AgentBuilder<D, O> {
        let function = Arc::new(self.1);
        self.0.instructions_async(move |context| Arc::clone(&function).start(context, NoArgument))
    }
}

impl<D: 'static, O: Send + 'static, F: Callback<D, Argument<O>, O, Form>, Form>
    Addition<D, O, F, Form>
{
    pub fn validator(self) -> AgentBuilder<D, O> {
        let function = Arc::new(self.1);
        self.0.validator_async(move |context, output| {
            Arc::clone(&function).start(context, Argument(output))
        })
    }
}

impl<D: 'static, O: Send + 'static, F: Hook<D>> Addition<D, O, F, ()> {
    pub fn hook(self) -> AgentBuilder<D, O> {
        self.0.hook(self.1)
    }
}

impl<D: 'static, O: Send + 'static, F: Target<D, O>> Addition<D, O, F, ()> {
    pub fn handoff(self) -> AgentBuilder<D, O> {
        self.0.handoff(self.1)
    }
}

#[diagnostic::on_unimplemented(
    message = "an agent with the output `{O}` cannot hand off to one with the output `{Self}`",
    label = "whichever agent answers, the run returns a `{O}`"
)]
pub trait SameOutput<O> {}

#[diagnostic::do_not_recommend]
impl<O> SameOutput<O> for O {}

#[diagnostic::on_unimplemented(
    message = "these are not instructions for an agent whose deps are `{D}`",
    label = "expected text, or `fn(&RunContext<{D}>) -> String`",
    note = "the function may be async, may return a `Result`, and may take a part of the deps or no context"
)]
pub trait Instructions<D, Route> {
    fn add_to<O: Send + 'static>(self, builder: AgentBuilder<D, O>) -> AgentBuilder<D, O>;
}

#[diagnostic::do_not_recommend]
impl<D, Part: ?Sized + 'static, Way, Form, F> Instructions<D, (Box<Part>, Way, Form)> for F
where
    F: Callback<Part, NoArgument, String, Form>,
    D: Supplies<Part, Way>,
{
    fn add_to<O: Send + 'static>(self, builder: AgentBuilder<D, O>) -> AgentBuilder<D, O> {
        let function = Arc::new(self);
        builder.instructions_async(move |context| {
            Arc::clone(&function).start(context.project(D::supply), NoArgument)
        })
    }
}

#[diagnostic::on_unimplemented(
    message = "this is not a validator for an agent with deps `{D}` and output `{O}`",
    label = "expected `fn(&RunContext<{D}>, {O}) -> Result<{O}, ToolError>`",
    note = "the function may be async, and may take a part of the deps or no context"
)]
pub trait Validator<D, O, Route> {
    fn add_to(self, builder: AgentBuilder<D, O>) -> AgentBuilder<D, O>;
}

#[diagnostic::do_not_recommend]
impl<D, O: Send + 'static, Part: ?Sized + 'static, Way, Form, F>
    Validator<D, O, (Box<Part>, Way, Form)> for F
where
    F: Callback<Part, Argument<O>, O, Form>,
    D: Supplies<Part, Way>,
{
    fn add_to(self, builder: AgentBuilder<D, O>) -> AgentBuilder<D, O> {
        let function = Arc::new(self);
        builder.validator_async(move |context, output| {
            Arc::clone(&function).start(context.project(D::supply), Argument(output))
        })
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a hook for an agent whose deps are `{D}`",
    label = "expected a `Hook<{D}>`, or a hook on a part that these deps provide"
)]
pub trait HookFor<D, Route> {
    fn add_to<O: Send + 'static>(self, builder: AgentBuilder<D, O>) -> AgentBuilder<D, O>;
}

#[diagnostic::do_not_recommend]
impl<D: Supplies<Part, Way>, Part: ?Sized + 'static, Way, H: Hook<Part>>
    HookFor<D, (Box<Part>, Way)> for H
{
    fn add_to<O: Send + 'static>(self, builder: AgentBuilder<D, O>) -> AgentBuilder<D, O> {
        builder.hook_on_part(self)
    }
}

pub trait AddedOnPart<D: 'static, O: Send + 'static, F, Route>: Sized {
    fn parts(self) -> (AgentBuilder<D, O>, F);

    fn instructions(self) -> AgentBuilder<D, O>
    where
        F: Instructions<D, Route>,
    {
        let (builder, instructions) = self.parts();
        instructions.add_to(builder)
    }

    fn validator(self) -> AgentBuilder<D, O>
    where
        F: Validator<D, O, Route>,
    {
        let (builder, validator) = self.parts();
        validator.add_to(builder)
    }

    fn hook(self) -> AgentBuilder<D, O>
    where
        F: HookFor<D, Route>,
    {
        let (builder, hook) = self.parts();
        hook.add_to(builder)
    }

    fn handoff<Part: 'static, Own>(self) -> AgentBuilder<D, O>
    where
        F: Target<Part, Own>,
        D: Supplies<Part, Route>,
        Own: SameOutput<O> + Send + 'static,
    {
        self.parts().0.handoff_on_part::<F, Part, Own>(D::supply)
    }
}

impl<D: 'static, O: Send + 'static, F, Route> AddedOnPart<D, O, F, Route>
    for Addition<D, O, F, Route>
{
    fn parts(self) -> (AgentBuilder<D, O>, F) {
        (self.0, self.1)
    }
}
