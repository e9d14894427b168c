"""Against a server on the loopback address, which each test starts."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import hyperjit as hj

HIF = json.dumps({"incidences": [{"edge": 0, "node": "a"}, {"edge": 0, "node": "b"}]})
XGI = json.dumps({"node-data": {"x": {"type": "MED"}}, "edge-dict": {"0": ["x"]}})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.offline:
            return
        if self.path not in self.server.files:
            return self.send_error(404)
        body = self.server.files[self.path].encode()
        self.send_response(200)
        self.send_header("Content-Length", len(body) + 9 * (self.path == "/cut"))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        base = f"http://127.0.0.1:{server.server_port}"
        index = {name: {"url": f"{base}/{name}"} for name in ("new", "gone", "cut", "portal")}
        index["new"]["num-nodes"] = 2
        index["plays"] = {"url": f"{base}/plays", "datasets": {"hamlet": {"url": f"{base}/old"}}}
        server.files = {"/index": json.dumps(index), "/new": HIF, "/old": XGI, "/cut": HIF}
        server.files["/portal"] = "<html>Sign in</html>"
        server.requests, server.offline = [], False
        server.options = {"index_url": f"{base}/index", "cache": tmp_path / "cache"}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_the_catalogue_lists_what_can_be_loaded(server):
    table = hj.datasets.catalogue(**server.options).set_index("name")
    assert table.index.tolist() == ["new", "gone", "cut", "portal", "plays/hamlet"]
    assert table.loc["new", "num_nodes"] == 2
    assert hj.datasets.load("plays/hamlet", **server.options).node_attrs["type"] == ["MED"]


def test_a_data_set_is_fetched_once_with_progress(server, capsys):
    for _ in range(2):
        assert hj.datasets.load("NEW", **server.options).to_lists() == [["a", "b"]]
    assert server.requests == ["/index", "/new"]
    assert "100%" in capsys.readouterr().err
    server.files["/new"] = XGI
    assert hj.datasets.load("new", refresh=True, **server.options).to_lists() == [["x"]]


def test_offline_only_the_cache_works(server):
    hj.datasets.load("new", **server.options)
    server.offline = True
    for name, refresh in (("plays/hamlet", False), ("new", True)):
        with pytest.raises(ConnectionError, match=r"could not download http.* offline"):
            hj.datasets.load(name, refresh=refresh, **server.options)
    assert hj.datasets.load("new", **server.options).num_nodes == 2


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gone", "404"),
        ("cut", "could not download"),
        ("portal", "the reply is not the data"),
        ("nwe", "no data set 'nwe' .perhaps 'new'"),
        ("plays", "is a collection; load one of plays/hamlet"),
    ],
)
def test_a_failure_is_named_and_not_cached(server, name, message):
    with pytest.raises(hj.HyperjitError, match=message):
        hj.datasets.load(name, **server.options)
    assert len(list(server.options["cache"].iterdir())) == 1
