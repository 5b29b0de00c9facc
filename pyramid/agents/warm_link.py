"""How a hook asks the warm process. Most hooks do no more, so this imports nothing that takes time to load.

They talk over loopback. Each side first shows a secret from a file that only the home's owner can read, so a
prompt never goes to another program that has since taken the port.
"""

import _socket
import os

LOOPBACK = "127.0.0.1"
# A hook's. Long enough to start the warm process, or to read a hand edit, on a busy machine.
DEADLINE_SECONDS = 4
ADDRESS_FILE = "warm.json"
WORKING_FOLDER = "PWD"


def variables() -> dict[str, str]:
    """Those that bear on a hook."""
    names = [name for name in os.environ if name.startswith(("PYRAMID_", "CLAUDE_PROJECT_DIR"))]
    try:
        folder = os.getcwd()  # noqa: PTH109
    except OSError:
        folder = ""
    return {WORKING_FOLDER: folder, **{name: os.environ[name] for name in names}}


def ask(
    folder: str, name: str | None, space: str | None, data: bytes, seconds: float
) -> tuple[bytes, bytes] | None:
    """The hook's output and its errors. None if no warm process whose address is in `folder` answers in time."""
    link = _socket.socket()
    try:
        with open(f"{folder}/{ADDRESS_FILE}", "rb") as file:  # noqa: PTH123
            words = file.read().translate(None, b'{}":,').split()
        address = dict(zip(words[::2], words[1::2], strict=True))
        link.settimeout(max(seconds, 0.02))
        link.connect((LOOPBACK, int(address[b"port"])))
        if link.recv(200).strip() != address[b"greeting"]:
            return None
        fields = (name or "", space or "", *(part for pair in variables().items() for part in pair))
        header = b"\0".join(map(os.fsencode, fields))
        link.sendall(b"%b\n%d\n%b%b" % (address[b"key"], len(header), header, data))
        link.shutdown(_socket.SHUT_WR)
        output, errors, _ = b"".join(iter(lambda: link.recv(1 << 16), b"")).split(b"\0")
    except (OSError, ValueError, KeyError):
        return None
    finally:
        link.close()
    return output, errors
