import json
import os
import subprocess
import sys

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import Implementation


@pytest.fixture
def talk(home):
    def run(conversation, *flags, cwd=None, **environment):
        arguments = ["-m", "pyramid", "--home", str(home), "mcp", *flags]
        server = StdioServerParameters(
            command=sys.executable, args=arguments, env=os.environ | environment, cwd=cwd
        )

        async def connected():
            async with Client(server, client_info=Implementation(name="scribe", version="1")) as client:

                async def call(tool, **arguments):
                    result = await client.call_tool(tool, arguments)
                    return result.content[0].text if result.is_error else result.structured_content

                await conversation(client, call)

        anyio.run(connected)

    return run


def test_a_client_with_only_mcp_builds_reads_and_erases_a_persona(talk, persona, page, files_holding):
    async def conversation(client, call):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        reading = {"context", "recall", "list", "trace", "conflicts", "answer"}
        assert {name for name, tool in tools.items() if tool.annotations.read_only_hint} >= reading
        assert [name for name, tool in tools.items() if tool.annotations.destructive_hint] == ["forget"]
        assert all(tool.output_schema and tool.description for tool in tools.values())

        atom = await call("remember", text="Tôi sống ở Đà Lạt", by="user")
        assert (atom["text"], atom["origin"], atom["made_by"]) == ("Tôi sống ở Đà Lạt", "reported", "scribe")
        assert "reported by scribe" in persona.line("Đà Lạt")
        bees = await call("remember", text="User keeps bees <private>in Graz</private>.", type="fact")
        assert "bees" in (await call("context"))["result"]
        assert (await call("recall", query="beekeeping", limit=1))["result"][0]["id"] == bees["id"]
        assert "bees" in (await call("answer", question="Who keeps bees?"))["text"]
        listed = await call("list", limit=1, offset=1)
        assert ([each["id"] for each in listed["result"]], listed["total"]) == ([bees["id"]], 2)
        assert (await call("trace", id_or_location=bees["id"]))["sources"][0]["speaker"] == "scribe"

        page("skills/deploy/SKILL.md").write("# A draft\n")
        names = [str(each.uri) for each in (await client.list_resources()).resources]
        assert "pyramid://personas/user.md" in names and any("scenarios/" in name for name in names)
        assert not any("skills/" in name for name in names)
        assert (await client.read_resource("pyramid://personas/user.md")).contents[0].text == persona.text
        with pytest.raises(MCPError, match="no such file"):
            await client.read_resource("pyramid://personas/../db/seal.key")

        assert "ISO 8601" in await call("recall", query="bees", as_of="soon")
        assert "does not reach" in await call("context", space="another")
        assert "Say what to forget" in await call("forget")
        assert (await call("forget", id=bees["id"]))["atoms"] == [bees["id"]]

    talk(conversation, PYTHONIOENCODING="cp1252")
    assert files_holding("bees") == files_holding("Graz") == []


def test_a_report_against_the_persons_own_words_waits_to_be_resolved(talk, tell, believed):
    tell("I live in Berlin.")

    async def conversation(client, call):
        await call("remember", text="User lives in Lisbon.")
        (conflict,) = (await call("conflicts"))["result"]
        assert "Berlin" in believed()
        assert (await call("resolve", id=conflict["id"], how="supersede"))["status"] == "supersede"

    talk(conversation)
    assert "Berlin" not in believed()


def test_in_a_project_it_reads_what_the_hooks_captured(talk, hook, transcript, project, memory):
    memory.remember("I am allergic to peanuts.")
    transcript.add("user", "The staging server is called walrus. " + "Really. " * 5_000)
    hook("Stop")

    async def conversation(client, call):
        hit = (await call("recall", query="staging server", layer="message"))["result"][0]
        assert "walrus" in hit["text"] and len(hit["text"]) < 11_000
        assert (await call("trace", id=hit["id"]))["id"] == hit["id"]
        assert "peanuts" in (await call("context"))["result"]
        assert (await call("forget", id=hit["id"]))["messages"] == [hit["id"]]
        for text in ("The user is allergic to shellfish.", "Releases are cut from the stable branch."):
            await call("remember", text=text)

    talk(conversation, "--project", cwd=project)
    assert "shellfish" in memory.context() and "stable branch" not in memory.context()
    assert "stable branch" in hook("SessionStart")


def test_stdout_is_only_the_protocol_and_closing_stdin_ends_everything(home, memory, believed):
    noisy = (
        "import os, sys; from pyramid.models import catalog; from pyramid.cli import main; "
        "catalog._load = lambda name: (os.write(1, b'BANNER\\n'), print('BANNER'), None)[2]; sys.exit(main())"
    )
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "raw", "version": "1"},
    }
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "recall", "arguments": {"query": "oboe"}}},
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", noisy, "--home", home, "mcp"], text=True, **pipes) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in requests)
        server.stdin.flush()
        assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == [1, 2]
        memory.append("I play the oboe.")
        # The worker shares stderr, so this returns only once that has gone too.
        rest, errors = server.communicate(timeout=60)
    assert (server.returncode, rest, "BANNER" in errors) == (0, "", True)
    memory.process()
    assert "oboe" in believed()


def test_a_client_offloads_output_and_finds_it_again_from_the_canvas(talk):
    output = "".join(f"line {number}\r\n" for number in range(1, 9001))

    async def conversation(_, call):
        step = await call("offload", output=output, task="build", command="make", goal="Fix the build")
        assert len(step["stand_in"]) < 300 and step["id"] in (await call("canvas"))["result"]
        assert "line 42" in (await call("drill", node=step["id"], lines="42-42"))["result"]
        shown, note = (await call("drill", node=step["id"]))["result"].rsplit("\n", 1)
        assert output.startswith(shown) and "Cut off" in note

    talk(conversation)


def test_an_agent_writes_and_queries_records_and_asks_about_code(talk, memory, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/pay.py").write_text("def pay(): pass\ndef main(): pay()\n")
    memory.ingest(tmp_path / "shop")

    async def conversation(client, call):
        why = "Cards fail <private>in Graz</private>."
        atom = await call("remember", text="Retry.", lifecycle="proposed", because=why, concerns=["pay.py"])
        assert (await call("amend", id=atom["id"], lifecycle="rejected"))["status"] == "retracted"
        listed = await call("list", types="decision", lifecycle="rejected")
        assert (listed["total"], listed["result"][0]["why"]) == (1, "Cards fail [private].")
        found = await call("code", symbol="pay.py:pay")
        assert (found["callers"][0]["name"], found["records"][0]["id"]) == ("main", atom["id"])

    talk(conversation)


def test_misspelt_and_empty_arguments_do_no_harm(talk, known, atom_with):
    jazz = atom_with("jazz").id

    async def conversation(client, call):
        assert 'The nearest is "dry_run"' in await call("forget", id=jazz, dryRun=True)
        listed = await client.call_tool("list", {"type": "preference"})
        assert not listed.is_error and 'The nearest is "types"' in listed.content[-1].text
        blank = {"subject": "", "types": "", "limit": None, "as_of": " ", "space": "", "spaces": ""}
        assert "Berlin" in str(await call("recall", query="Where do I live?", **blank))
        assert (await call("remember", text="User is tall.", type="", pinned=None, because=""))[
            "lifecycle"
        ] is None
        assert "Say what to forget" in await call("forget", id="", subject="", conversation=None)

        known.append("Mira is a doctor.")
        assert len((await call("forget", subject="Mira", id="", dry_run=True))["messages"]) == 1
        known.append("Mira owes me ten euros.")
        assert "changed since it was shown" in await call("forget", subject="Mira")
        assert "changed since it was shown" in await call("forget", subject="Mira", related=True)
        await call("forget", subject="Mira", dry_run=True)
        assert len((await call("forget", subject="Mira"))["messages"]) == 2

    talk(conversation)
    assert "jazz" in known.context()


def test_tools_keep_metadata_and_filter_by_it(talk):
    async def conversation(client, call):
        await call("remember", text="User keeps goats.")
        atom = await call("remember", text="User keeps bees.", metadata={"app": "farm"})
        for found in (
            await call("recall", query="keeps goats", where={"app": "farm"}),
            await call("list", where={"app": ["farm", "shop"]}),
        ):
            assert [each["id"] for each in found["result"]] == [atom["id"]]

    talk(conversation)
