"""`python -m runlines`: the command, with this Python as the one for runners and plugins."""

import os
import subprocess
import sys

from ._binary import environment, find_binary

command = [find_binary(), *sys.argv[1:]]
if os.name == "posix":
    os.execve(command[0], command, environment())
sys.exit(subprocess.call(command, env=environment()))
