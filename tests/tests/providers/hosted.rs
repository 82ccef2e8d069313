//! Default agents on today's hosted models, and on names that do not exist yet.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use typed_agent::model::{Settings, Thinking};
use typed_agent::{Agent, AnyModel};
use typed_agent_tests::server::{Seen, Server};
use typed_agent_tests::support::{add, assert_mentions};

use crate::support::{Said, has_result, refuse, say, streamed, text, text_agent};
use crate::vendors::{Asked, Host};

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Total {
    total: u8,
}

fn serve(host: Host) -> Server {
    Server::start(move |seen| {
        let said = match (seen.body["tools"].to_string().contains("final_result"), has_result(seen))
        {
            (false, _) => text("five"),
            (true, false) => Said::Call("add", json!({"a": 2, "b": 3})),
            (true, true) => Said::Call("final_result", json!({"total": 5})),
        };
        host.refusal(seen).unwrap_or_else(|| say(seen, said))
    })
}

async fn run_both_agents(model: &AnyModel, tune: impl Fn(&mut Settings) + Copy, case: &str) {
    let plain: Agent =
        Agent::builder().model(model.clone()).instructions("Add.").settings(tune).build().unwrap();
    assert_eq!(streamed(plain.run("2 + 3?")).await.expect(case).output, "five");
    let typed = Agent::<(), Total>::builder()
        .model(model.clone())
        .tool(add {})
        .settings(tune)
        .build()
        .unwrap();
    assert_eq!(typed.run("2 + 3?").await.expect(case).output, Total { total: 5 });
}

#[tokio::test]
async fn default_agents_work_with_temperature_and_every_level_of_thinking() {
    for host in Host::all() {
        let server = serve(host);
        let model = server.model(host.model).build().unwrap();
        for thinking in [
            None,
            Some(Thinking::Off),
            Some(Thinking::Low),
            Some(Thinking::Medium),
            Some(Thinking::High),
        ] {
            let case = format!("{} with {thinking:?}", host.model);
            let tune = |settings: &mut Settings| {
                (settings.thinking, settings.temperature, settings.top_p) =
                    (thinking, Some(0.2), Some(0.9));
                (settings.seed, settings.stop) = (Some(7), vec!["END".into()]);
            };
            let start = server.seen().len();
            run_both_agents(&model, tune, &case).await;
            let first_runs = server.seen().len() - start;
            assert!(host.has("unlisted") || first_runs == 3, "{case} was refused");

            run_both_agents(&model, tune, &case).await;
            let later = &server.seen()[start + first_runs..];
            assert_eq!(later.len(), 3, "{case} did not remember");
            later
                .iter()
                .for_each(|seen| assert_nothing_more_was_given_up(host, thinking, seen, &case));
        }
    }
}

fn assert_nothing_more_was_given_up(
    host: Host,
    thinking: Option<Thinking>,
    seen: &Seen,
    case: &str,
) {
    let asked = Asked::of(seen);
    match thinking {
        None => assert_eq!(asked.level, None, "{case}"),
        Some(Thinking::Off) => {
            assert!(!(host.can_stop_thinking() && host.thinks(&asked)), "{case}")
        }
        Some(_) => {
            assert_eq!(asked.level.is_some() && host.thinks(&asked), host.can_think(), "{case}")
        }
    }
    // A deployment's name is taken for the newest model's, which has no temperature.
    assert!(
        asked.has_temperature || !host.samples(&asked) || host.model == "azure:an-old-deployment",
        "{case}"
    );
}

#[tokio::test]
async fn chat_completions_says_what_to_use_where_it_takes_no_tools() {
    let words = "Function tools with reasoning_effort are not supported for gpt-5.6-sol in /v1/chat/completions. \
                 To use function tools, use /v1/responses or set reasoning_effort to 'none'.";
    let server = Server::scripted([refuse(400, words)]);
    for model in ["openai-chat:gpt-5.6-sol", "azure-chat:production"] {
        let error =
            text_agent(&server, model).tool(add {}).build().unwrap().run("go").await.unwrap_err();
        assert_mentions(error, &["write `openai:` or `azure:`"]);
    }
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn azure_is_on_responses_and_the_newest_gpt_gets_instructions_that_it_caches() {
    let server = Server::start(|seen| say(seen, text("ok")));
    for model in ["azure:production", "openai:gpt-6.2-sol", "openai:gpt-5", "azure-chat:production"]
    {
        text_agent(&server, model)
            .instructions("Be brief.")
            .build()
            .unwrap()
            .run("go")
            .await
            .unwrap();
    }
    let [azure, newest, older, chat] = &server.seen()[..] else { panic!() };
    assert_eq!(
        [&*azure.path, &*chat.path],
        ["/openai/v1/responses", "/openai/v1/chat/completions"]
    );
    assert_eq!(newest.body["input"][0], json!({"role": "developer", "content": "Be brief."}));
    assert_eq!(
        (newest.body.get("instructions"), &older.body["instructions"]),
        (None, &json!("Be brief."))
    );
}

#[tokio::test]
async fn ollamas_cloud_is_not_trusted_with_a_schema() {
    let server = Server::start(|seen| say(seen, Said::Call("final_result", json!({"total": 5}))));
    let model = server.model("ollama:gpt-oss:120b-cloud").build().unwrap();
    assert_eq!(
        Agent::<(), Total>::builder()
            .model(model)
            .build()
            .unwrap()
            .run("go")
            .await
            .unwrap()
            .output
            .total,
        5
    );
    assert_eq!(server.seen()[0].body.get("format"), None);
}

#[tokio::test]
async fn local_servers_get_no_repeat_penalty_where_values_are_copied() {
    let server = Server::start(|seen| say(seen, text("ok")));
    for model in ["ollama:qwen3", "llamacpp:qwen3", "vllm:qwen3"] {
        text_agent(&server, model).tool(add {}).build().unwrap().run("go").await.unwrap();
        text_agent(&server, model).build().unwrap().run("go").await.unwrap();
    }
    let has_one = |seen: &Seen| seen.body.to_string().contains(r#""repeat_penalty":1"#);
    assert_eq!(
        Vec::from_iter(server.seen().iter().map(has_one)),
        [true, false, true, false, false, false]
    );
}
