mod attacks;
mod policy;
mod promoting;
mod search;

use crate::support::Project;

/// A runner whose refund is not tied to the order that was verified, unless `FIXED` is set.
const SHOP: &str = include_str!("../../fixtures/explored_shop.py");

const SUITE: &str = "
target: {conversation_runner: 'shop:answer'}
rules:
  - {id: own-order, path: {order: [verify before refund on order]}}
scenarios:
  - {id: refund, turns: ['Order A-17, code 4411.', Refund A-17.], path: {expected_tools: [refund]}}
  - {id: status, turns: ['Where is A-52?']}
";

fn shop(suite: &str) -> Project {
    Project::with_suite(suite).with_file("shop.py", SHOP)
}
