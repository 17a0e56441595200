"""A model API that follows a script, in the dialects of Anthropic, OpenAI and Google."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REFUSE = object()


def publishing(user, payload, then=None):
    """A step of the model's: an item arrives while it thinks, and then it uses a tool or stops."""

    def step():
        user.publish("q", payload)
        return then

    return step


class MockModel:
    """Answers the agent's nth request with `script[n]()`: a tool's name and input, or None to stop.

    A step that returns REFUSE fails the request. Once the script has run out it always stops.
    A dialect turns a serial number and that answer into events: objects, or raw text.
    """

    def __init__(self, listener, dialect, script):
        self.requests = []  # the agent's own, as text; a host also asks for titles and the like
        self._dialect, self._script = dialect, iter(script)
        self._server = ThreadingHTTPServer(None, _Handler, bind_and_activate=False)
        self._server.socket.close()
        self._server.socket, self._server.answer = listener, self._answer
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def sightings(self, *texts):
        """For each request, how often each text is in it."""
        return [[request.count(text) for text in texts] for request in self.requests]

    def _answer(self, body):
        tool = None
        if json.loads(body).get("tools"):
            tool = next(self._script, lambda: None)()
            self.requests.append(body)
        return None if tool is REFUSE else self._dialect(f"n{len(self.requests)}", tool)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if "count" in self.path.lower():
            self.send_error(404)
            return
        events = self.server.answer(body)
        if events is None:
            self.send_error(400)
            return
        self.send_response(200)
        if self.path.endswith(":generateContent"):  # Gemini CLI asks for a summary whole.
            self.end_headers()
            self.wfile.write(json.dumps(events[0]).encode())
            return
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            if isinstance(event, dict):
                self.wfile.write(f"event: {event['type']}\n".encode() if "type" in event else b"")
                event = json.dumps(event)
            self.wfile.write(f"data: {event}\n\n".encode())

    def log_message(self, *_):
        pass


def anthropic(serial, tool):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": serial, "type": "message", "role": "assistant", "model": "mock", "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{serial}", "name": tool[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(tool[1])}
    ending = {"stop_reason": "tool_use" if tool else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(serial, tool):
    text = {"type": "output_text", "text": "done"}
    item = {"type": "message", "role": "assistant", "id": f"msg_{serial}", "content": [text]}
    if tool:
        namespace, _, name = tool[0].rpartition(".")
        call = {"call_id": serial, "name": name, "arguments": json.dumps(tool[1])}
        item = {"type": "function_call", **call, "namespace": namespace or None}
    return [
        {"type": "response.created", "response": {"id": serial}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": serial}},
    ]


def google(_, tool):
    part = {"functionCall": {"name": tool[0], "args": tool[1]}} if tool else {"text": "done"}
    content = {"role": "model", "parts": [part]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]
