"""A stand-in for the model hub, and a checkpoint small enough to convert in no time."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np

COMMIT = "c0ffee" * 6 + "0000"
SMOLLM_SPLIT = {
    "type": "Sequence",
    "pretokenizers": [
        {"type": "Digits", "individual_digits": True},
        {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True},
    ],
}


class Hub(ThreadingHTTPServer):
    """Also answers as a plain HTTP proxy would, for whatever host is asked."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.tls = None
        self.repos = {}
        self.requests = []
        self.stalled = threading.Event()  # set once a download is held half way
        self.flowing = threading.Event()
        self.flowing.set()

    def get_request(self):
        connection, address = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True) if self.tls else connection, address

    def downloads(self):
        paths = [request.path for request in self.requests if request.command == "GET"]
        return [path.partition(f"/{COMMIT}/")[2] for path in paths if "/resolve/" in path]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        path = urlsplit(self.path).path
        repo, _, file = path.removeprefix("/api/models").strip("/").partition(f"/resolve/{COMMIT}/")
        files = self.server.repos.get(repo)
        if files is None:  # the hub does not tell a stranger whether a repo is missing or private
            self.reply(401, b"{}", {"X-Error-Message": "Invalid username or password."})
        elif file:
            etag = hashlib.sha256(files[file]).hexdigest()
            self.reply(200, files[file], {"X-Repo-Commit": COMMIT, "ETag": f'"{etag}"'})
        else:
            info = {"id": repo, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
            self.reply(200, json.dumps(info).encode(), {})

    do_HEAD = do_GET

    def reply(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            half = len(body) // 2
            self.wfile.write(body[:half])
            if "/resolve/" in self.path and not self.server.flowing.is_set():
                self.server.stalled.set()
                self.server.flowing.wait(60)
            with suppress(ConnectionError):  # tests interrupt downloads
                self.wfile.write(body[half:])

    def log_message(self, *args):
        pass


def safetensors(tensors):
    header, data = {}, b""
    for name, array in tensors.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": f"F{array.itemsize * 8}", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    encoded = json.dumps(header).encode()
    return len(encoded).to_bytes(8, "little") + encoded + data


def checkpoint(pre_tokenizer=SMOLLM_SPLIT, **changes):
    """Two shards. Each row of the Q and K matrices holds its own number."""
    config = {
        "model_type": "llama",
        "vocab_size": 5,
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 1,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 64,
        "rms_norm_eps": 1e-5,
    }
    tokenizer = {
        "pre_tokenizer": pre_tokenizer,
        "added_tokens": [{"id": 3, "content": "<end>", "special": True}],
        "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
    }
    numbered = np.repeat(np.arange(32, dtype=np.float16), 32).reshape(32, 32)
    attention = {
        "model.layers.0.self_attn.q_proj.weight": numbered,
        "model.layers.0.self_attn.k_proj.weight": numbered[:16],
    }
    rest = {
        "model.layers.0.mlp.down_proj.weight": np.ones((32, 48), np.float32),
        "model.norm.weight": np.ones(32, np.float32),
    }
    return {
        "config.json": json.dumps(config | changes).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model-00001-of-00002.safetensors": safetensors(attention),
        "model-00002-of-00002.safetensors": safetensors(rest),
    }
