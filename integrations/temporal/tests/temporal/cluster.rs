//! A task queue for one test, and its worker processes.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use tempfile::NamedTempFile;
use typed_agent_temporal::temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, UntypedWorkflow, Url, WorkflowHistory,
};
use typed_agent_temporal::{AgentClient, RunHandle, RunRequest};

pub async fn connect() -> Result<Client> {
    let url: Url = std::env::var("TEST_TEMPORAL_URL")?.parse()?;
    let connection = Connection::connect(ConnectionOptions::new(url).build()).await?;
    Ok(Client::new(connection, ClientOptions::new("default").build())?)
}

pub struct Cluster {
    pub client: Client,
    pub queue: String,
    world: NamedTempFile,
}

/// Dropping it sends SIGKILL.
pub struct WorkerProcess(Child);

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Cluster {
    pub async fn new() -> Result<Self> {
        let world = NamedTempFile::new()?;
        let queue = world.path().file_name().unwrap().display().to_string();
        Ok(Self { client: connect().await?, queue, world })
    }

    pub async fn worker(&self, name: &str) -> Result<WorkerProcess> {
        let child = Command::new(std::env::current_exe()?)
            .args(["worker::child", "--exact", "--ignored", "--nocapture"])
            .env("TEST_CHILD_JOB", json!([self.queue, self.world.path(), name]).to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()?;
        let worker = WorkerProcess(child);
        eventually(async || Ok((self.count(&format!("{name} ready")) > 0).then_some(()))).await?;
        Ok(worker)
    }

    pub fn id(&self, name: &str) -> String {
        format!("{}-{name}", self.queue)
    }

    pub async fn start(
        &self,
        name: &str,
        request: RunRequest,
    ) -> Result<RunHandle, typed_agent::Error> {
        AgentClient::new(self.client.clone(), &self.queue).start(&self.id(name), request).await
    }

    pub fn history(&self, name: &str) -> WorkflowHistory {
        self.client
            .get_workflow_handle::<UntypedWorkflow>(self.id(name))
            .fetch_history(Default::default())
    }

    /// The history as it is on the wire, as far as that is text.
    pub async fn history_bytes(&self, name: &str) -> Result<String> {
        let events = self.history(name).into_events().await?;
        Ok(String::from_utf8_lossy(
            &events.iter().flat_map(prost::Message::encode_to_vec).collect::<Vec<_>>(),
        )
        .into())
    }

    /// How often `text` occurs in what the workers have noted.
    pub fn count(&self, text: &str) -> usize {
        std::fs::read_to_string(self.world.path()).unwrap().matches(text).count()
    }
}

/// Waits until `check` gives a value. The deadline only keeps a broken test from hanging.
pub async fn eventually<T>(mut check: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        if let Some(value) = check().await? {
            return Ok(value);
        }
        ensure!(Instant::now() < deadline, "it did not happen in time");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
