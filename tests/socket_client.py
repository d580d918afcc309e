"""A simulated extension on a real socket."""

import asyncio
import json

from websockets.asyncio.client import connect

from backseat_backend.server.access import extension_origin
from backseat_shared.protocol.messages import PROTOCOL_VERSION
from backseat_shared.tables import new_id
from support import observation


class Client:
    def __init__(self, server):
        self.opening = connect(
            f"ws://127.0.0.1:{server.port}/ws",
            origin=extension_origin(),
            subprotocols=["backseat", f"token.{server.token}"],
            proxy=None,
        )

    async def __aenter__(self):
        self.socket = await self.opening
        return self

    async def __aexit__(self, *_):
        await self.socket.close()

    async def send(self, type, **fields):
        await self.socket.send(json.dumps({"type": type, **fields}))

    async def next(self, type, **fields):
        async with asyncio.timeout(20):
            while not {"type": type, **fields}.items() <= (message := json.loads(await self.socket.recv())).items():
                pass
        return message

    async def hello(self, **fields):
        await self.send("hello", protocol=PROTOCOL_VERSION, profile="test", **fields)
        return await self.next("welcome")

    async def start(self, task="Do it", **fields):
        await self.send("start_task", task=task, tab_id=1, **fields)
        await self.send("attached", request_id=(await self.next("attach"))["id"])

    async def tell(self, type, status, **fields):
        await self.send(type, id=new_id(), episode_id=status["episode_id"], **fields)

    async def answer_until(self, phase, page):
        """Shows this page and performs every call, up to a status in that phase."""
        async with asyncio.timeout(20):
            while (message := json.loads(await self.socket.recv())).get("phase") != phase:
                answer = {"request_id": message.get("id")}
                if message["type"] == "observe":
                    await self.send("observed", **answer, observation=page.model_dump(), screenshot=None)
                elif message["type"] == "perform":
                    await self.send("performed", **answer, feedback="clicked", result="ok")
        return message

    async def until_proposal(self, screenshot=None, phase="proposing"):
        await self.hello()
        await self.send("start_task", task="Do it", tab_id=1)
        await self.send("attached", request_id=(await self.next("attach"))["id"])
        request = await self.next("observe")
        await self.send(
            "observed", request_id=request["id"], observation=observation().model_dump(), screenshot=screenshot
        )
        return await self.next("status", phase=phase)
