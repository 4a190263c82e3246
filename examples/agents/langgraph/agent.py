"""A shop's support agent: a LangGraph graph of a model and its tools."""

import os

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

PROMPT = "You answer questions about orders. Look an order up before you speak of it. Be brief."


@tool
def order_status(order: int) -> str:
    """Gives the status of an order."""
    return f"order {order} is {'delayed' if order % 2 else 'shipped'}"


model = ChatOpenAI(model=os.environ.get("MODEL", "gpt-5.4-mini")).bind_tools([order_status])


async def think(state: MessagesState) -> dict[str, list[BaseMessage]]:
    return {"messages": [await model.ainvoke([SystemMessage(PROMPT), *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("think", think)
builder.add_node("tools", ToolNode([order_status]))
builder.add_edge(START, "think")
builder.add_conditional_edges("think", tools_condition)
builder.add_edge("tools", "think")
graph = builder.compile()


async def answer(query: str) -> str:
    state = await graph.ainvoke({"messages": [HumanMessage(query)]})
    return str(state["messages"][-1].content)
