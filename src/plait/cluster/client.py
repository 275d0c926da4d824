"""Connecting to Temporal, by its usual variables and profiles."""

from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig

from plait.errors import PlaitError
from plait.text import one_line

_CAUSES = {
    "onnection refused": "connection refused",
    "InvalidContentType": "it does not speak TLS, which TEMPORAL_TLS or an API key turns on",
    "dns error": "no host has that name",
}


class Connector:
    def __init__(self, address: str) -> None:
        self.address = address
        try:
            self._config = ClientConfig.load_client_connect_config()
        except (RuntimeError, ValueError, OSError) as error:
            raise PlaitError(f"Temporal's own settings cannot be read: {error}") from None
        self._config["target_host"] = address
        # Not the shared runtime, which does not survive the fork of `--detach`.
        quiet = TelemetryConfig(logging=None)
        self._runtime = Runtime(telemetry=quiet, worker_heartbeat_interval=None)

    async def connect(self) -> Client:
        """Raises `ConnectionError`."""
        try:
            return await Client.connect(**self._config, runtime=self._runtime)
        except (RuntimeError, ValueError) as error:
            known = (words for sign, words in _CAUSES.items() if sign in str(error))
            raise ConnectionError(next(known, str(error))) from None

    def describe(self, error: BaseException) -> str:
        why = one_line(str(error), 200) or "no answer"
        return f"Temporal cannot be reached at {self.address} ({why})"
