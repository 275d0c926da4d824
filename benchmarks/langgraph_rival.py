"""LangGraph's side of overhead.py, which runs it as `langgraph_rival.py TASKS CONCURRENCY`.

It prints the seconds that `invoke` took. One node fanned out with `Send`, on threads, is as quick
as a node for each task, and quicker than the async API. Durability is the default, which saves
each task's result in the background.
"""

import json
import operator
import subprocess
import sys
import tempfile
import time
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    replies: Annotated[list[str], operator.add]


class Task(TypedDict):
    prompt: str


def call(task: Task) -> State:
    done = subprocess.run(
        ["claude", "-p"], input=task["prompt"].encode(), capture_output=True, check=True
    )
    return {"replies": [json.loads(done.stdout.splitlines()[-1])["result"]]}


def main() -> None:
    tasks, concurrency = map(int, sys.argv[1:])
    builder = StateGraph(State)
    builder.add_node("call", call)
    builder.add_conditional_edges(
        START, lambda _: [Send("call", {"prompt": f"Do task {n}."}) for n in range(tasks)]
    )
    config = {"max_concurrency": concurrency, "configurable": {"thread_id": "run"}}
    with SqliteSaver.from_conn_string(f"{tempfile.mkdtemp()}/checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        began = time.perf_counter()
        state = graph.invoke({"replies": []}, config)
        print(time.perf_counter() - began)
    assert state["replies"] == ["DONE"] * tasks


if __name__ == "__main__":
    main()
