use typed_agent::{RunContext, agent, tool, toolset};

trait HasUser {
    fn user(&self) -> &str;
}

/// Names the user.
#[tool]
async fn whoami<D: HasUser>(ctx: RunContext<D>) -> String {
    ctx.deps.user().to_owned()
}

struct Greeter<T>(T);

#[toolset]
impl<T> Greeter<T>
where
    T: std::fmt::Display,
{
    fn is_stranger(&self, ctx: &RunContext<impl HasUser>) -> bool {
        ctx.deps.user().is_empty()
    }

    /// Greets the user.
    #[tool(approval = Self::is_stranger)]
    fn greet<D>(&self, ctx: &RunContext<D>) -> String
    where
        D: HasUser,
    {
        format!("{} {}", self.0, ctx.deps.user())
    }
}

struct Deps;

impl HasUser for Deps {
    fn user(&self) -> &str {
        "Ada"
    }
}

#[agent(deps = Deps, tools = [whoami, Greeter("Hello")])]
struct Host;

#[test]
fn works() {
    Host::builder().model(crate::any_model()).build().unwrap();
}
