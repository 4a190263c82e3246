"""A support desk in LangGraph: two subgraphs, of which triage hands refunds to billing."""

import os

from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime, tools_condition
from langgraph.types import Command

model = ChatOpenAI(model=os.environ.get("MODEL", "gpt-5.4-mini"))


@tool
def order_status(order: int) -> str:
    """Gives the status of an order."""
    return f"order {order} has shipped"


@tool
def refund(order: int) -> str:
    """Refunds an order."""
    return f"order {order} is refunded"


@tool
def transfer_to_billing(runtime: ToolRuntime) -> Command:
    """Hands the customer to billing."""
    done = ToolMessage("Transferred.", tool_call_id=runtime.tool_call_id)
    messages = [*runtime.state["messages"], done]
    return Command(goto="billing", update={"messages": messages}, graph=Command.PARENT)


def agent(prompt, tools):
    def think(state: MessagesState):
        reply = model.bind_tools(tools).invoke([SystemMessage(prompt), *state["messages"]])
        return {"messages": [reply]}

    loop = StateGraph(MessagesState).add_node(think).add_node(ToolNode(tools))
    loop.add_edge(START, "think").add_conditional_edges("think", tools_condition)
    return loop.add_edge("tools", "think").compile()


TRIAGE = "You answer questions about orders. Hand refunds to billing."
builder = StateGraph(MessagesState)
builder.add_node("triage", agent(TRIAGE, [order_status, transfer_to_billing]))
builder.add_node("billing", agent("You refund orders.", [refund]))
graph = builder.add_edge(START, "triage").compile()


def answer(query: str) -> str:
    return graph.invoke({"messages": [("user", query)]})["messages"][-1].text
