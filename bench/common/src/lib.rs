//! The workload and the command line shared by every Rust client. See README.md.

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use std::{cell::Cell, rc::Rc, sync::LazyLock, time::Instant};

pub type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

pub const SYSTEM: &str = "You are a helpful assistant.";
pub const PROMPT: &str = "Do the task.";
pub const DESCRIPTION: &str = "Search the knowledge base and return matching passages.";
pub const ARGS: &str = r#"{"query":"rust agents","limit":10,"exact":false,"tags":["a","b"]}"#;
pub const MARKER: &str = "TOOL-RESULT";
pub const DELTA: &str = "word ";

#[derive(Deserialize)]
pub struct Args {
    pub query: String,
    pub limit: i64,
    pub exact: bool,
    pub tags: Vec<String>,
}

#[derive(Deserialize)]
pub struct Report {
    pub items: Vec<Item>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Item {
    pub id: i64,
    pub name: String,
    pub done: bool,
}

pub fn args_schema() -> Value {
    json!({"type": "object", "additionalProperties": false,
        "required": ["query", "limit", "exact", "tags"],
        "properties": {
            "query": {"type": "string", "description": "What to search for."},
            "limit": {"type": "integer", "description": "Most results to return."},
            "exact": {"type": "boolean", "description": "Match the whole phrase."},
            "tags": {"type": "array", "items": {"type": "string"}, "description": "Tags to filter by."}}})
}

pub fn report_schema() -> Value {
    json!({"type": "object", "required": ["items"], "properties": {"items": {"type": "array",
        "items": {"type": "object", "required": ["id", "name", "done"], "properties": {
            "id": {"type": "integer"}, "name": {"type": "string"}, "done": {"type": "boolean"}}}}}})
}

pub fn tool_name(index: usize) -> String {
    format!("tool_{index:02}")
}

/// What a scenario name, such as `long-50`, asks of a client.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    Tools { tools: usize, turns: usize },
    Text { deltas: usize },
    Partial { items: usize },
}

impl Work {
    pub fn parse(scenario: &str) -> Option<Self> {
        let (kind, arg) = scenario.split_once('-').unwrap_or((scenario, ""));
        let tools = |tools, turns| Self::Tools { tools, turns };
        Some(match kind {
            "short" | "fanout" | "http" | "hang" | "panic" => tools(5, 1),
            "forever" => tools(5, 1000),
            "long" => tools(20, arg.parse().ok()?),
            "stream" | "cut" => Self::Text { deltas: 4000 },
            "paced" => Self::Text { deltas: 1000 },
            "partial" => Self::Partial { items: arg.parse::<usize>().ok()? * 16 },
            _ => return None,
        })
    }

    /// Checks a final answer: the text, or the JSON of the structured output.
    pub fn check(self, answer: &str) -> Result<()> {
        let right = match self {
            Self::Tools { turns, .. } => answer == format!("done {turns}"),
            Self::Text { deltas } => answer.len() == deltas * DELTA.len(),
            Self::Partial { items } => serde_json::from_str::<Report>(answer)?.items.len() == items,
        };
        if right {
            return Ok(());
        }
        Err(format!("WRONG ANSWER returned as success, {} bytes: {answer:.30}", answer.len())
            .into())
    }
}

/// The body of every tool.
pub fn tool_result(scenario: &str) -> String {
    static LONG: LazyLock<String> = LazyLock::new(|| {
        let line = "The \"quick\" brown fox jumps over the lazy dog, again and again.\n";
        format!("{MARKER}{}", line.repeat(32))[..2048].to_owned()
    });
    assert!(scenario != "panic", "tool panicked");
    if scenario.starts_with("long") { LONG.clone() } else { MARKER.to_owned() }
}

/// `CLIENT BASE_URL SCENARIO RUNS CONCURRENCY`
#[derive(Clone, Copy)]
pub struct Cli {
    pub base_url: &'static str,
    pub scenario: &'static str,
    pub work: Work,
    runs: usize,
    concurrency: usize,
}

impl Cli {
    pub fn parse() -> Result<Self> {
        let args: Vec<&'static str> = std::env::args().map(|arg| &*arg.leak()).collect();
        let [_, base_url, scenario, runs, concurrency] = args[..] else {
            return Err("usage: CLIENT BASE_URL SCENARIO RUNS CONCURRENCY".into());
        };
        let work = Work::parse(scenario).ok_or("unknown scenario")?;
        Ok(Self {
            base_url,
            scenario,
            work,
            runs: runs.parse()?,
            concurrency: concurrency.parse()?,
        })
    }

    /// Times `runs` calls of `run` on one thread and prints the JSON line.
    pub fn measure(self, run: impl AsyncFn() -> Result<()> + 'static) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        tokio::task::LocalSet::new().block_on(&runtime, async {
            if self.runs > 1 {
                run().await?;
            }
            let shared = Rc::new((run, Cell::new(self.runs)));
            let (base_rss, cpu, start) = (status_kib("VmRSS:"), cpu_us(), Instant::now());
            let workers = (0..self.concurrency).map(|_| {
                let shared = shared.clone();
                tokio::task::spawn_local(async move {
                    let (run, left) = &*shared;
                    while left.get() > 0 {
                        left.set(left.get() - 1);
                        run().await?;
                    }
                    Result::<()>::Ok(())
                })
            });
            for outcome in join_all(workers).await {
                outcome??;
            }
            let line = json!({
                "cpu_us_per_run": (cpu_us() - cpu) / self.runs as f64,
                "wall_s": start.elapsed().as_secs_f64(),
                "base_rss_kib": base_rss,
                "peak_rss_kib": status_kib("VmHWM:"),
            });
            println!("{line}");
            Ok(())
        })
    }
}

/// User plus system time of this process.
pub fn cpu_us() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid timespec for the call to fill.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e6 + time.tv_nsec as f64 / 1e3
}

/// `ru_maxrss` is inherited across `exec`, so memory is read from procfs (Linux only).
fn status_kib(key: &str) -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once(key)?.1.split_whitespace().next()?.parse().ok()
}
