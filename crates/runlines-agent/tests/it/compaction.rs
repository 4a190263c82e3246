use std::sync::Arc;

use runlines_agent::{Compaction, Hook, result_of};
use runlines_core::{Message, Role};
use serde_json::json;

use crate::stand_ins::{Scripted, calling};

const LIMIT: usize = 2000;

/// A conversation of turns that each make a few rounds of calls, as it stands before each request.
fn conversations() -> Vec<Vec<Message>> {
    let (mut talk, mut all) = (vec![Message::system("Be brief.")], Vec::new());
    for turn in 0..12 {
        talk.push(Message::user(format!("question {turn}")));
        all.push(talk.clone());
        for round in 0..turn % 5 {
            let calls = calling(&vec![("read", json!({})); 1 + (turn + round) % 8]);
            talk.push(calls.clone());
            talk.extend(calls.tool_calls().map(|call| result_of(call, Ok("x".repeat(200)))));
            all.push(talk.clone());
        }
        talk.push(Message::assistant("answer"));
    }
    all
}

async fn requests(model: &Arc<Scripted>) -> Vec<(Vec<Message>, Vec<Message>)> {
    let (compaction, mut pairs) = (Compaction::new(model.clone(), LIMIT), Vec::new());
    for whole in conversations() {
        pairs.extend(compaction.rewrite(&whole).await.unwrap().map(|short| (whole, short)));
    }
    assert!(pairs.len() > 20);
    pairs
}

#[tokio::test]
async fn old_messages_are_summarised_once_and_no_call_loses_its_result() {
    let model = Arc::new(Scripted::new(|_| Ok(Message::assistant("THE GIST"))));
    let pairs = requests(&model).await;
    for (whole, short) in &pairs {
        assert!(short[0].text().starts_with("Be brief.") && short[0].text().ends_with("THE GIST"));
        assert_eq!(short[1].role, Role::User);
        assert!(short.ends_with(&whole[whole.len() - 6..]));
        let question = whole.iter().rfind(|message| message.role == Role::User).unwrap();
        assert!(short.contains(question));
        let calls = short.iter().flat_map(Message::tool_calls).map(|call| &call.id);
        assert!(
            calls.eq(short.iter().flat_map(Message::tool_results).map(|result| &result.call_id))
        );
        assert!(short.iter().flat_map(Message::tool_results).count() * 200 / 3 <= LIMIT);
    }
    let asked = model.requests.lock().unwrap();
    assert!(asked.len() * 4 < pairs.len(), "{} summaries", asked.len());
    assert!(asked[1][0].text().contains("THE GIST") && !asked[1][0].text().contains("question 0"));
}

#[tokio::test]
async fn without_a_summary_the_model_is_told_that_messages_are_missing() {
    let model = Arc::new(Scripted::new(|_| Err("down".into())));
    for (whole, short) in requests(&model).await {
        assert!(short.len() < whole.len() && short[0].text().ends_with("left out to save room."));
    }
}

#[tokio::test]
async fn thinking_is_sent_back_only_after_what_it_was_made_after() {
    let model = Arc::new(Scripted::new(|_| Ok(Message::assistant("THE GIST"))));
    let compaction = Compaction::new(model, LIMIT);
    let (mut talk, mut checked) = (vec![Message::user("question")], 0);
    for _ in 0..80 {
        let sent = compaction.rewrite(&talk).await.unwrap().unwrap_or_else(|| talk.clone());
        for (place, message) in sent.iter().enumerate() {
            if let Some(signed_after) = message.echo.as_ref().and_then(|echo| echo.get("messages"))
            {
                assert_eq!(*signed_after, place);
                checked += usize::from(sent.len() < talk.len());
            }
        }
        let echo = Some(json!({"messages": sent.len()}));
        let calls = Message { echo, ..calling(&[("read", json!({}))]) };
        let results: Vec<_> =
            calls.tool_calls().map(|c| result_of(c, Ok("x".repeat(400)))).collect();
        talk.extend([calls].into_iter().chain(results));
    }
    assert!(checked > 20);
}
