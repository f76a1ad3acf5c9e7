"""A model server on loopback that speaks four vendors' streaming protocols.

It answers a prompt with one shell command, and that command's result with "Done."
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "mock-model-1"
INPUT_TOKENS, OUTPUT_TOKENS = 100, 20


def anthropic(command):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{bool(command)}", "type": "message", "role": "assistant", "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if command:
        block = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    stop = {"stop_reason": "tool_use" if command else "end_turn"}
    yield {"type": "message_start", "message": {**message, "model": MODEL, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def responses(command):
    text = [{"type": "output_text", "text": "Done."}]
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": text}
    if command:
        call = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
        item = {"type": "function_call", "call_id": "call_1", **call}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = sum(usage.values())
    yield {"type": "response.created", "response": {"id": "resp_1"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "resp_1", "usage": usage}}


def chat(command):
    delta = {"role": "assistant", "content": "Done."}
    if command:
        arguments = json.dumps({"command": command, "description": "Edit"})
        call = {
            "id": "call_1",
            "type": "function",
            "function": {"name": "bash", "arguments": arguments},
        }
        delta = {"role": "assistant", "tool_calls": [{"index": 0, **call}]}
    chunk = {"id": "chat_1", "object": "chat.completion.chunk", "created": 1, "model": MODEL}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = sum(usage.values())
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if command else "stop"}
    yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**chunk, "choices": [ending], "usage": usage}
    yield "[DONE]"


def gemini(command):
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    content = {"role": "model", "parts": [call if command else {"text": "Done."}]}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    candidate = {"content": content, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": usage, "modelVersion": MODEL}


# The end of the path, the protocol, and what shows in a request that a tool has answered.
_PROTOCOLS = (
    ("/messages", anthropic, '"tool_use_id"'),
    ("/responses", responses, '"function_call_output"'),
    ("/chat/completions", chat, '"tool_call_id"'),
    (":streamGenerateContent", gemini, '"functionResponse"'),
)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.credentials.append(str(self.headers))
        path = self.path.partition("?")[0]
        known = [(speak, mark) for end, speak, mark in _PROTOCOLS if path.endswith(end)]
        if not known:
            return self.send_error(404)
        if refusal := self.server.refuse():
            return self._send(*refusal)
        ((speak, mark),) = known
        asked = mark not in body and json.loads(body).get("tools")
        commands = (line for cue, line in self.server.commands.items() if asked and cue in body)
        stream = "".join(map(_event, speak(next(commands, None))))
        return self._send(200, {"Content-Type": "text/event-stream"}, stream)

    def _send(self, status, headers, text):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text.encode())}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


@contextmanager
def model_server(commands, refuse=lambda: None):
    """`commands` maps words of a prompt to its command. `refuse` may give status, headers, text."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.commands, server.refuse, server.credentials = commands, refuse, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
