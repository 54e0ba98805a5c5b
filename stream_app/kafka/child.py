"""A child process that cannot outlive this one."""

import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

# A shell waits for our end of a pipe to close, which it does however we die, and then ends its
# own process group. The command takes over the first shell's process id.
_TETHER = 'exec 3<&0; (read _ <&3; kill 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


class Child:
    """Runs in a session of its own, so Ctrl-C reaches only us and we choose the order to stop."""

    def __init__(
        self, command: Sequence[str | Path], log: Path, environment: Mapping[str, str] | None = None
    ) -> None:
        self.log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                ["/bin/sh", "-c", _TETHER, "sh", *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=environment,
                start_new_session=True,
            )

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def wait_for(self, text: str, patience: float) -> bool:
        """Whether it writes this text before it ends or `patience` seconds pass."""
        deadline = time.monotonic() + patience
        while text not in self.output():
            if not self.running or time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True

    def stop(self, patience: float) -> None:
        """Ask it to end, and kill it after `patience` seconds."""
        try:
            if patience:
                self.process.terminate()
                self.process.wait(patience)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self.process.kill()
            self.process.communicate()  # closes the pipe, which releases the waiting shell
