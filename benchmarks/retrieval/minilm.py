"""Serves all-MiniLM-L6-v2 on loopback as OpenAI's embeddings route, and prints its address.

It runs in an environment of its own.
"""

import functools
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"

tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
tokenizer.no_padding()
tokenizer.enable_truncation(256)  # the file says 128, and the model takes twice that
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)


@functools.cache  # both databases ask for the same texts
def embed(text: str) -> tuple[list[float], int]:
    ids = numpy.array([tokenizer.encode(text).ids])
    given = {
        "input_ids": ids,
        "attention_mask": numpy.ones_like(ids),
        "token_type_ids": numpy.zeros_like(ids),
    }
    return session.run(None, given)[0][0].mean(axis=0).tolist(), ids.size


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        vectors, counts = zip(*map(embed, texts), strict=True)
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data, "usage": {"prompt_tokens": sum(counts)}}).encode())

    def log_message(self, *_: Any) -> None:
        pass


server = HTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
server.serve_forever()
