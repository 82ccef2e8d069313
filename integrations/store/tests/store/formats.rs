//! The samples hold the bodies of records as a release wrote them. They are never edited: a new
//! format gets new ones.

use anyhow::Result;
use typed_agent::run::Decision;
use typed_agent_store::{Store, StoreError};

use crate::support::{Place, Till, clerk, say};
use crate::workflows::{complaint, load_approved};

async fn store_with(place: &Place, kind: &str, sample: &str) -> Result<Store> {
    let store = place.open().await?;
    let mut sql = format!(
        "DELETE FROM typed_agent_logs;
        INSERT INTO typed_agent_logs (kind, id, records, created_ms, updated_ms) VALUES ('{kind}', 'sample', {}, 0, 0);",
        sample.lines().count()
    );
    for (position, body) in sample.lines().enumerate() {
        let (checksum, body) = (crc32fast::hash(body.as_bytes()), body.replace('\'', "''"));
        sql += &format!(
            "INSERT INTO typed_agent_records SELECT log, {position}, 1, {checksum}, '{body}' FROM typed_agent_logs;"
        );
    }
    place.execute(&sql).await?;
    Ok(store)
}

const CONVERSATION: &str = include_str!("samples/conversation-1.jsonl");

pub async fn the_stored_conversation_of_format_1_resumes(place: Place) -> Result<()> {
    let mut conversation =
        store_with(&place, "conversation", CONVERSATION).await?.conversation("sample").await?;
    conversation.decide("call_2", Decision::Approve).await?;
    let run = conversation.resume(&clerk(), Till::default())?.await?;
    let texts: Vec<_> = run.messages.iter().map(|message| message.text()).collect();
    let denied = [
        "Refund me.",
        "",
        "The call was denied: Too late.",
        "Heard: The call was denied: Too late.",
    ];
    assert_eq!(texts, [denied, ["Refund me.", "", "paid 500", "Heard: paid 500"]].concat());
    Ok(())
}

pub async fn the_stored_workflow_of_format_1_resumes(place: Place) -> Result<()> {
    let store = store_with(&place, "workflow", include_str!("samples/workflow-1.jsonl")).await?;
    let done =
        load_approved(&store, "sample").await?.resume(&complaint(), Till::default())?.await?;
    assert_eq!(
        (done.state.ticket, done.state.reply.as_deref()),
        (Some(1), Some("Heard: paid 500"))
    );
    Ok(())
}

pub async fn a_newer_or_damaged_record_is_refused_and_left_alone(place: Place) -> Result<()> {
    let last = CONVERSATION.lines().count() - 1;
    let swapped = CONVERSATION.replacen(r#"{"started":[0]}"#, r#"{"started":[5]}"#, 1);
    let changes = [
        (
            "UPDATE typed_agent_records SET format = 99 WHERE position = 1",
            "in format 99, was written by a newer",
        ),
        (
            "UPDATE typed_agent_records SET body = replace(body, '500', '900')",
            "record 1 of \"sample\" is damaged",
        ),
        (
            "DELETE FROM typed_agent_records WHERE position = 2",
            "record 2 of \"sample\" is damaged: it is missing",
        ),
        ("DELETE FROM typed_agent_records", "record 0 of \"sample\" is damaged: it is missing"),
        (&format!("DELETE FROM typed_agent_records WHERE position = {last}"), "there should be"),
    ];
    let samples = [
        (&*swapped, "does not fit the run's position"),
        ("{\"run\":", "record 0 of \"sample\" is damaged"),
    ];
    let changes = changes.into_iter().map(|(sql, message)| (CONVERSATION, sql, message));
    for (sample, sql, message) in
        changes.chain(samples.map(|(sample, message)| (sample, "SELECT 1", message)))
    {
        let store = store_with(&place, "conversation", sample).await?;
        place.execute(sql).await?;
        let before = place.bodies().await?;
        let error = say(&store, "sample", "Hello.").await.unwrap_err().to_string();
        assert!(error.contains(message), "{sql}: {error}");
        assert_eq!(place.bodies().await?, before);
    }
    Ok(())
}

pub async fn a_newer_schema_is_refused(place: Place) -> Result<()> {
    place.open().await?;
    place.execute("UPDATE typed_agent_migrations SET version = 99").await?;
    assert!(matches!(place.open().await, Err(StoreError::Newer(_))));
    Ok(())
}
