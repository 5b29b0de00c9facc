"""A LangGraph chat agent with long-term memory.

pip install langgraph langchain-openai
python agent.py MODEL
"""

import sys

from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from pyramid import Memory

ROLES = {"human": "user", "ai": "assistant", "tool": "tool"}


def build(memory, model):
    def respond(state: MessagesState):
        # Memory goes to the model and not into the state, so no checkpoint keeps what is later forgotten.
        context = memory.context(query=state["messages"][-1].text[-2000:])
        return {"messages": [model.invoke([SystemMessage(context), *state["messages"]])]}

    def record(state: MessagesState, config: RunnableConfig):
        # With their ids, messages are stored once, however often the graph is resumed or replayed.
        thread = config["configurable"]["thread_id"]
        for message in state["messages"]:
            if message.type in ROLES and message.text.strip():
                memory.append(
                    message.text, role=ROLES[message.type], conversation=thread, external_id=message.id
                )

    graph = StateGraph(MessagesState).add_sequence([respond, record]).add_edge(START, "respond")
    return graph.compile(checkpointer=InMemorySaver())


if __name__ == "__main__":
    with Memory() as memory:
        agent = build(memory, ChatOpenAI(model=sys.argv[1]))
        for line in sys.stdin:
            state = agent.invoke(
                {"messages": [("user", line.strip())]}, {"configurable": {"thread_id": "terminal"}}
            )
            print(state["messages"][-1].text)
