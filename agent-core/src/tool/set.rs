//! Sets of tools.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{LONGEST_NAME, Tool, ToolError, ToolSpec, guarded};
use crate::{Error, ErrorKind, RunContext};

type Source<D> =
    dyn Fn(RunContext<D>) -> BoxFuture<'static, Result<Vec<Tool<D>>, ToolError>> + Send + Sync;
type Condition<D> = dyn Fn(&RunContext<D>) -> bool + Send + Sync;

/// Tools that are added, prefixed and filtered together.
///
/// ```
/// use typed_agent::{RunContext, Tool, Toolset};
///
/// struct User {
///     is_admin: bool,
/// }
///
/// /// Restarts the server.
/// #[typed_agent::tool]
/// fn restart() {}
///
/// let admin = Toolset::new().with(restart {}).prefixed("admin").map(Tool::approval);
/// let admin = admin.filtered(|ctx: &RunContext<User>, _| ctx.deps.is_admin);
/// ```
pub struct Toolset<D: ?Sized = ()>(Vec<Entry<D>>);

enum Entry<D: ?Sized> {
    /// On offer while every condition holds.
    Fixed(Tool<D>, Vec<Arc<Condition<D>>>),
    Dynamic(Arc<Source<D>>),
}

/// A tool, a set of tools, or a type that the macros made into one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool for an agent whose deps are `{D}`",
    note = "for a `#[tool]` function `name`, write `name {{}}`"
)]
pub trait IntoToolset<D: ?Sized> {
    /// The tools.
    fn into_toolset(self) -> Toolset<D>;
}

#[diagnostic::do_not_recommend]
impl<D: ?Sized> IntoToolset<D> for Tool<D> {
    fn into_toolset(self) -> Toolset<D> {
        Toolset(vec![Entry::Fixed(self, Vec::new())])
    }
}

#[diagnostic::do_not_recommend]
impl<D: ?Sized> IntoToolset<D> for Toolset<D> {
    fn into_toolset(self) -> Self {
        self
    }
}

impl<D: ?Sized + 'static> Toolset<D> {
    /// An empty set.
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub(crate) fn of(tools: impl IntoIterator<Item = Tool<D>>) -> Self {
        Self(tools.into_iter().map(|tool| Entry::Fixed(tool, Vec::new())).collect())
    }

    /// A set that is asked for its tools before each step. Keep the tools and return clones, which
    /// are cheap.
    pub fn dynamic<F>(source: impl Fn(RunContext<D>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<Tool<D>>, ToolError>> + Send + 'static,
    {
        Self(vec![Entry::Dynamic(Arc::new(move |ctx| Box::pin(source(ctx))))])
    }

    /// Adds a tool or another set.
    #[must_use]
    pub fn with(mut self, tools: impl IntoToolset<D>) -> Self {
        self.0.append(&mut tools.into_toolset().0);
        self
    }

    /// Renames each tool to `prefix_name`. A name past the providers' 64 bytes is cut, and ends in
    /// a digest.
    #[must_use]
    pub fn prefixed(self, prefix: &str) -> Self {
        let prefix = prefix.to_owned();
        self.map(move |tool| {
            let name = shortened(format!("{prefix}_{}", tool.spec.name()));
            renamed(tool, name)
        })
    }

    /// Offers a tool only while `keep` is true, which is asked before each step. A hidden tool
    /// cannot be called.
    #[must_use]
    pub fn filtered(
        self,
        keep: impl Fn(&RunContext<D>, &ToolSpec) -> bool + Send + Sync + 'static,
    ) -> Self {
        // It sees each tool as it is now, whatever later renames or wraps it.
        let keep = Arc::new(keep);
        let filter = |entry| match (entry, keep.clone()) {
            (Entry::Fixed(tool, mut conditions), keep) => {
                let spec = tool.spec.clone();
                conditions.push(Arc::new(move |ctx| keep(ctx, &spec)));
                Entry::Fixed(tool, conditions)
            }
            (Entry::Dynamic(source), keep) => Entry::Dynamic(Arc::new(move |ctx| {
                let (tools, keep) = (source(ctx.clone()), keep.clone());
                Box::pin(async move {
                    Ok(tools.await?.into_iter().filter(|tool| keep(&ctx, &tool.spec)).collect())
                })
            })),
        };
        Self(self.0.into_iter().map(filter).collect())
    }

    /// Changes each tool, as in `.map(Tool::approval)`.
    #[must_use]
    pub fn map(self, change: impl Fn(Tool<D>) -> Tool<D> + Send + Sync + 'static) -> Self {
        self.convert(Arc::new(change), Arc::new(RunContext::clone))
    }

    /// The same set, for agents whose dependencies contain its own.
    pub fn project<Outer: ?Sized + 'static>(self, part: fn(&Outer) -> &D) -> Toolset<Outer> {
        self.convert(
            Arc::new(move |tool| tool.project(part)),
            Arc::new(move |ctx| ctx.project(part)),
        )
    }

    #[expect(clippy::type_complexity)]
    fn convert<Outer: ?Sized + 'static>(
        self,
        change: Arc<dyn Fn(Tool<D>) -> Tool<Outer> + Send + Sync>,
        narrow: Arc<dyn Fn(&RunContext<Outer>) -> RunContext<D> + Send + Sync>,
    ) -> Toolset<Outer> {
        let widen = |holds: Arc<Condition<D>>| -> Arc<Condition<Outer>> {
            let narrow = narrow.clone();
            Arc::new(move |ctx| holds(&narrow(ctx)))
        };
        let convert = |entry| match entry {
            Entry::Fixed(tool, conditions) => {
                Entry::Fixed(change(tool), conditions.into_iter().map(widen).collect())
            }
            Entry::Dynamic(source) => {
                let (change, narrow) = (change.clone(), narrow.clone());
                Entry::Dynamic(Arc::new(move |ctx| {
                    let (tools, change) = (source(narrow(&ctx)), change.clone());
                    Box::pin(async move { Ok(tools.await?.into_iter().map(&*change).collect()) })
                }))
            }
        };
        Toolset(self.0.into_iter().map(convert).collect())
    }

    /// The tools on offer in this context. Fails if one is defined wrongly or two share a name.
    pub async fn tools(&self, ctx: &RunContext<D>) -> Result<Vec<Tool<D>>, Error> {
        let offered = guarded(async {
            let mut offered = Vec::new();
            for entry in &self.0 {
                match entry {
                    Entry::Fixed(tool, conditions) => {
                        offered.extend(
                            conditions.iter().all(|holds| holds(ctx)).then(|| tool.clone()),
                        );
                    }
                    Entry::Dynamic(source) => offered.extend(source(ctx.clone()).await?),
                }
            }
            Ok(offered)
        });
        let offered = offered
            .await
            .map_err(|error| error.into_run_error(ErrorKind::Tool, "listing the tools"))?;
        check_all(&offered).map(|()| offered)
    }

    /// The tools that are known without a context, and whether they are the same at every step.
    pub(crate) fn fixed(&self) -> Result<(Vec<Tool<D>>, bool), Error> {
        let fixed = self.0.iter().filter_map(|entry| match entry {
            Entry::Fixed(tool, _) => Some(tool.clone()),
            Entry::Dynamic(_) => None,
        });
        let fixed: Vec<_> = fixed.collect();
        let is_constant = self
            .0
            .iter()
            .all(|entry| matches!(entry, Entry::Fixed(_, conditions) if conditions.is_empty()));
        check_all(&fixed).map(|()| (fixed, is_constant))
    }

    /// Takes out the tool of this name, and says whether there can have been one.
    pub(crate) fn remove(&mut self, name: &str) -> bool {
        if let Some(position) = self.position_of(name) {
            self.0.remove(position);
            return true;
        }
        for entry in &mut self.0 {
            if let Entry::Dynamic(_) = entry {
                let name = name.to_owned();
                let kept = Self(vec![entry.clone()]).filtered(move |_, tool| tool.name() != name);
                *entry = kept.0.into_iter().next().expect("a filter keeps every entry");
            }
        }
        self.has_dynamic_members()
    }

    /// Puts the one tool of `new` in the place of the tool `name`, under that name and behind the
    /// same filters.
    pub(crate) fn replace(&mut self, name: &str, new: Self) -> Result<(), &'static str> {
        let Ok([Entry::Fixed(tool, mut conditions)]) = <[_; 1]>::try_from(new.0) else {
            return Err("its replacement must be a single tool");
        };
        let tool = renamed(tool, name.to_owned());
        if let Some(position) = self.position_of(name)
            && let Entry::Fixed(old_tool, old_conditions) = &mut self.0[position]
        {
            *old_tool = tool;
            old_conditions.append(&mut conditions);
        } else if self.remove(name) {
            self.0.push(Entry::Fixed(tool, conditions));
        } else {
            return Err("the agent has no tool of that name");
        }
        Ok(())
    }

    fn position_of(&self, name: &str) -> Option<usize> {
        self.0
            .iter()
            .position(|entry| matches!(entry, Entry::Fixed(tool, _) if tool.spec.name() == name))
    }

    pub(crate) fn has_dynamic_members(&self) -> bool {
        self.0.iter().any(|entry| matches!(entry, Entry::Dynamic(_)))
    }
}

fn renamed<D: ?Sized>(tool: Tool<D>, name: String) -> Tool<D> {
    Tool { spec: Arc::new(tool.spec.renamed(name)), ..tool }
}

/// The user does not choose the names of a server's tools, and so cannot make room for a prefix.
fn shortened(name: String) -> String {
    if name.len() <= LONGEST_NAME {
        return name;
    }
    // Stored runs hold these names, and std's hasher may change.
    let digest = name
        .bytes()
        .fold(0_u32, |digest, byte| digest.wrapping_mul(65_599).wrapping_add(byte.into()));
    format!("{}_{digest:08x}", &name[..name.floor_char_boundary(LONGEST_NAME - 9)])
}

fn check_all<D: ?Sized + 'static>(tools: &[Tool<D>]) -> Result<(), Error> {
    let mut names = HashSet::new();
    for tool in tools {
        tool.check()?;
        let name = tool.spec.name();
        if !names.insert(name) {
            return Err(Error::config(format!(
                "two tools are named `{name}`; rename one, or prefix its toolset"
            )));
        }
    }
    Ok(())
}

impl<D: ?Sized + 'static> Default for Toolset<D> {
    fn default() -> Self {
        Self::new()
    }
}

impl<D: ?Sized> Clone for Toolset<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<D: ?Sized> Clone for Entry<D> {
    fn clone(&self) -> Self {
        match self {
            Self::Fixed(tool, conditions) => Self::Fixed(tool.clone(), conditions.clone()),
            Self::Dynamic(source) => Self::Dynamic(source.clone()),
        }
    }
}

impl<D: ?Sized> std::fmt::Debug for Toolset<D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Toolset").field("members", &self.0.len()).finish()
    }
}
