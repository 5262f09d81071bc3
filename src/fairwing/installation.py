"""Where the built runtime is, and whether this machine can use it."""

import os
import sys

import fairwing
from fairwing.errors import SetupError

SUPPORTED_MACHINES = ("x86_64", "aarch64")


def runtime_file(name: str) -> str:
    # An editable install keeps built files in another folder than the sources.
    for folder in fairwing.__path__:
        path = os.path.join(folder, "_runtime", name)
        if os.path.exists(path):
            return path
    raise FileNotFoundError(f"this installation of Fairwing lacks {name}; install it again")


def layout() -> int:
    """A hash of what C and Python share. CMakeLists.txt gives the runtime the same."""
    import hashlib  # slow for the compiler wrapper, which has no use for this

    hashes = ""
    for name in ("module", "protocol"):
        with open(runtime_file(f"abi/{name}.h"), "rb") as file:
            hashes += hashlib.sha256(file.read()).hexdigest()
    return int(hashlib.sha256(hashes.encode()).hexdigest()[:8], 16)


def release() -> str:
    """Two machines can work together if they have the same."""
    from importlib import metadata

    return f"{metadata.version('fairwing')} (layout {layout():08x})"


def cache_folder() -> str:
    """For what only saves time. It may not exist, nor be writable."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(home, "fairwing")


def python_cache_folder() -> str:
    """The part of the cache that Python workers write to, confined though they are."""
    return os.path.join(cache_folder(), str(sys.implementation.cache_tag))


def python_probes() -> None:
    """Checks that they were built, and that this interpreter can load them."""
    if "t" in sys.abiflags:
        raise SetupError(
            "this Python is free-threaded, and Fairwing's probes for Python code need the global "
            "interpreter lock. Install Fairwing and your code under an ordinary Python, such as "
            f"python3.{sys.version_info.minor}. C and C++ can be fuzzed from either"
        )
    if not any(os.path.exists(f"{folder}/python/_probes.abi3.so") for folder in fairwing.__path__):
        raise SetupError(
            "Fairwing was installed without Python's C headers, so it cannot fuzz Python code. "
            "Install them (sudo apt-get install python3-dev), and then Fairwing again"
        )


def command() -> str:
    """The fairwing command of this installation."""
    folders = os.path.dirname(os.path.abspath(sys.argv[0])), os.path.dirname(sys.executable)
    paths = [os.path.join(folder, "fairwing") for folder in folders]
    return next(filter(os.path.isfile, paths), paths[-1])


def platform_problem() -> str | None:
    if sys.platform == "linux" and os.uname().machine in SUPPORTED_MACHINES:
        return None
    return "Fairwing runs on Linux, on x86-64 and AArch64. Use a Linux container on this machine."
