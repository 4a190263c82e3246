"""The benchmark's conversation, written for Inspect AI."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, Model, get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

REPLIES = 4


def role(name: str) -> Model:
    return get_model(f"openai-api/bench/{name}")


async def ask(name: str, state: TaskState) -> str:
    transcript = "\n".join(f"{message.role}: {message.text}" for message in state.messages)
    prompt = [ChatMessageSystem(content="Be brief."), ChatMessageUser(content=transcript)]
    return (await role(name).generate(prompt)).completion


@solver
def conversation() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        for reply in range(1, REPLIES + 1):
            state = await generate(state)
            await ask("observer", state)
            if reply < REPLIES:
                state.messages.append(ChatMessageUser(content=await ask("tester", state)))
        return state

    return solve


@scorer(metrics=[accuracy()])
def graded() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        return Score(value=CORRECT if "pass" in await ask("grader", state) else INCORRECT)

    return score


@task
def bikes(conversations: int) -> Task:
    samples = [Sample(input="How much is a bike?") for _ in range(conversations)]
    return Task(dataset=samples, solver=conversation(), scorer=graded())
