//! A loopback HTTP server that answers as a test says, faults included.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use typed_agent::providers::{HttpModel, HttpModelBuilder};

/// A request that the server got.
#[derive(Clone, Debug)]
pub struct Seen {
    /// The path and query.
    pub path: String,
    /// The header lines, in lower case.
    pub headers: String,
    /// The body, or null if it is no JSON.
    pub body: Value,
}

/// What the server does with a request.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    head: String,
    chunks: Vec<Vec<u8>>,
    pause: Duration,
    ending: Ending,
}

/// What follows the last chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ending {
    /// The body's proper end.
    #[default]
    Proper,
    /// The connection closes.
    Abort,
    /// Silence.
    Hang,
    /// The chunks again, for ever.
    Repeat,
}

impl Reply {
    /// A body in these chunks.
    pub fn new(
        status: u16,
        content_type: &str,
        chunks: impl IntoIterator<Item = impl Into<Vec<u8>>>,
    ) -> Self {
        let head = format!(
            "HTTP/1.1 {status} Status\r\ntransfer-encoding: chunked\r\ncontent-type: {content_type}\r\n"
        );
        Self { head, chunks: chunks.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A JSON body.
    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, "application/json", [body.to_string()])
    }

    /// Server-sent events, one in each chunk.
    pub fn events(events: impl IntoIterator<Item = impl std::fmt::Display>) -> Self {
        Self::new(
            200,
            "text/event-stream",
            events.into_iter().map(|event| format!("data: {event}\n\n")),
        )
    }

    /// Not even a status line.
    pub fn nothing(ending: Ending) -> Self {
        Self { ending, ..Self::default() }
    }

    /// Adds a header.
    pub fn header(self, name: &str, value: &str) -> Self {
        Self { head: format!("{}{name}: {value}\r\n", self.head), ..self }
    }

    /// Waits before each chunk.
    pub fn paced(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }

    /// Sets what follows the last chunk.
    pub fn then(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }
}

#[derive(Default)]
struct Log {
    seen: Mutex<Vec<Seen>>,
    connections: AtomicUsize,
    bytes_sent: AtomicUsize,
}

/// The server. It stops accepting when it is dropped.
pub struct Server {
    /// Such as `http://127.0.0.1:4000`.
    pub url: String,
    log: Arc<Log>,
    task: tokio::task::AbortHandle,
}

impl Server {
    /// Answers each request with a function of it.
    pub fn start(answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let listener = socket.listen(4096).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (log, answer) = (Arc::new(Log::default()), Arc::new(answer));
        let shared = log.clone();
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (log, answer) = (shared.clone(), answer.clone());
                log.connections.fetch_add(1, SeqCst);
                tokio::spawn(async move {
                    let _ = serve(stream, &log, &*answer).await;
                    log.connections.fetch_sub(1, SeqCst);
                });
            }
        });
        Self { url, log, task: task.abort_handle() }
    }

    /// Gives these replies in order, and then the last one again.
    pub fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        let (replies, next) = (replies.into_iter().collect::<Vec<_>>(), AtomicUsize::new(0));
        Self::start(move |_| replies[next.fetch_add(1, SeqCst).min(replies.len() - 1)].clone())
    }

    /// A model at this server.
    pub fn model(&self, name: &str) -> HttpModelBuilder {
        HttpModel::builder(name).base_url(&self.url).api_key("secret-key-123")
    }

    /// The requests so far.
    pub fn seen(&self) -> Vec<Seen> {
        self.log.seen.lock().unwrap().clone()
    }

    /// How many connections are open.
    pub fn connections(&self) -> usize {
        self.log.connections.load(SeqCst)
    }

    /// How many bytes of bodies have been written.
    pub fn bytes_sent(&self) -> usize {
        self.log.bytes_sent.load(SeqCst)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(
    stream: TcpStream,
    log: &Log,
    answer: &impl Fn(&Seen) -> Reply,
) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = BufReader::new(stream);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if stream.read_line(&mut head).await? == 0 {
                return Ok(());
            }
        }
        let (path, headers) = (head.split(' ').nth(1).unwrap().to_owned(), head.to_lowercase());
        let length =
            headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        stream.read_exact(&mut body).await?;
        let seen = Seen { path, headers, body: serde_json::from_slice(&body).unwrap_or_default() };
        let reply = answer(&seen);
        log.seen.lock().unwrap().push(seen);

        if !reply.head.is_empty() {
            stream.write_all(format!("{}\r\n", reply.head).as_bytes()).await?;
        }
        let count = if reply.ending == Ending::Repeat { usize::MAX } else { reply.chunks.len() };
        for chunk in reply.chunks.iter().cycle().take(count).filter(|chunk| !chunk.is_empty()) {
            if !reply.pause.is_zero() {
                tokio::time::sleep(reply.pause).await;
            }
            stream
                .write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())
                .await?;
            log.bytes_sent.fetch_add(chunk.len(), SeqCst);
        }
        match reply.ending {
            Ending::Proper => stream.write_all(b"0\r\n\r\n").await?,
            Ending::Hang => return stream.read_u8().await.map(drop),
            Ending::Abort | Ending::Repeat => return Ok(()),
        }
    }
}

/// Waits for something that another task does. Panics after 30 seconds.
pub async fn eventually(what: &str, holds: impl Fn() -> bool) {
    for _ in 0..3000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("never happened: {what}");
}
