use fastrand::Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{echo_agent, read_with};

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Node {
    text: String,
    count: i64,
    ratio: f64,
    flag: bool,
    level: Level,
    note: Option<String>,
    children: Vec<Node>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
enum Level {
    Low,
    High,
}

fn text(rng: &mut Rng) -> String {
    const PIECES: [&str; 18] = [
        "a",
        " ",
        "\"",
        "'",
        "\\",
        "\n",
        "{",
        "}",
        "[",
        "]",
        ",",
        "//",
        "```",
        "</think>",
        "True",
        "007",
        "é😀",
        "{\"a\": 1}",
    ];
    (0..rng.usize(..5)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

fn node(rng: &mut Rng, depth: usize) -> Node {
    Node {
        text: text(rng),
        count: rng.i64(..) >> rng.u32(..64),
        ratio: (rng.f64() - 0.5) * 10f64.powi(rng.i32(-20..20)),
        flag: rng.bool(),
        level: if rng.bool() { Level::Low } else { Level::High },
        note: rng.bool().then(|| text(rng)),
        children: (0..rng.usize(..=depth)).map(|_| node(rng, depth - 1)).collect(),
    }
}

/// Writes a value in one of the many ways that have the same reading.
fn sloppy(key: &str, value: &Value, rng: &mut Rng) -> String {
    let gap = ["", " ", "\r\n", " /* } ' */ ", " // \" ]\n"][rng.usize(..5)];
    let trailing = |items: Vec<String>, rng: &mut Rng| {
        items.join(",") + if !items.is_empty() && rng.bool() { "," } else { "" }
    };
    let written = match (value, rng.u8(..4)) {
        (Value::Null, 0) => "None".into(),
        (Value::Bool(flag), 0) => if *flag { "True" } else { "False" }.into(),
        (Value::Bool(_) | Value::Number(_), 1) => format!("\"{value}\""),
        (Value::Number(number), 2) if number.is_i64() => format!("{number}.0"),
        (Value::String(name), 0) if key == "level" => json!(name.to_uppercase()).to_string(),
        (Value::String(text), 1) => {
            format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
        }
        (Value::Array(items), way) => {
            let list = format!(
                "[{}]",
                trailing(items.iter().map(|item| sloppy("", item, rng)).collect(), rng)
            );
            if way == 0 { json!(list).to_string() } else { list }
        }
        (Value::Object(fields), _) => {
            let quote = ["", "'", "\""][rng.usize(..3)];
            let mut entries: Vec<_> = fields
                .iter()
                .map(|(key, value)| format!("{quote}{key}{quote}:{}", sloppy(key, value, rng)))
                .collect();
            rng.shuffle(&mut entries);
            return format!("{{{gap}{}}}", trailing(entries, rng));
        }
        _ => value.to_string(),
    };
    format!("{gap}{written}")
}

const SURROUNDINGS: [(&str, &str); 5] = [
    ("", ""),
    ("```json\n", "\n```"),
    ("\u{feff}Sure, here's {it} [really]:\n", "\nAnything else?"),
    ("<think>maybe {\"text\": 1}</think>", ""),
    ("<answer>", "</answer><|im_end|>"),
];

#[test]
fn a_value_survives_every_harmless_rewriting() {
    let agent = echo_agent::<Node>();
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let (value, (before, after)) = (node(rng, 2), SURROUNDINGS[rng.usize(..5)]);
        let text = format!("{before}{}{after}", sloppy("", &json!(value), rng));
        assert_eq!(read_with(&agent, &text), Ok(value), "seed {seed}: {text}");
    }
}

#[test]
fn no_strict_prefix_is_accepted() {
    let agent = echo_agent::<Node>();
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let value = json!(node(rng, 2));
        let json = if seed % 3 == 0 { value.to_string() } else { sloppy("", &value, rng) };
        let text = format!("{}{json}", SURROUNDINGS[rng.usize(..5)].0);
        for (end, _) in text.char_indices() {
            assert!(read_with(&agent, &text[..end]).is_err(), "seed {seed}: {}", &text[..end]);
        }
    }
}
