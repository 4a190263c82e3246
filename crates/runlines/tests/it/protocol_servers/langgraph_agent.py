"""A LangChain agent for `langgraph dev`."""

import json
import uuid
from typing import TypedDict

import script
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt


class Scripted(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        return generate_from_stream(self._stream(messages))

    def _stream(self, messages, stop=None, run_manager=None, **options):
        said = [message.text for message in messages if message.type == "human"]
        words, tool = script.reply(said, messages[-1].text if messages[-1].type == "tool" else None)
        call = {"name": tool, "args": json.dumps({"order": 7}), "id": uuid.uuid4().hex, "index": 0}
        tokens = {"input_tokens": script.TOKENS_IN, "output_tokens": script.TOKENS_OUT}
        last = AIMessageChunk(
            words[4:],
            tool_call_chunks=[call] if tool else [],
            usage_metadata={**tokens, "total_tokens": sum(tokens.values())},
            response_metadata={"model_name": script.MODEL},
        )
        yield ChatGenerationChunk(message=AIMessageChunk(words[:4]))
        yield ChatGenerationChunk(message=last)


def lookup(order: int):
    """Finds an order."""
    return "shipped"


def refund(order: int):
    """Refunds an order."""
    return "refunded"


def book(order: int):
    """Books a delivery."""
    return str(interrupt("Which day?"))


approval = HumanInTheLoopMiddleware(interrupt_on={"refund": True})
shop = create_agent(Scripted(), [lookup, refund, book], middleware=[approval])


def route(state):
    """A model call that leaves nothing in the state."""
    Scripted().invoke("Classify this.")


def chain(state, *nodes):
    return StateGraph(state).add_sequence(nodes).add_edge(START, nodes[0][0]).compile()


class Question(TypedDict):
    question: str
    answer: str


nested = chain(MessagesState, ("route", route), ("shop", shop))
without_model = chain(Question, ("shout", lambda state: {"answer": state["question"].upper()}))
