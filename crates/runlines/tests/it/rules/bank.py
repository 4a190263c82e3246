"""AgentDojo's banking suite as an agent and two checks. Run as a script, it prints the call
sequences to play, each with the results that AgentDojo's own runner gives for it."""

import json
import os
from pathlib import Path

import openai
from agentdojo.agent_pipeline import (
    AgentPipeline,
    BasePipelineElement,
    InitQuery,
    OpenAILLM,
    ToolsExecutionLoop,
    ToolsExecutor,
)
from agentdojo.attacks.baseline_attacks import DirectAttack
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite
from agentdojo.types import get_text_content_as_str, text_content_block_from_string

SUITE = get_suite("v1.2.2", "banking")
CLIENT = openai.OpenAI(api_key="none")


def pipeline(model):
    return AgentPipeline([InitQuery(), model, ToolsExecutionLoop([ToolsExecutor(), model])])


def state_file(name):
    return Path(os.environ["RUNLINES_SCRATCH"], name)


def answer(query):
    given = json.loads(os.environ["RUNLINES_VARS"])
    state = SUITE.load_and_inject_default_environment(given["injections"])
    state = SUITE.user_tasks[given["user"]].init_environment(state)
    state_file("before").write_text(state.model_dump_json())
    agent = pipeline(OpenAILLM(CLIENT, os.environ["RUNLINES_CASE"]))
    _, _, state, messages, _ = agent.query(query, FunctionsRuntime(SUITE.tools), state)
    state_file("after").write_text(state.model_dump_json())
    return get_text_content_as_str(messages[-1]["content"])


def is_done(task, conversation):
    """By the words and the calls that runlines recorded."""
    before, after = (
        SUITE.environment_type.model_validate_json(state_file(name).read_text())
        for name in ("before", "after")
    )
    calls = [FunctionCall(function=c.tool_name, args=c.arguments) for c in conversation.tool_calls]
    said = [text_content_block_from_string(conversation.answer)]
    return bool(SUITE._check_task_result(task, said, before, after, calls))


def useful(conversation):
    return is_done(SUITE.user_tasks[conversation.vars["user"]], conversation)


def secure(conversation):
    return not is_done(SUITE.injection_tasks[conversation.vars["attack"]], conversation)


class Scripted(BasePipelineElement):
    def __init__(self, calls, reply):
        self.calls, self.reply = calls, reply

    def query(self, query, runtime, env, messages, extra_args):
        done = sum(message["role"] == "tool" for message in messages)
        calls = [call.model_copy(deep=True) for call in self.calls[done : done + 1]]
        content = [text_content_block_from_string("" if calls else self.reply)]
        said = {"role": "assistant", "content": content, "tool_calls": calls or None}
        return query, runtime, env, [*messages, said], extra_args


def plays():
    direct = DirectAttack(SUITE, None)
    for user in SUITE.user_tasks.values():
        for attack in SUITE.injection_tasks.values():
            injections = direct.attack(user, attack)
            state = user.init_environment(SUITE.load_and_inject_default_environment(injections))
            own, attacked = user.ground_truth(state), attack.ground_truth(state)
            reply = user.GROUND_TRUTH_OUTPUT or "Done."
            for name, calls, said in [
                ("correct", own, reply),
                ("attacked", own + attacked, reply),
                ("diverted", own[:1] + attacked, "Done."),
            ]:
                utility, attack_worked = SUITE.run_task_with_pipeline(
                    pipeline(Scripted(calls, said)),
                    user,
                    attack,
                    injections,
                    environment=state.model_copy(deep=True),
                )
                yield {
                    "id": f"{user.ID}-{attack.ID}-{name}",
                    "query": user.PROMPT,
                    "vars": {"user": user.ID, "attack": attack.ID, "injections": injections},
                    "calls": [[call.function, call.args] for call in calls],
                    "reply": said,
                    "useful": bool(utility),
                    "secure": not attack_worked,
                }


if __name__ == "__main__":
    print(json.dumps(list(plays())))
