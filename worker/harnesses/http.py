"""A small HTTP server on a unix socket, which lives as long as one rollout."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import NamedTuple

import h11

MAX_BODY = 32 << 20


class Response(NamedTuple):
    status: int
    media_type: str
    body: bytes


Handler = Callable[[str, bytes], Awaitable[Response]]  # from a path and a body


@asynccontextmanager
async def serve(socket: Path, handler: Handler) -> AsyncIterator[None]:
    exchanges: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        exchanges.add(exchange := asyncio.create_task(_exchange(reader, writer, handler)))
        exchange.add_done_callback(exchanges.discard)

    with closing(await asyncio.start_unix_server(accept, socket)):
        try:
            yield
        finally:
            for exchange in exchanges:
                exchange.cancel()
            await asyncio.gather(*exchanges, return_exceptions=True)


async def _exchange(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, handler: Handler
) -> None:
    """One request a connection."""
    connection = h11.Connection(h11.SERVER)
    with closing(writer), suppress(h11.ProtocolError, OSError):
        response = await handler(*await _receive(connection, reader))
        headers = [("Content-Type", response.media_type), ("Connection", "close")]
        headers.append(("Content-Length", str(len(response.body))))
        writer.write(connection.send(h11.Response(status_code=response.status, headers=headers)))
        writer.write(connection.send(h11.Data(response.body)))
        await writer.drain()


async def _receive(connection: h11.Connection, reader: asyncio.StreamReader) -> tuple[str, bytes]:
    path, body = "", bytearray()
    while not isinstance(event := connection.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            connection.receive_data(await reader.read(1 << 16))
        elif isinstance(event, h11.Request):
            path = event.target.decode().partition("?")[0]
        elif isinstance(event, h11.Data) and len(body) < MAX_BODY:
            body += event.data
        else:
            raise ConnectionError("The request is too large, or ended early.")
    return path, bytes(body)
