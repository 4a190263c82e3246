use futures_util::future::join_all;
use serde_json::json;

use crate::support::{TestAgent, assert_mentions, soon};

const SHOP: &str = r#"
from __future__ import annotations
import asyncio, dataclasses, datetime, enum, functools, os, sys, threading
from os.path import join
from typing import Annotated, Literal, Optional

print("noise at import")
asyncio.run(asyncio.sleep(0))
party = threading.Barrier(40)

class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"

@dataclasses.dataclass
class Box:
    size: Literal[1, 2]
    inner: Optional[Box] = None

def ship(boxes: list[Box], day: datetime.date, speed: Speed, tip: float = 0.5,
         note: Annotated[str, "For the driver."] = "", rates: Optional[dict[int, bool]] = None):
    """Ships boxes.

    Args:
        boxes: What to send,
            largest first.
        tip (float): In euros.
    """
    os.system("echo noise from a child")
    sys.stdout.write("no newline")
    return {"inner": boxes[0].inner, "weekday": day.weekday(), "speed": speed.name, "tip": tip}

async def double(number: int, /) -> int:
    """Doubles.

    :param number: Any whole number.
    """
    return number * 2
double.read_only = True

@functools.cache
def meet(number: int) -> int:
    party.wait()
    return number

def fail(how: str):
    return {"exit": sys.exit, "die": lambda: os._exit(3), "stop": lambda: next(iter([]))}[how]()

def _hidden(): pass
def main(): pass
"#;

#[tokio::test]
async fn hints_and_docstrings_become_the_schema() {
    let test_agent = TestAgent::new();
    let info = test_agent.python("shop.py", SHOP).await;
    assert_eq!(info.name, "shop");
    assert_eq!(info.tools, ["ship", "double", "meet", "fail"]);
    let ship = test_agent.tool("ship").await.unwrap();
    assert_eq!((ship.spec.description.as_str(), ship.read_only), ("Ships boxes.", false));
    let nullable = |schema| json!({"anyOf": [schema, {"type": "null"}]});
    let size = json!({"type": "integer", "enum": [1, 2]});
    let fields = json!({"size": size, "inner": nullable(json!({"type": "object"}))});
    let item = json!({"type": "object", "properties": fields, "required": ["size"]});
    let properties = json!({
        "boxes": {"type": "array", "items": item, "description": "What to send, largest first."},
        "day": {"type": "string", "format": "date"},
        "speed": {"type": "string", "enum": ["slow", "fast"]},
        "tip": {"type": "number", "default": 0.5, "description": "In euros."},
        "note": {"type": "string", "description": "For the driver.", "default": ""},
        "rates": nullable(json!({"type": "object", "additionalProperties": {"type": "boolean"}})),
    });
    assert_eq!(ship.spec.parameters["properties"], properties);
    assert_eq!(ship.spec.parameters["required"], json!(["boxes", "day", "speed"]));
    let double = test_agent.tool("double").await.unwrap();
    assert!(double.read_only);
    assert_eq!(double.spec.parameters["properties"]["number"]["description"], "Any whole number.");
}

#[tokio::test]
async fn arguments_arrive_typed_and_prints_do_no_harm() {
    let test_agent = TestAgent::new();
    test_agent.python("shop.py", SHOP).await;
    let boxes = json!([{"size": 2, "inner": {"size": 1}}]);
    let order = json!({"boxes": boxes, "day": "2026-01-06", "speed": "fast", "tip": 2});
    let shipped =
        r#"{"inner": {"size": 1, "inner": null}, "weekday": 1, "speed": "FAST", "tip": 2.0}"#;
    assert_eq!(test_agent.call("ship", order).await.unwrap(), shipped);
    assert_eq!(test_agent.call("double", json!({"number": "21"})).await.unwrap(), "42");
    for (arguments, problem) in [
        (json!({}), "`number` is missing"),
        (json!({"number": 1.5}), "`number`: expected integer, got 1.5"),
        (json!({"number": true}), "`number`: expected integer, got true"),
        (json!({"number": 1, "x": 1}), "`x` is unknown"),
    ] {
        assert_mentions(test_agent.call("double", arguments).await.unwrap_err(), problem);
    }
}

#[tokio::test]
async fn blocking_calls_run_side_by_side() {
    let test_agent = TestAgent::new();
    test_agent.python("shop.py", SHOP).await;
    let answers =
        soon(join_all((0..40).map(|n| test_agent.call("meet", json!({"number": n}))))).await;
    assert_eq!(answers, (0..40).map(|n| Ok(n.to_string())).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_failure_is_a_tool_error_and_a_dead_process_is_restarted() {
    let test_agent = TestAgent::new();
    test_agent.python("shop.py", SHOP).await;
    for (how, said) in [
        ("?", "KeyError: '?' ("),
        ("?", "shop.py, line 47)"),
        ("exit", "SystemExit"),
        ("stop", "StopIteration"),
        ("die", "the call failed in the plugin shop: the process ended (exit status: 3)"),
    ] {
        assert_mentions(
            soon(test_agent.call("fail", json!({"how": how}))).await.unwrap_err(),
            said,
        );
        assert_eq!(test_agent.call("double", json!({"number": 1})).await.unwrap(), "2");
    }
}

#[tokio::test]
async fn an_object_is_named_by_import_path_or_by_file() {
    let test_agent = TestAgent::new();
    let code = "\u{feff}def a(): return 1\r\ndef b(): return 2\r\ndef c(): return 3\r\nboth = [c]";
    test_agent.write("plugin_tools.py", code);
    for (reference, tool) in
        [("plugin_tools:a", "a"), ("plugin_tools.b", "b"), ("plugin_tools.py:both", "c")]
    {
        let info = test_agent.load(reference).await.unwrap();
        assert_eq!((info.name.as_str(), info.tools), (reference, vec![tool.to_owned()]));
    }
    assert_mentions(test_agent.load("plugin_tools").await.unwrap_err(), "both have a tool named a");
    assert_mentions(test_agent.load("plugin_tools:a").await.unwrap_err(), "already loaded");
    let info =
        test_agent.python("json.py", "import json\ndef dump(): return json.dumps([1])").await;
    assert_eq!(info.name, "json");
    assert_eq!(test_agent.call("dump", json!({})).await.unwrap(), "[1]");
}

#[tokio::test]
async fn names_that_only_look_special_do_no_harm() {
    let test_agent = TestAgent::new();
    test_agent.write("uuid.py", "raise SystemExit");
    let code = "from textwrap import dedent as observe\nclass Gauge:\n  def observe(self): pass";
    let info = test_agent.python("p.py", &format!("{code}\ndef tool(): pass")).await;
    assert_eq!((info.tools, info.hooks), (vec!["tool".to_owned()], vec![]));
}

#[tokio::test]
async fn what_cannot_load_says_why() {
    let test_agent = TestAgent::new();
    test_agent.write("broken.py", "def f(:");
    test_agent.write("empty.py", "VALUE = 1");
    for (reference, reason) in [
        ("absent.py", "there is no file"),
        ("absent:tool", "No module named 'absent'"),
        ("broken.py", "broken.py, line 1)"),
        ("empty.py", "it has no tools or hooks"),
        ("empty:VALUE", "VALUE is not a function"),
    ] {
        assert_mentions(test_agent.load(reference).await.unwrap_err(), reason);
    }
    let test_agent = TestAgent::with(&[("RUNLINES_PYTHON", "no-such-python")]);
    assert_mentions(test_agent.load("a.py").await.unwrap_err(), "cannot start `no-such-python`");
}

#[tokio::test]
#[ignore = "needs RUNLINES_TEST_PYTHON"]
async fn langchain_tools_and_pydantic_models_work() {
    let test_agent = TestAgent::with_packages();
    let code = r#"
from langchain_core.tools import BaseTool, ToolException, tool
from pydantic import BaseModel

class Address(BaseModel):
    city: str
class Order(BaseModel):
    to: Address

@tool("order_city")
def city(order: Order) -> str:
    """Where an order goes."""
    return order.to.city

class Stock(BaseTool):
    name: str = "stock"
    description: str = "Counts."
    handle_tool_error: bool = True
    def _run(self, item: str) -> str:
        raise ToolException(f"no {item}")
stock = Stock()

def plain(order: Order) -> Address:
    return order.to
"#;
    assert_eq!(test_agent.python("chain.py", code).await.tools, ["order_city", "stock", "plain"]);
    let spec = test_agent.tool("order_city").await.unwrap().spec;
    assert_eq!(spec.description, "Where an order goes.");
    let city = "/properties/order/properties/to/properties/city/type";
    assert_eq!(spec.parameters.pointer(city).unwrap(), "string");
    let plain = test_agent.tool("plain").await.unwrap().spec.parameters;
    assert_eq!(plain["$defs"]["Address"]["required"], json!(["city"]));
    let order = json!({"order": {"to": {"city": "Łódź"}}});
    assert_eq!(test_agent.call("order_city", order.clone()).await.unwrap(), "Łódź");
    assert_eq!(test_agent.call("plain", order).await.unwrap(), r#"{"city": "Łódź"}"#);
    assert_eq!(test_agent.call("stock", json!({"item": "tea"})).await.unwrap_err(), "no tea");
    assert_mentions(test_agent.call("order_city", json!({})).await.unwrap_err(), "ValidationError");
    test_agent.plugins.unload("chain").await.unwrap();
    assert_eq!(test_agent.load("chain:city").await.unwrap().tools, ["order_city"]);
}
