//! Sets of tools.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{LONGEST_NAME, Tool, ToolError, ToolSpec, guarded};
use crate::{Error, ErrorKind, RunContext};

type Source<D> = dyn Fn(RunContext<D>) -> BoxFuture<'static, Result<Vec<Tool<D>>, ToolError>> + Send + Sync;
type Filter<D> = dyn Fn(&RunContext<D>, &ToolSpec) -> bool + Send + Sync;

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

struct Entry<D: ?Sized> {
    member: Member<D>,
    filters: Vec<Arc<Filter<D>>>,
}

enum Member<D: ?Sized> {
    Fixed(Tool<D>),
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
        Toolset(vec![Entry { member: Member::Fixed(self), filters: Vec::new() }])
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

    /// A set that is asked for its tools before each step. Keep the tools and return clones, which are cheap.
    pub fn dynamic<F>(source: impl Fn(RunContext<D>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<Tool<D>>, ToolError>> + Send + 'static,
    {
        let member = Member::Dynamic(Arc::new(move |ctx| Box::pin(source(ctx))));
        Self(vec![Entry { member, filters: Vec::new() }])
    }

    /// Adds a tool or another set.
    #[must_use]
    pub fn with(mut self, tools: impl IntoToolset<D>) -> Self {
        self.0.append(&mut tools.into_toolset().0);
        self
    }

    /// Renames each tool to `prefix_name`. A name past the providers' 64 bytes is cut, and ends in a digest.
    #[must_use]
    pub fn prefixed(mut self, prefix: &str) -> Self {
        let prefix = prefix.to_owned();
        for filter in self.0.iter_mut().flat_map(|entry| &mut entry.filters) {
            // A filter that came first goes on seeing the names that it was written for.
            let inner = filter.clone();
            *filter = Arc::new(move |ctx, spec| inner(ctx, spec.unprefixed.as_deref().unwrap_or(spec)));
        }
        self.map(move |tool| {
            let name = shortened(format!("{prefix}_{}", tool.spec.name()));
            Tool { spec: Arc::new(tool.spec.renamed(name)), ..tool }
        })
    }

    /// Offers a tool only while `keep` is true, which is asked before each step. A hidden tool cannot be called.
    #[must_use]
    pub fn filtered(mut self, keep: impl Fn(&RunContext<D>, &ToolSpec) -> bool + Send + Sync + 'static) -> Self {
        let keep: Arc<Filter<D>> = Arc::new(keep);
        self.0.iter_mut().for_each(|entry| entry.filters.push(keep.clone()));
        self
    }

    /// Changes each tool, as in `.map(Tool::approval)`.
    #[must_use]
    pub fn map(self, change: impl Fn(Tool<D>) -> Tool<D> + Send + Sync + 'static) -> Self {
        self.convert(Arc::new(change), Arc::new(RunContext::clone))
    }

    /// The same set, for agents whose dependencies contain its own.
    pub fn project<Outer: ?Sized + 'static>(self, part: fn(&Outer) -> &D) -> Toolset<Outer> {
        self.convert(Arc::new(move |tool| tool.project(part)), Arc::new(move |ctx| ctx.project(part)))
    }

    #[expect(clippy::type_complexity)]
    fn convert<Outer: ?Sized + 'static>(
        self,
        change: Arc<dyn Fn(Tool<D>) -> Tool<Outer> + Send + Sync>,
        narrow: Arc<dyn Fn(&RunContext<Outer>) -> RunContext<D> + Send + Sync>,
    ) -> Toolset<Outer> {
        let convert = |Entry { member, filters }| {
            let filters = filters.into_iter().map(|filter: Arc<Filter<D>>| -> Arc<Filter<Outer>> {
                let narrow = narrow.clone();
                Arc::new(move |ctx, spec| filter(&narrow(ctx), spec))
            });
            let member = match member {
                Member::Fixed(tool) => Member::Fixed(change(tool)),
                Member::Dynamic(source) => {
                    let (change, narrow) = (change.clone(), narrow.clone());
                    Member::Dynamic(Arc::new(move |ctx| {
                        let (tools, change) = (source(narrow(&ctx)), change.clone());
                        Box::pin(async move { Ok(tools.await?.into_iter().map(&*change).collect()) })
                    }))
                }
            };
            Entry { member, filters: filters.collect() }
        };
        Toolset(self.0.into_iter().map(convert).collect())
    }

    /// The tools on offer in this context. Fails if one is defined wrongly or two share a name.
    pub async fn tools(&self, ctx: &RunContext<D>) -> Result<Vec<Tool<D>>, Error> {
        let offered = guarded(async {
            let mut offered = Vec::new();
            for Entry { member, filters } in &self.0 {
                let keep = |tool: &Tool<D>| filters.iter().all(|keep| keep(ctx, &tool.spec));
                match member {
                    Member::Fixed(tool) => offered.extend(keep(tool).then(|| tool.clone())),
                    Member::Dynamic(source) => offered.extend(source(ctx.clone()).await?.into_iter().filter(keep)),
                }
            }
            Ok(offered)
        });
        let offered = offered.await.map_err(|error| error.into_run_error(ErrorKind::Tool, "listing the tools"))?;
        check_all(&offered).map(|()| offered)
    }

    /// The tools that are known without a context, and whether they are the same at every step.
    pub(crate) fn fixed(&self) -> Result<(Vec<Tool<D>>, bool), Error> {
        let fixed = self.0.iter().filter_map(|entry| match &entry.member {
            Member::Fixed(tool) => Some(tool.clone()),
            Member::Dynamic(_) => None,
        });
        let fixed: Vec<_> = fixed.collect();
        let is_constant = fixed.len() == self.0.len() && self.0.iter().all(|entry| entry.filters.is_empty());
        check_all(&fixed).map(|()| (fixed, is_constant))
    }

    pub(crate) fn has_dynamic_members(&self) -> bool {
        self.0.iter().any(|entry| matches!(entry.member, Member::Dynamic(_)))
    }
}

/// The user does not choose the names of a server's tools, and so cannot make room for a prefix.
fn shortened(name: String) -> String {
    if name.len() <= LONGEST_NAME {
        return name;
    }
    // Stored runs hold these names, and std's hasher may change.
    let digest = name.bytes().fold(0_u32, |digest, byte| digest.wrapping_mul(65_599).wrapping_add(byte.into()));
    format!("{}_{digest:08x}", &name[..name.floor_char_boundary(LONGEST_NAME - 9)])
}

fn check_all<D: ?Sized + 'static>(tools: &[Tool<D>]) -> Result<(), Error> {
    let mut names = HashSet::new();
    for tool in tools {
        tool.check()?;
        let name = tool.spec.name();
        if !names.insert(name) {
            return Err(Error::config(format!("two tools are named `{name}`; rename one, or prefix its toolset")));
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
        let clone = |entry: &Entry<D>| {
            let member = match &entry.member {
                Member::Fixed(tool) => Member::Fixed(tool.clone()),
                Member::Dynamic(source) => Member::Dynamic(source.clone()),
            };
            Entry { member, filters: entry.filters.clone() }
        };
        Self(self.0.iter().map(clone).collect())
    }
}

impl<D: ?Sized> std::fmt::Debug for Toolset<D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Toolset").field("members", &self.0.len()).finish()
    }
}
