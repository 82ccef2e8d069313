//! Schemas that are given as JSON, and not derived from a type.

use serde_json::{Value, json};
use typed_agent::model::Response;
use typed_agent::{RunContext, Tool};

use crate::support::scripted;

/// What reaches a tool with this schema.
async fn reaching(schema: &Value, arguments: &Value) -> Option<Value> {
    let tool =
        Tool::from_schema("act", "Acts.", schema.clone(), async |_: RunContext, value: Value| {
            Ok(value)
        });
    scripted::<String>([])
        .0
        .tool(tool.clone())
        .build()
        .unwrap_or_else(|error| panic!("{error}: {schema}"));
    match tool.call(RunContext::new(()), arguments.to_string()).await {
        Ok(text) => Some(text.parse().unwrap()),
        Err(error) => error.retry_message().map(|_| None).unwrap(),
    }
}

#[tokio::test]
async fn every_rule_is_enforced_and_nothing_valid_is_refused() {
    let email = r"^(?!\.)(?!.*\.\.)[a-z.]+@[a-z]+\.[a-z]{2,}$";
    let cases = [
        (json!({"not": {"const": "root"}}), json!("ann"), json!("root")),
        (
            json!({"if": {"minimum": 10}, "then": {"multipleOf": 5}, "else": {"const": 1}}),
            json!(15),
            json!(12),
        ),
        (json!({"oneOf": [{"type": "integer"}, {"minimum": 2}]}), json!(1), json!(3)),
        (
            json!({"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}),
            json!({"a": 1, "b": 2}),
            json!({"c": 1}),
        ),
        (json!({"dependentRequired": {"card": ["cvc"]}}), json!({"cvc": 1}), json!({"card": 1})),
        (
            json!({"dependencies": {"card": {"maxProperties": 1}}}),
            json!({"card": 1}),
            json!({"card": 1, "iban": 2}),
        ),
        (json!({"type": "string", "minLength": 2.0}), json!("ab"), json!("a")),
        (
            json!({"uniqueItems": true}),
            json!([{"a": 1}, {"a": 2}]),
            json!([{"a": 1, "b": 2}, {"b": 2, "a": 1.0}]),
        ),
        (json!({"minimum": 0, "exclusiveMinimum": true}), json!(1), json!(0)),
        (json!({"pattern": r"^[\w-.]+[^[\]][^]$"}), json!("a-b.c\n"), json!("a-[\n")),
        (json!({"enum": [1]}), json!(1.0), json!(true)),
        (json!({"contains": {"const": 1}, "maxContains": 1}), json!([1, 2]), json!([1, 1])),
        (json!({"type": "string", "nullable": true}), json!(null), json!([])),
        (json!({"type": "string", "pattern": email}), json!("a.b@c.de"), json!("a..b@c.de")),
        (json!({"properties": {"a": {}, "b": {}}}), json!({"a": 1, "extra": 2}), json!(null)),
        (
            json!({"allOf": [{"properties": {"a": {}}}], "unevaluatedProperties": false}),
            json!({"a": 1}),
            json!({"b": 1}),
        ),
    ];
    for (field, valid, invalid) in cases {
        let schema = json!({"type": "object", "properties": {"v": field}});
        let valid = json!({"v": valid});
        assert_eq!(reaching(&schema, &valid).await, Some(valid), "{schema}");
        if !invalid.is_null() {
            assert_eq!(reaching(&schema, &json!({"v": invalid})).await, None, "{schema}");
        }
    }
}

#[tokio::test]
async fn an_output_schema_is_given_at_run_time() {
    let schema = json!({"type": "object", "properties": {"stars": {"type": "integer", "not": {"const": 0}}}});
    let (builder, model) =
        scripted::<Value>([json!({"stars": 0}), json!({"stars": "4"})].map(Response::output));
    let run = builder.output_schema(schema).build().unwrap().run("go").await.unwrap();
    assert_eq!((run.output, run.usage.requests), (json!({"stars": 4}), 2));
    assert_eq!(model.requests()[0].tools[0].schema()["properties"]["stars"]["type"], "integer");
}

/// Each line of the file has a tool's `schema`, its arguments as `data`, and whether they are
/// `valid`.
#[tokio::test]
#[ignore = "needs cases of the JSON Schema Test Suite, in the file that SCHEMA_CASES names"]
async fn the_json_schema_test_suite_passes() {
    let cases = std::fs::read_to_string(std::env::var("SCHEMA_CASES").unwrap()).unwrap();
    let mut failures = Vec::new();
    for case in cases.lines().map(|line| line.parse::<Value>().unwrap()) {
        let (schema, data) = (&case["schema"], &case["data"]);
        let same = |reached: &Value| {
            reached == data
                || reached.to_string().replace(".0", "") == data.to_string().replace(".0", "")
        };
        // What is invalid may still be repaired, as `"1"` is for an integer.
        if reaching(schema, data).await.as_ref().is_some_and(same) != case["valid"] {
            failures.push(case.to_string());
        }
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

#[tokio::test]
async fn a_recursive_union_takes_no_exponential_time() {
    let arm = |op| json!({"properties": {"args": {"items": {"$ref": "#/$defs/term"}}, "op": {"const": op}}, "required": ["op"]});
    let term = json!({"anyOf": (["add", "sub", "mul", "div"].map(arm))});
    let schema = json!({"type": "object", "properties": {"v": {"$ref": "#/$defs/term"}}, "$defs": {"term": term}});
    let deep = json!({"v": (0..30).fold(json!({"op": "div"}), |inner, _| json!({"args": [inner], "op": "div"}))});
    assert_eq!(reaching(&schema, &deep).await, Some(deep));
}
