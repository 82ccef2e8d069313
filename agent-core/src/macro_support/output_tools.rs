//! Checks that a tool under `output_tools` returns the agent's output.

use std::marker::PhantomData;

use super::ToolsFor;
use crate::AgentBuilder;

/// A function, whatever its parameters are.
pub trait Function<Parameters> {
    type Returned;
}

macro_rules! functions {
    ($($first:ident $($rest:ident)*)?) => {
        impl<Callee: FnOnce($($first, $($rest),*)?) -> Returned, Returned, $($first, $($rest),*)?> Function<($($first, $($rest,)*)?)> for Callee {
            type Returned = Returned;
        }
        $(functions!($($rest)*);)?
    };
}

functions!(A B C D E F G H I J K L M N O P Q R S T U V W X);

#[diagnostic::on_unimplemented(
    message = "an output tool must return the agent's output, `{O}`",
    label = "this one returns `{Self}`"
)]
pub trait Gives<O, Form> {}

pub enum Plain {}
pub enum Fallible {}
pub struct Later<Form>(PhantomData<Form>);

impl<O> Gives<O, Plain> for O {}

#[diagnostic::do_not_recommend]
impl<O, E> Gives<O, Fallible> for Result<O, E> {}

#[diagnostic::do_not_recommend]
impl<O, F: Future<Output: Gives<O, Form>>, Form> Gives<O, Later<Form>> for F {}

pub fn output_tool<D: Send + Sync + 'static, O: Send + 'static, Fit, Parameters, Form>(
    builder: AgentBuilder<D, O>,
    tool: impl ToolsFor<D, Fit>,
    _function: impl Function<Parameters, Returned: Gives<O, Form>>,
) -> AgentBuilder<D, O> {
    builder.ending_tools(tool.toolset())
}
