//! The limit for any reqwest client: send prebuilt bytes, read the reply, parse nothing.

mod parse;

use bytes::Bytes;
use common::*;
use serde_json::{Value, json};

fn main() -> Result<()> {
    let cli = Cli::parse()?;
    let client = reqwest::Client::new();
    let url: reqwest::Url = format!("{}/chat/completions", cli.base_url).parse()?;
    let bodies = bodies(cli);
    let ending = match cli.work {
        Work::Tools { turns, .. } => format!("\"done {turns}\""),
        _ => "[DONE]".to_owned(),
    };
    let parse = std::env::var_os("PARSE").is_some();
    let streamed = !matches!(cli.work, Work::Tools { .. });
    cli.measure(async move || {
        let mut answer = String::new();
        // The last two pieces of the last reply, in case a read splits the ending.
        let mut tail = [Bytes::new(), Bytes::new()];
        for body in &bodies {
            let request = client.post(url.clone()).bearer_auth("mock");
            let request = request.header("content-type", "application/json").body(body.clone());
            let mut reply = request.send().await?.error_for_status()?;
            if parse {
                answer = parse::answer(reply, streamed).await?;
                continue;
            }
            while let Some(piece) = reply.chunk().await? {
                tail[0] = std::mem::replace(&mut tail[1], piece);
            }
        }
        if parse {
            return cli.work.check(&answer);
        }
        let found = memchr::memmem::find(&tail.concat(), ending.as_bytes());
        found.map(drop).ok_or_else(|| "wrong answer".into())
    })
}

/// Every request of a run, as prefixes of one buffer. Each lacks only the closing `]}`.
fn bodies(cli: Cli) -> Vec<Bytes> {
    let tool = |name: &str, schema| {
        json!({"type": "function",
            "function": {"name": name, "description": DESCRIPTION, "parameters": schema}})
    };
    let (tools, turns): (Vec<Value>, _) = match cli.work {
        Work::Tools { tools, turns } => {
            ((0..tools).map(|i| tool(&tool_name(i), args_schema())).collect(), turns)
        }
        Work::Text { .. } => (vec![], 0),
        Work::Partial { .. } => (vec![tool("final_result", report_schema())], 0),
    };
    let mut text = format!(
        r#"{{"model":"{}","stream":{},"tools":{},"messages":[{},{}"#,
        cli.scenario,
        turns == 0,
        json!(tools),
        json!({"role": "system", "content": SYSTEM}),
        json!({"role": "user", "content": PROMPT}),
    );
    let mut ends = vec![text.len()];
    for turn in 0..turns {
        let id = format!("call_{turn:04}");
        let call = json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function",
            "function": {"name": tool_name(turn % tools.len()), "arguments": ARGS}}]});
        let result =
            json!({"role": "tool", "tool_call_id": id, "content": tool_result(cli.scenario)});
        text += &format!(",{call},{result}");
        ends.push(text.len());
    }
    let text = Bytes::from(text);
    ends.into_iter().map(|end| text.slice(..end)).collect()
}
