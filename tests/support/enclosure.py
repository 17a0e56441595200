"""Running another program where it can reach neither the network nor the machine's own home.

The program gets namespaces of its own: a network with only loopback, a passwd that names the
scratch home (hosts may drop LD_PRELOAD from their hooks), and processes that all end with it.
This file is also the first process in there.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys

PORT = 8080
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_UNSHARE = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
if os.geteuid() != 0:
    _UNSHARE.append("--map-root-user")


def is_available():
    try:
        return subprocess.run(["unshare", *_UNSHARE, "true"], capture_output=True).returncode == 0
    except OSError:
        return False


def start(user, *command, **options):
    """The running process, and a socket that listens at PORT on its loopback."""
    passwd = user.root / "passwd"
    passwd.write_text(f"tester:x:0:0::{user.home}:/bin/sh\n")
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            entry = [user.bin / "python3", "-IS", __file__, theirs.fileno(), passwd]
            options.update(program="unshare", pass_fds=[theirs.fileno()])
            process = user.start(*_UNSHARE, *entry, *command, **options)
        descriptors = socket.recv_fds(ours, 1, 1)[1]
    assert descriptors, process.communicate()
    return process, socket.socket(fileno=descriptors[0])


def run(user, *command, stdin=b"", **options):
    """The output of a command that needs no API and must succeed."""
    process, listener = start(user, *command, **options)
    listener.close()
    out, err = process.communicate(stdin, timeout=60)
    assert process.returncode == 0, err
    return out.decode()


def _enter(channel, passwd, *command):
    assert os.getpid() == 1
    subprocess.run(["mount", "--bind", passwd, "/etc/passwd"], check=True)
    with socket.socket(fileno=int(channel)) as outside, socket.socket() as listener:
        fcntl.ioctl(listener, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
        listener.bind(("127.0.0.1", PORT))
        listener.listen()
        socket.send_fds(outside, [b"."], [listener.fileno()])
    if os.isatty(0):
        os.setsid()
        os.close(os.open(os.ttyname(0), os.O_RDWR))  # Makes it the controlling terminal.
    del os.environ["LD_PRELOAD"]  # The new passwd does its job.
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(_enter(*sys.argv[1:]))
