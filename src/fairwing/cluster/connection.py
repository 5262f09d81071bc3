"""Joins a Ray cluster, or starts one on loopback."""

import contextlib
import importlib.util
import logging
import os
import re
import secrets
import socket
from collections.abc import Callable, Iterator
from unittest import mock

from fairwing.engine.engine import Engine
from fairwing.errors import SetupError
from fairwing.store.folder import Folder

_PROBE_SECONDS = 3.0
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
_ADDRESS = re.compile(r"(?:ray://)?\[?([\w.:-]+?)\]?:(\d{1,5})")
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DISABLE_IMPORT_WARNING": "1"}
# Otherwise Ray swaps a loopback address for the machine's own, and listens on every interface.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_LOCAL_STORE_BYTES = 1200 << 20  # room for the largest bundle; only what is used takes memory


@contextlib.contextmanager
def connected(address: str) -> Iterator[Callable[[Engine, Folder], None]]:
    """Gives the function that fuzzes on the cluster."""
    if not importlib.util.find_spec("ray"):
        raise SetupError(
            "--cluster needs Ray. In Fairwing's checkout, on each machine: pip install '.[cluster]'"
        )
    if address not in ("local", "auto"):
        _probe(address)
    # A token of its own keeps the machine's other users out of a local cluster.
    private = _LOOPBACK | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    with mock.patch.dict(os.environ, _QUIET | (private if address == "local" else {})):
        import ray

        from fairwing.cluster.driver import Driver

        if ray.is_initialized():
            raise SetupError("--cluster cannot be used after ray.init; call ray.shutdown first")
        try:
            _join(address)
            yield lambda engine, folder: Driver(engine, folder).run()
        finally:
            ray.shutdown()


def _join(address: str) -> None:
    import ray

    try:
        if address != "local":
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            return
        # Ray has read the variable already, if it was imported before.
        on_loopback = mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
        with without_dashboard_process(), on_loopback:
            ray.init(
                "local",
                include_dashboard=False,
                num_gpus=0,
                object_store_memory=_LOCAL_STORE_BYTES,
                logging_level=logging.ERROR,
                log_to_driver=False,
                _node_ip_address="127.0.0.1",
            )
    except Exception as error:
        if "version mismatch" in str(error).lower():
            raise SetupError(
                f"the cluster at {address} has other versions of Ray or Python than this machine. "
                f"Install the same on each, as with pip install ray==VERSION. Ray says:\n{error}"
            ) from None
        reason = str(error).strip().partition("\n")[0]
        raise SetupError(
            f"cannot join the Ray cluster at {address}: {reason} Run Fairwing on one of its "
            "machines, with the same versions of Python and Ray, and the same token if it has one"
        ) from None


def without_dashboard_process() -> contextlib.AbstractContextManager[object]:
    """Ray starts one even with dashboard and reports off, and it asks cloud metadata services."""
    return mock.patch("ray._private.node.Node.start_api_server")


def _probe(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    if not (match := _ADDRESS.fullmatch(address)) or int(match[2]) > 65535:
        raise SetupError(f"--cluster {address} is not an address; write HOST:PORT, auto or local")
    try:
        with socket.create_connection((match[1], int(match[2])), _PROBE_SECONDS) as connection:
            if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
                return
            connection.sendall(_HTTP2_GREETING)
            if connection.recv(9)[3:4] == b"\x04":  # the settings that any gRPC server starts with
                return
        reason = "something else is listening there"
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or str(error)
    raise SetupError(
        f"no Ray cluster answers at {address}: {reason}. Start one with `ray start --head`, and "
        "give the address that it prints"
    )
