"""Runs a command on a terminal of a given width."""
import fcntl
import os
import pty
import struct
import subprocess
import termios


def on_terminal(command, cwd, width, **env):
    """All that it shows, from stdout and stderr. It must succeed."""
    reader, writer = pty.openpty()
    fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=writer, stderr=writer) as process, \
            open(reader, "rb", 0) as screen:
        os.close(writer)
        shown = b""
        try:
            while block := screen.read(4096):
                shown += block
        except OSError:  # how a terminal reports its end
            pass
    assert process.returncode == 0, shown
    return shown.decode().replace("\r\n", "\n")
