"""`plug.py SOCKET ROLE ARGUMENT...`: hands this process's pipes to the kit, and waits.

It starts for every host and enclave, so it imports no module that is written in Python.
"""

import _socket
import posix
import sys

if __name__ == "__main__":
    kit = _socket.socket(_socket.AF_UNIX)
    kit.connect(sys.argv[1])
    pipes = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1))
    kit.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, pipes)])
    kit.sendall(f"{sys.argv[2:]!a}\n".encode())
    posix.close(0)
    posix.close(1)
    kit.recv(1)
    posix._exit(0)
