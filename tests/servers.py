"""Video servers on loopback, for the tests to start."""

import io
import shutil
import socket
import subprocess
import threading
import time
from base64 import b64encode
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle

import av
import pytest

LOGIN = "viewer:s3cret"


def in_pieces(path, form="mpegts"):
    """A video as a live encoder sends it: the bytes of each frame in turn."""
    sent, pieces = io.BytesIO(), []
    with av.open(path) as source, av.open(sent, "w", form, options={"flush_packets": "1"}) as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream, start = stream, sent.tell()
                container.mux(packet)
                pieces.append(sent.getvalue()[start:])
    return pieces


def paced(items, rate=25):
    began = time.monotonic()
    for index, item in enumerate(items):
        time.sleep(max(began + index / rate - time.monotonic(), 0))
        yield item


@contextmanager
def serving(answer):
    """Yields a URL with a login. `answer` is called with each request that brings that login."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.close_connection = True
            if self.headers["Authorization"] == f"Basic {b64encode(LOGIN.encode()).decode()}":
                with suppress(ConnectionError):
                    answer(self)
            else:
                reply(self, 401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": 0})

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://{LOGIN}@127.0.0.1:{server.server_port}/gate"
        finally:
            server.shutdown()


def reply(request, status, headers, pieces=()):
    request.send_response(status)
    for name, value in {**headers, "Connection": "close"}.items():
        request.send_header(name, value)
    request.end_headers()
    for piece in pieces:
        request.wfile.write(piece)


def in_turn(*bodies, headers=None):
    """An answer that sends one body to each connection, and after the last is unavailable."""
    waiting = list(bodies)

    def answer(request):
        if waiting:
            reply(request, 200, headers or {}, waiting.pop(0))
        else:
            reply(request, 503, {"Content-Length": 0})

    return answer


@contextmanager
def rtsp_server(folder):
    """Yields the URL of a path on a MediaMTX that needs a login."""
    if not (program := shutil.which("mediamtx")):
        pytest.skip("needs the RTSP server mediamtx, which conda-forge has")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    user, password = LOGIN.split(":")
    rights = "[{action: publish}, {action: read}]"
    (settings := folder / "mediamtx.yml").write_text(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\nrtmp: no\nhls: no\nwebrtc: no\nsrt: no\n"
        f"authInternalUsers: [{{user: {user}, pass: {password}, permissions: {rights}}}]\n"
        "paths: {gate: {}}\n"
    )
    with subprocess.Popen([program, settings], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("[RTSP]" in line for line in server.stdout), "the server did not start"
            yield f"rtsp://{LOGIN}@127.0.0.1:{port}/gate"
        finally:
            server.terminate()


@contextmanager
def publishing(path, url):
    """Plays a video to an RTSP server in real time, over and over, for as long as the block lasts."""
    is_over = threading.Event()

    def play():
        for index, packet in enumerate(paced(cycle(packets))):
            if is_over.is_set():
                return
            copy = av.Packet(bytes(packet))
            copy.pts = copy.dts = index
            copy.stream, copy.time_base, copy.is_keyframe = stream, Fraction(1, 25), packet.is_keyframe
            container.mux(copy)

    with av.open(path) as source, av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        container.start_encoding()
        (player := threading.Thread(target=play)).start()
        try:
            yield
        finally:
            is_over.set()
            player.join()
