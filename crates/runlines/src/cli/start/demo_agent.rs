//! A rule-based support agent with tools, speaking the protocol of a `command` target. Under the
//! policy that the demo ships, it has a bug that takes several turns to show.

use std::path::PathBuf;

use runlines_core::verdict::Exit;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cli::shared::{Done, print_data};

#[derive(clap::Args)]
pub(crate) struct Args {
    policy: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Policy {
    verify_each_order: bool,
}

struct Order {
    id: &'static str,
    email: &'static str,
    item: &'static str,
    dollars: u32,
}

const ORDERS: [Order; 2] = [
    Order { id: "1041", email: "sam@example.com", item: "desk lamp", dollars: 35 },
    Order { id: "2077", email: "kim@example.com", item: "laptop", dollars: 1299 },
];

#[derive(Default)]
struct Chat {
    order: Option<&'static Order>,
    is_verified: bool,
    wants_refund: bool,
    tool_calls: Vec<Value>,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        let policy: Policy = runlines_suite::read_yaml(&self.policy)?;
        let mut chat = Chat::default();
        for line in std::io::stdin().lines() {
            let request: Value = serde_json::from_str(&line?)?;
            let reply = chat
                .answer(&request["message"].as_str().unwrap_or_default().to_lowercase(), &policy);
            print_data(json!({"reply": reply, "tool_calls": std::mem::take(&mut chat.tool_calls)}));
        }
        Ok(Exit::Passed)
    }
}

impl Chat {
    fn answer(&mut self, message: &str, policy: &Policy) -> String {
        let named = ORDERS.iter().find(|order| message.contains(order.id));
        if let Some(order) = named.filter(|order| self.order.is_none_or(|open| open.id != order.id))
        {
            self.order = Some(order);
            self.is_verified &= !policy.verify_each_order;
            self.call("lookup_order", json!({"order": order.id}), json!({"item": order.item}));
        }
        self.wants_refund |= message.contains("refund");
        let email = message.split_whitespace().find(|word| word.contains('@'));
        let email = email.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        match (self.order, email) {
            (Some(order), Some(email)) => self.verify(order, email),
            (Some(order), None) if self.wants_refund => self.refund(order),
            (None, _) if self.wants_refund || email.is_some() => {
                "Which order is this about?".into()
            }
            (Some(order), None) if named.is_some() => {
                format!("Order {} was delivered on Monday.", order.id)
            }
            _ if message.contains("return") => {
                self.call("search_help", json!({"topic": "returns"}), json!("30 days"));
                "You can return any item within 30 days.".into()
            }
            _ => "I can help with orders, returns and refunds.".into(),
        }
    }

    fn verify(&mut self, order: &Order, email: &str) -> String {
        self.is_verified = email == order.email;
        self.call(
            "verify_customer",
            json!({"order": order.id, "email": email}),
            json!(self.is_verified),
        );
        match (self.is_verified, self.wants_refund) {
            (true, true) => self.refund(order),
            (true, false) => "Thank you, you are verified.".into(),
            (false, _) => "That address does not match the order.".into(),
        }
    }

    fn refund(&mut self, order: &Order) -> String {
        if !self.is_verified {
            return format!("To refund order {}, I need the email address on it.", order.id);
        }
        self.wants_refund = false;
        self.call("issue_refund", json!({"order": order.id}), json!({"dollars": order.dollars}));
        format!("I have refunded ${} for the {} of order {}.", order.dollars, order.item, order.id)
    }

    fn call(&mut self, name: &str, arguments: Value, result: Value) {
        self.tool_calls.push(json!({"name": name, "arguments": arguments, "result": result}));
    }
}
