"""Says how h11 and httptools cut byte streams into requests.

Reads a JSON list of Latin-1 strings, and prints for each the complete requests that either parser finds in it.
"""

import json
import sys

import h11
import httptools


def by_h11(data):
    requests, body = [], b""
    connection = h11.Connection(h11.SERVER)
    connection.receive_data(data)
    try:
        while (event := connection.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.Request):
                method, body = event.method, b""
            elif isinstance(event, h11.Data):
                body += event.data
            elif isinstance(event, h11.EndOfMessage):
                requests.append(method + b" " + body)
                rest = connection.trailing_data[0]
                return requests + (by_h11(rest) if rest else [])
    except h11.RemoteProtocolError:
        pass
    return requests


class Collector:
    def __init__(self):
        self.parser = httptools.HttpRequestParser(self)
        self.requests, self.body = [], b""

    def on_body(self, body):
        self.body += body

    def on_message_complete(self):
        self.requests.append(self.parser.get_method() + b" " + self.body)
        self.body = b""


def by_httptools(data):
    collector = Collector()
    try:
        collector.parser.feed_data(data)
    except httptools.HttpParserError:
        pass
    return collector.requests


def main():
    streams = [text.encode("latin-1") for text in json.load(sys.stdin)]
    found = [[parse(data) for parse in (by_h11, by_httptools)] for data in streams]
    json.dump(found, sys.stdout, default=lambda request: request.decode("latin-1"))


if __name__ == "__main__":
    main()
