"""The other end of `processes.Helper`. It is run as a script, and imports nothing of the package."""

import os
import pickle
import runpy
import signal
import sys

if __name__ == "__main__":
    # The parent decides what an interrupt ends. Otherwise one would look like a crash.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # libraries print
    answer = runpy.run_path(sys.argv[1])["answer"]
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(answer(pickle.load(sys.stdin.buffer)), replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
