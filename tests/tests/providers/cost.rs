//! What runs cost in money, and the limit on it.

use serde_json::{Value, json};
use typed_agent::model::{Fallback, Price, Priced, Response};
use typed_agent::testing::{FunctionModel, ScriptedModel};
use typed_agent::{Agent, AnyModel, Budget, ErrorKind, Event, Limits, Usage, agent};
use typed_agent_tests::server::{Reply, Server};
use typed_agent_tests::support::{add, assert_mentions, events};

use crate::support::{refuse, text_agent};

/// A reply of 1,000 tokens in and 100 out, by this model.
fn chat(model: Option<&str>) -> Value {
    json!({
        "model": model,
        "choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
    })
}

async fn cost_of(model: &str, reply: Value) -> Option<f64> {
    let server = Server::scripted([Reply::json(200, reply)]);
    text_agent(&server, model).build().unwrap().run("Hi").await.unwrap().usage.cost()
}

/// Each reply costs a cent.
fn at_a_cent(reply: Response) -> Priced {
    let model = FunctionModel::new(move |_| Ok(reply.clone().with_usage(Usage::tokens(500, 250))));
    Priced::new(model, Price::per_million(10.0, 20.0)).unwrap()
}

fn adding() -> Response {
    Response::call("add", json!({"a": 1, "b": 2}))
}

#[tokio::test]
async fn the_price_is_that_of_the_model_that_answered() {
    // GPT-4o is $2.50 and $10 for a million tokens, and its mini $0.15 and $0.60.
    let cases = [
        ("openai-chat:gpt-4o", None, Some(0.0035)),
        ("openai-chat:gpt-4o", Some("gpt-4o-2031-01-01"), Some(0.0035)),
        ("openai-chat:gpt-4o", Some("gpt-4o-mini"), Some(0.00021)),
        ("azure-chat:our-deployment", Some("gpt-4o-2024-08-06"), Some(0.0035)),
        ("azure-chat:gpt-4o", Some("a-model-of-tomorrow"), None),
        ("openai-chat:a-model-of-tomorrow", None, None),
        ("openai-chat:gpt-oss-120b", None, None),
        ("openai-chat:a-gateways-alias", Some("gpt-4o"), Some(0.0035)),
        ("vllm:gpt-4o", None, None),
    ];
    for (asked, served, cost) in cases {
        assert_eq!(cost_of(asked, chat(served)).await, cost, "{asked} as {served:?}");
    }
}

#[tokio::test]
async fn the_cache_and_searches_have_prices_of_their_own() {
    let usage = json!({
        "input_tokens": 1000,
        "cache_read_input_tokens": 10_000,
        "cache_creation_input_tokens": 3000,
        "cache_creation": {"ephemeral_1h_input_tokens": 1000},
        "output_tokens": 100,
        "server_tool_use": {"web_search_requests": 2},
    });
    let reply = json!({"content": [{"type": "text", "text": "Hi"}], "usage": usage});
    // 0.001 fresh, 0.001 read, 0.0025 and 0.002 written, 0.0005 out, and 0.02 for the searches.
    assert_eq!(cost_of("anthropic:claude-haiku-4-5", reply.clone()).await, Some(0.027));
    assert_eq!(cost_of("anthropic:claude-3-haiku-20240307", reply).await, None);
}

#[tokio::test]
async fn a_reply_without_counts_is_not_free() {
    let reply = json!({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]});
    assert_eq!(cost_of("openai-chat:gpt-4o", reply).await, None);

    let replies = [adding().with_usage(Usage::tokens(1, 1).with_cost(0.5)), Response::text("3")];
    let agent: Agent =
        Agent::builder().model(ScriptedModel::new(replies)).tool(add {}).build().unwrap();
    let usage = agent.run("Hi").await.unwrap().usage;
    assert_eq!((usage.cost(), usage.known_cost()), (None, 0.5));
}

#[tokio::test]
async fn a_fallback_costs_what_the_second_model_does() {
    let down = Server::scripted([refuse(403, "No.")]);
    let up = Server::scripted([Reply::json(200, chat(None))]);
    let first = down.model("openai-chat:gpt-4o").build().unwrap();
    let second = up.model("openai-chat:gpt-4o-mini").build().unwrap();
    let agent: Agent =
        Agent::builder().model(Fallback::new(first, second).unwrap()).build().unwrap();
    let events = events(agent.run("Hi").stream()).await.unwrap();
    let costs = events.iter().filter_map(|event| match event {
        Event::RequestEnd { usage, .. } => Some(usage.cost()),
        Event::Done(run) => Some(run.usage.cost()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(costs), [Some(0.00021); 2]);
}

#[tokio::test]
async fn a_run_costs_what_its_agents_do() {
    let outer_cost = async |inner: AnyModel| {
        let inner: Agent = Agent::builder().model(inner).build().unwrap();
        let replies = [Response::call("ask", json!({"prompt": "Hi"})), Response::text("Done.")]
            .map(|reply| reply.with_usage(Usage::tokens(1, 1).with_cost(1.0)));
        let outer = Agent::<(), String>::builder().model(ScriptedModel::new(replies));
        let outer = outer.tool(inner.as_tool("ask", "Asks.")).build().unwrap();
        outer.run("Hi").await.unwrap().usage.cost()
    };
    assert_eq!(outer_cost(at_a_cent(Response::text("Hi")).into()).await, Some(2.01));
    let unpriced = ScriptedModel::new([Response::text("Hi").with_usage(Usage::tokens(5, 5))]);
    assert_eq!(outer_cost(unpriced.into()).await, None);
}

#[tokio::test]
async fn an_own_price_replaces_the_lists() {
    let mut reply = chat(None);
    reply["usage"]["prompt_tokens_details"] =
        json!({"cached_tokens": 600, "cache_write_tokens": 100});
    let server = Server::scripted([Reply::json(200, reply)]);
    let price = Price::per_million(1.0, 2.0).cache_read(0.5).cache_write(4.0);
    let model = Priced::new(server.model("openai-chat:gpt-4o").build().unwrap(), price).unwrap();
    let agent: Agent = Agent::builder().model(model).build().unwrap();
    assert_eq!(agent.run("Hi").await.unwrap().usage.cost(), Some(0.0012));

    for amount in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(Priced::new("ollama:m", price.cache_read(amount)).is_err());
        let agent = Agent::<(), String>::builder().model("ollama:m").cost_limit(amount).build();
        assert_mentions(agent.unwrap_err(), &["cost_limit"]);
    }
}

#[tokio::test]
async fn the_limit_stops_a_run_before_its_next_tool() {
    #[agent(tools = [add], cost_limit = 0.025)]
    struct Adder;

    let agent = Adder::builder().model(at_a_cent(adding())).build().unwrap();
    let error = agent.run("Hi").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
    assert_eq!((error.usage().cost(), error.usage().tool_calls), (Some(0.03), 2));
    assert_mentions(&error, &["$0.025", "cost_limit"]);

    let state = error.into_state().unwrap();
    let stored = serde_json::from_value(json!(state)).unwrap();
    let error = agent.resume(stored, ()).limits(Limits::default().cost(0.05)).await.unwrap_err();
    assert_eq!(error.usage().cost(), Some(0.06));
}

#[tokio::test]
async fn runs_share_a_budget_of_money() {
    let agent: Agent = Agent::builder().model(at_a_cent(Response::text("Hi"))).build().unwrap();
    let budget = Budget::new(Limits::default().cost(0.02));
    for is_allowed in [true, true, false, false] {
        assert_eq!(agent.run("Hi").budget(&budget).await.is_ok(), is_allowed);
    }
    assert_eq!(budget.usage().cost(), Some(0.03));
}

#[tokio::test]
async fn an_unknown_price_does_not_slip_past_the_limit() {
    let model = ScriptedModel::new([adding().with_usage(Usage::tokens(1, 1))]);
    let agent: Agent = Agent::builder().model(model).tool(add {}).cost_limit(5).build().unwrap();
    let error = agent.run("Hi").await.unwrap_err();
    assert_eq!((error.kind(), error.usage().tool_calls), (ErrorKind::LimitExceeded, 0));
    assert_mentions(error, &["unknown", "Priced"]);
}

#[test]
fn usage_that_was_stored_without_a_cost_has_an_unknown_one() {
    for stored in [json!({"requests": 1, "input_tokens": 9}), json!({"requests": 1})] {
        assert_eq!(serde_json::from_value::<Usage>(stored).unwrap().cost(), None);
    }
    let mut usage: Usage = serde_json::from_value(json!({"input_tokens": 9})).unwrap();
    usage += Usage::tokens(1, 1).with_cost(0.25);
    assert_eq!((usage.cost(), usage.known_cost()), (None, 0.25));
}

#[tokio::test]
async fn an_azure_deployment_costs_what_its_header_names() {
    for deployment in ["shop", "gpt-4o"] {
        let message = json!({"type": "message", "content": [{"text": "Hi"}]});
        let usage = json!({"input_tokens": 1000, "output_tokens": 100});
        let reply =
            Reply::json(200, json!({"model": deployment, "output": [message], "usage": usage}));
        let server =
            Server::scripted([reply.header("x-ms-served-model", "gpt-4o-mini-2024-07-18")]);
        let agent = text_agent(&server, &format!("azure:{deployment}")).build().unwrap();
        assert_eq!(agent.run("Hi").await.unwrap().usage.cost(), Some(0.00021));
    }
}

/// A reply of 1,000 tokens in and 100 out.
fn gemini() -> Value {
    json!({
        "candidates": [{"content": {"parts": [{"text": "Hi"}]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 100},
    })
}

#[tokio::test]
async fn geminis_tiers_have_their_own_prices() {
    let names = [
        ("google", "serviceTier", ["standard", "flex", "priority"]),
        ("vertex", "trafficType", ["ON_DEMAND", "ON_DEMAND_FLEX", "ON_DEMAND_PRIORITY"]),
    ];
    for (prefix, field, [standard, flex, priority]) in names {
        let cost = async |model: &str, tier: &str| {
            let mut reply = gemini();
            reply["usageMetadata"][field] = tier.into();
            cost_of(&format!("{prefix}:{model}"), reply).await
        };
        let listed = "gemini-3.8-flash-tts";
        assert!(cost(listed, flex).await.unwrap() < cost(listed, standard).await.unwrap());
        assert!(cost(listed, priority).await > cost(listed, standard).await);
        assert_eq!(cost("gemini-2.5-pro", priority).await, None);
    }
}

/// A reply of 1,000 tokens in and 100 out.
fn converse(tier: &str) -> Value {
    json!({
        "output": {"message": {"content": [{"text": "Hi"}]}},
        "stopReason": "end_turn",
        "usage": {"inputTokens": 1000, "outputTokens": 100},
        "serviceTier": {"type": tier},
    })
}

#[tokio::test]
async fn a_dearer_tier_that_the_list_lacks_is_not_priced_as_standard() {
    for (speed, is_known) in [("standard", true), ("fast", false)] {
        let usage = json!({"input_tokens": 1000, "output_tokens": 100, "speed": speed});
        let reply = json!({"content": [{"type": "text", "text": "Hi"}], "usage": usage});
        assert_eq!(cost_of("anthropic:claude-opus-4-6", reply).await.is_some(), is_known);
    }
    for (tier, is_known) in [("default", true), ("priority", false)] {
        let cost = cost_of("bedrock:us.amazon.nova-pro-v1:0", converse(tier)).await;
        assert_eq!(cost.is_some(), is_known);
    }
}

#[tokio::test]
async fn a_models_arn_costs_what_its_id_does() {
    let model = "bedrock:arn:aws:bedrock:us-east-1::foundation-model/anthropic.claude-sonnet-4-6";
    assert_eq!(cost_of(model, converse("default")).await, Some(0.00495));
}

#[tokio::test]
async fn gemini_2_bills_no_search_that_found_nothing() {
    let found = json!([{"web": {"uri": "https://example.com"}}]);
    for (sources, cost) in [(json!([]), 0.00055), (found, 0.03555)] {
        let mut reply = gemini();
        reply["candidates"][0]["groundingMetadata"] =
            json!({"webSearchQueries": ["a", "b"], "groundingChunks": sources});
        assert_eq!(cost_of("google:gemini-2.5-flash", reply).await, Some(cost));
    }
}

#[tokio::test]
async fn openrouter_says_itself_what_it_charged() {
    let cases = [
        ("openrouter:openai/gpt-4o", false, Some(0.02)),
        ("openrouter:a/model-of-tomorrow", false, Some(0.02)),
        ("openrouter:openai/gpt-4o", true, Some(0.0035)),
        ("openai-chat:gpt-4o", false, Some(0.0035)),
    ];
    for (model, has_own_key, cost) in cases {
        let mut reply = chat(None);
        reply["usage"]["cost"] = 0.02.into();
        reply["usage"]["is_byok"] = has_own_key.into();
        assert_eq!(cost_of(model, reply).await, cost, "{model}");
    }
}

#[tokio::test]
async fn mistrals_cached_tokens_are_counted() {
    let mut reply = chat(None);
    reply["usage"]["num_cached_tokens"] = 900.into();
    let server = Server::scripted([Reply::json(200, reply)]);
    let agent = text_agent(&server, "mistral:mistral-large-latest").build().unwrap();
    assert_eq!(agent.run("Hi").await.unwrap().usage.cached_tokens, 900);
}
