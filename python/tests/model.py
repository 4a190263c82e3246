"""A stand-in for a model on loopback, in the chat and the Responses formats."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def decide(said, results, tools):
    """The next tool call as (name, arguments), or else the answer."""
    order = re.search(r"order (\d+)", said)
    if order and "refund" in said and "transfer_to_billing" in tools:
        return "transfer_to_billing", {}
    tool = "refund" if "refund" in said and "refund" in tools else "order_status"
    has_result = len(results) > ("refund" in said and tool == "refund")
    if order and tool in tools and not has_result:
        return tool, {"order": int(order[1])}
    return results[-1] if results else "Hello."


def chat(body):
    turn = max(i for i, message in enumerate(body["messages"]) if message["role"] == "user")
    said, *later = body["messages"][turn:]
    results = [message["content"] for message in later if message["role"] == "tool"]
    tools = [tool["function"]["name"] for tool in body.get("tools") or ()]
    step = decide(said["content"], results, tools)
    message = {"role": "assistant", "content": step}
    if isinstance(step, tuple):
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"index": 0, "id": f"call_{len(results)}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    finish = "tool_calls" if isinstance(step, tuple) else "stop"
    choice = {"index": 0, "delta" if body.get("stream") else "message": message}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return {"choices": [{**choice, "finish_reason": finish}], "usage": usage}


def responses(body):
    said, *later = body["input"]
    results = [item["output"] for item in later if item.get("type") == "function_call_output"]
    step = decide(said["content"], results, [tool["name"] for tool in body["tools"]])
    if isinstance(step, tuple):
        item = {"type": "function_call", "name": step[0], "arguments": json.dumps(step[1])}
        item["call_id"] = f"call_{len(results)}"
    else:
        content = [{"type": "output_text", "text": step, "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    output = [{**item, "id": f"item_{len(results)}", "status": "completed"}]
    return {"object": "response", "status": "completed", "output": output, "usage": usage}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        reply = (responses if self.path.endswith("/responses") else chat)(body)
        text, kind = json.dumps({"id": "1", "model": body["model"], **reply}), "application/json"
        if body.get("stream"):
            text, kind = f"data: {text}\n\ndata: [DONE]\n\n", "text/event-stream"
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
