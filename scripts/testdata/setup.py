# Stands in for HPC Pack's setup.py: passes the call to the test's machine, with
# the working directory and the command line that the process list shows.
# Like newer builds, it takes an authenticationkey.
import os
import socket
import sys

if __name__ == "__main__":
    shown = open("/proc/self/cmdline").read().replace("\n", " ").replace("\0", " ")
    machine = socket.create_connection(("127.0.0.1", int(os.environ["MACHINE_PORT"])))
    call = ["setup.py", sys.argv[1], __file__, os.getcwd(), shown] + sys.argv[2:]
    machine.sendall(("\t".join(call) + "\n").encode())
    sys.exit(int(machine.makefile().readline().split("\t")[0]))
