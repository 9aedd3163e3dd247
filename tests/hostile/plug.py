"""`plug.py SOCKET ROLE ARGUMENT...`: hands this process's pipes to the kit, and waits."""

import json
import os
import socket
import sys

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as kit:
        kit.connect(sys.argv[1])
        socket.send_fds(kit, [b"."], [0, 1])
        kit.sendall(json.dumps(sys.argv[2:]).encode() + b"\n")
        os.close(0)
        os.close(1)
        kit.recv(1)
    os._exit(0)
