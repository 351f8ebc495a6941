"""Listens to a stream with the websockets library: listener.py URL [CA_FILE].

Prints each text frame on a line, and at the end `closed CODE`, or `refused STATUS` if the socket never opened.
"""

import ssl
import sys

from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect


def main(url, ca_file=None):
    trust = ssl.create_default_context(cafile=ca_file) if ca_file else None
    try:
        # Without pings of its own, so that only the server keeps a proxy from timing out.
        with connect(url, ssl=trust, proxy=None, open_timeout=45, ping_interval=None) as socket:
            socket.send(["a message in two frames, ", "which the server discards"])
            if not socket.ping().wait(45):
                sys.exit("the ping was not answered")
            while True:
                print(socket.recv(), flush=True)
    except ConnectionClosed as end:
        print("closed", end.rcvd.code if end.rcvd else "without a frame")
    except InvalidStatus as refusal:
        print("refused", refusal.response.status_code)


if __name__ == "__main__":
    main(*sys.argv[1:])
