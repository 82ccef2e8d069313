//! One suite for both databases. The PostgreSQL half needs the server that `.ci/integrations` starts.

mod conversations;
#[cfg(unix)]
mod crash;
mod formats;
mod history;
mod isolation;
mod stops;
mod support;
#[cfg(feature = "postgres")]
mod tls;
mod workflows;

macro_rules! on_each_database {
    ($($(#[$condition:meta])* $module:ident::$test:ident,)*) => {
        mod sqlite {
            $($(#[$condition])* #[tokio::test]
            async fn $test() -> anyhow::Result<()> {
                crate::$module::$test(crate::support::Place::sqlite()?).await
            })*
        }

        #[cfg(feature = "postgres")]
        mod postgres {
            $($(#[$condition])* #[tokio::test]
            #[ignore = "needs PostgreSQL; run .ci/integrations"]
            async fn $test() -> anyhow::Result<()> {
                crate::$module::$test(crate::support::Place::postgres(stringify!($test)).await?).await
            })*
        }
    };
}

on_each_database! {
    conversations::each_message_is_stored_once,
    conversations::a_conversation_costs_what_its_runs_did,
    conversations::a_rewritten_history_is_stored_as_its_change,
    conversations::text_stays_text,
    conversations::the_second_of_two_writers_gets_a_conflict,
    conversations::racing_processes_spend_an_approval_once,
    conversations::a_repeated_approval_does_not_run_a_started_call,
    conversations::an_unfinished_run_is_given_up_only_on_request,
    conversations::a_stopped_run_makes_way_for_the_next_message,
    conversations::an_answer_that_does_not_fit_is_not_stored,
    conversations::a_long_conversation_is_as_the_database_has_it_now,
    conversations::conversations_are_listed_and_deleted,
    conversations::a_writer_of_a_deleted_conversation_cannot_reach_its_successor,
    #[cfg(unix)] crash::a_run_killed_at_50_points_resumes_to_the_same_output,
    #[cfg(unix)] crash::a_refund_waits_across_a_restart_and_a_denial_reaches_the_model,
    #[cfg(unix)] crash::a_killed_workflow_goes_on_inside_its_agent,
    #[cfg(unix)] crash::a_team_killed_at_every_event_repeats_nothing_inside,
    formats::the_stored_conversation_of_format_1_resumes,
    formats::the_stored_workflow_of_format_1_resumes,
    formats::a_newer_or_damaged_record_is_refused_and_left_alone,
    formats::a_newer_schema_is_refused,
    history::a_summary_is_stored_with_its_conversation,
    history::a_hook_of_ones_own_sees_the_whole_conversation_in_each_run,
    history::a_given_history_adds_to_the_stored_one,
    history::another_journal_gets_the_records_too,
    history::a_run_follows_any_earlier_one,
    history::notes_are_kept_apart_from_conversations,
    isolation::a_stream_whose_reader_stops_holds_up_no_other_run,
    isolation::a_runtime_that_stands_still_holds_up_no_other_run,
    isolation::tools_read_the_store_while_results_are_saved,
    stops::a_run_that_is_stopped_at_any_record_goes_on_or_makes_way,
    workflows::a_deeply_nested_value_is_read_back,
    workflows::a_repeated_approval_does_not_run_a_started_call_of_a_step,
    workflows::a_workflow_resumes_once_after_its_finished_steps,
}
