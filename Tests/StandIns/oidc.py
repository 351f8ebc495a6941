"""Runs the independent provider oidc-provider-mock, over plain HTTP.

POST /control/down makes it drop all further connections. POST /control/restart brings it back with a new key.
"""

import logging
import os
import socket
import warnings

import oidc_provider_mock
import werkzeug.serving

from standin import HOST, StandIn

os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
logging.disable(logging.WARNING)
warnings.simplefilter("ignore")

stand_in = StandIn()
provider = oidc_provider_mock.app()


def application(environ, start_response):
    global provider
    path = environ["PATH_INFO"]
    if path == "/control/down":
        provider = None
    elif path == "/control/restart":
        provider = oidc_provider_mock.app()
    elif provider:
        return provider(environ, start_response)
    else:
        environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
    start_response("200 OK", [])
    return []


server = werkzeug.serving.make_server(HOST, 0, application, threaded=True)
stand_in.ready(issuer=f"http://{HOST}:{server.port}")
server.serve_forever()
