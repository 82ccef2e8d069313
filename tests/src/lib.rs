//! What the tests share.

/// Stands in for a crate that re-exports the framework, in the `ui` cases.
pub mod reexport {
    pub use typed_agent as framework;
}

pub mod converse;
pub mod fixtures;
pub mod hosted;
pub mod server;
pub mod support;

/// Compiles and runs the Rust blocks of the manual and of the macros. The integrations do so for
/// their own pages.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => { $(#[doc = include_str!(concat!("../../", $path))] mod $name {})* };
    }

    pages! {
        readme: "README.md",
        agents: "docs/agents.md",
        approval: "docs/approval.md",
        batches: "docs/batches.md",
        compile_errors: "docs/compile-errors.md",
        cost: "docs/cost.md",
        hooks: "docs/hooks.md",
        hosted_tools: "docs/hosted-tools.md",
        libraries: "docs/libraries.md",
        output: "docs/output.md",
        providers: "docs/providers.md",
        small_models: "docs/small-models.md",
        streaming: "docs/streaming.md",
        teams: "docs/teams.md",
        testing: "docs/testing.md",
        tools: "docs/tools.md",
        workflows: "docs/workflows.md",
        extracting: "agent-core/guide/extracting.md",
        conversations: "agent-core/guide/conversations.md",
        delegating: "agent-core/guide/delegating.md",
        models: "agent-core/guide/models.md",
        agent_macro: "agent-macros/doc/agent.md",
        step_macro: "agent-macros/doc/step.md",
        tool_macro: "agent-macros/doc/tool.md",
        toolset_macro: "agent-macros/doc/toolset.md",
        workflow_macro: "agent-macros/doc/workflow.md",
    }
}
