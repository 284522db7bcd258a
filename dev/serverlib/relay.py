"""relay.py PORT TARGET_PORT SOURCE: forwards connections on loopback, so that they come from the address SOURCE."""

import asyncio
import sys
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress

LOOPBACK = "127.0.0.1"


async def copy(reader: StreamReader, writer: StreamWriter) -> None:
    with closing(writer), suppress(ConnectionError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


async def serve(port: int, target_port: int, source: str) -> None:
    async def forward(from_caller: StreamReader, to_caller: StreamWriter) -> None:
        with closing(to_caller), suppress(ConnectionError):
            from_target, to_target = await asyncio.open_connection(LOOPBACK, target_port, local_addr=(source, 0))
            await asyncio.gather(copy(from_caller, to_target), copy(from_target, to_caller))

    await (await asyncio.start_server(forward, LOOPBACK, port)).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]))
