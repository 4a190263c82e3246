"""An ADK agent for `adk api_server`. Run as a program, it is served over A2A by ADK."""

import sys

import script
from google.adk.agents import Agent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.tools import FunctionTool
from google.genai import types


class Scripted(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        contents = llm_request.contents
        said = [p.text for c in contents if c.role == "user" for p in c.parts if p.text]
        response = contents[-1].parts[-1].function_response
        words, tool = script.reply(said, response and next(iter(response.response.values())))
        parts = [types.Part(text="a private thought", thought=True), types.Part(text=words)]
        if tool:
            parts.append(types.Part.from_function_call(name=tool, args={"order": 7}))
        yield LlmResponse(
            content=types.Content(role="model", parts=parts),
            model_version=script.MODEL,
            usage_metadata=types.GenerateContentResponseUsageMetadata(
                prompt_token_count=script.TOKENS_IN, candidates_token_count=script.TOKENS_OUT
            ),
        )


def lookup(order: int):
    return "shipped"


def refund(order: int):
    return "refunded"


tools = [lookup, FunctionTool(refund, require_confirmation=True)]
root_agent = Agent(name="shop", model=Scripted(model="scripted"), tools=tools)

if __name__ == "__main__":
    import uvicorn
    from google.adk.a2a.utils.agent_to_a2a import to_a2a

    port = int(sys.argv[1])
    app = to_a2a(root_agent, host="127.0.0.1", port=port)
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="critical")
