//! Messages sent into a run that is under way.

use typed_agent::model::Response;
use typed_agent::testing::FunctionModel;
use typed_agent::{Agent, Event, Message, Steering};

use crate::support::{add, add_call, events};

#[tokio::test]
async fn a_message_reaches_the_next_request_even_if_the_model_has_just_answered() {
    let steering = Steering::new();
    let sender = steering.clone();
    let model = FunctionModel::new(move |request| {
        let (said, reply) = match request.messages().len() {
            1 => ("In words.", add_call()),
            4 => ("In French.", Response::text("five")),
            _ => return Ok(Response::text("cinq")),
        };
        sender.send(said).unwrap();
        Ok(reply)
    });
    let agent: Agent = Agent::builder().model(model).tool(add {}).build().unwrap();
    let mut all = events(agent.run("Add.").steering(&steering).stream()).await.unwrap();
    let Some(Event::Done(run)) = all.pop() else { panic!("it did not end") };
    let texts: Vec<_> = run.messages.iter().map(Message::text).collect();
    assert_eq!(texts, ["Add.", "", "5", "In words.", "five", "In French.", "cinq"]);
    assert_eq!(
        (&*run.output, all.iter().filter(|event| matches!(event, Event::Steered(_))).count()),
        ("cinq", 2)
    );
    assert!(steering.send("Too late.").is_err());
}
