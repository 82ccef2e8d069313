//! Definitions that the macros must accept. Those that they must refuse are in `ui/fail`.
#![allow(dead_code, reason = "some of them only have to compile")]

mod arc_dyn_deps_for_dyn_tool;
mod borrowed_arguments;
mod branch_closure;
mod callback_forms;
mod conditional_compilation;
mod every_agent_key;
mod feature_gated_toolset;
mod generic_agent_output;
mod generic_bounds_are_inferred;
mod generic_deps;
mod generic_deps_async_trait_method;
mod generic_library;
mod generic_toolset_default_argument;
mod generic_wrapper_deps;
mod impl_future_return;
mod include_str_template;
mod inside_a_function;
mod made_by_macro_rules;
mod names_of_generated_locals;
mod names_of_support_types;
mod no_prelude;
mod private_deps;
mod raw_identifiers;
mod return_types;
mod rustdoc_sections;
mod shadowed_prelude;
pub mod strict_lints;
mod string_instructions;
mod subagent_in_tools;
mod thiserror_transparent_retry;
mod timeout_const;
mod toolset_on_trait_impl;
mod toolset_shared_arc;
mod trait_object_deps;
mod underscore_parameter;
mod validator_on_part_of_deps;
mod validator_without_context;
mod workflow_wiring;

fn any_model() -> typed_agent::testing::AutoModel {
    typed_agent::testing::AutoModel::new()
}
