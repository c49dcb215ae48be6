"""One attempt at a request over HTTP, in whichever dialect the model accepts."""

import asyncio
import time
import warnings
from collections.abc import Mapping
from typing import Any, cast

import httpx2
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import UnsupportedSettingWarning
from pydantic_ai.models import Model as SdkModel
from pydantic_ai.settings import ModelSettings

from worker.models import failures, providers, wire
from worker.models.dialect import Dialect, with_shorter_reply
from worker.models.retries import TransientError
from worker.models.types import Endpoint, ModelError, Reply, Request

# Leaving out a temperature that a model is known to refuse is just what we want.
warnings.filterwarnings("ignore", category=UnsupportedSettingWarning)
warnings.filterwarnings("ignore", "Sampling parameters", module="pydantic_ai")

_dialects: dict[tuple[str | None, ...], Dialect] = {}


class Remote:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self.endpoint = endpoint
        self._timeout = timeout
        self._name = (endpoint.provider, endpoint.base_url, endpoint.api_version, endpoint.model)
        self._models: dict[Dialect, SdkModel] = {}
        try:
            self._http = providers.http_client(endpoint, timeout)
        except httpx2.InvalidURL as error:
            raise ModelError("denied", f"The base URL is not valid: {error}") from None
        self._model(Dialect())  # imports the SDK now, while the caller is off the event loop

    async def ask(self, request: Request, extra_body: Mapping[str, Any] | None = None) -> Reply:
        dialect = known = _dialects.get(self._name, Dialect())
        while True:
            try:
                reply = await self._send(request, dialect, extra_body)
            except ModelError as error:
                if shorter := with_shorter_reply(request, error):
                    request = shorter
                elif other := dialect.after_refusal(self.endpoint, request, error):
                    dialect = other
                else:
                    raise
            else:
                if dialect != known:  # only a way that worked is remembered
                    _dialects[self._name] = dialect
                return reply

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _send(
        self, request: Request, dialect: Dialect, extra_body: Mapping[str, Any] | None
    ) -> Reply:
        model = self._model(dialect)
        messages = wire.to_messages(request, model.system)
        parameters = wire.to_parameters(request, dialect.output_mode)
        settings = ModelSettings(max_tokens=request.max_tokens)
        if dialect.temperature and request.temperature is not None:
            settings["temperature"] = request.temperature
        if request.tools and self.endpoint.provider == "anthropic":
            # An agent sends its whole history again at each turn.
            settings |= cast(ModelSettings, {"anthropic_cache_messages": True})
        if extra_body:
            settings["extra_body"] = extra_body
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._timeout):
                response = await model_request(
                    model, messages, model_settings=settings, model_request_parameters=parameters
                )
        except TimeoutError:
            message = f"{self.endpoint.model} gave no answer in {self._timeout:g} seconds"
            raise TransientError("timeout", message) from None
        except Exception as error:  # a garbled reply can make an SDK raise anything
            raise failures.classify(error, self.endpoint) from None  # the cause may quote the key
        if not (response.parts or response.finish_reason or response.usage.total_tokens):
            raise TransientError("fault", f"{self.endpoint.model} sent a reply with nothing in it")
        if (response.provider_details or {}).get("finish_reason") == "error":
            raise TransientError("fault", f"{self.endpoint.model} broke off with an error")
        return wire.to_reply(request, response, time.monotonic() - started)

    def _model(self, dialect: Dialect) -> SdkModel:
        if dialect not in self._models:
            self._models[dialect] = providers.sdk_model(self.endpoint, dialect, self._http)
        return self._models[dialect]
