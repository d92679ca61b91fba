"""A server on no SDK, whose list has entries that an SDK would not write. A call's result is its own arguments."""

import json
import sys

TOOLS = [
    {"name": "echo", "inputSchema": {"type": "object"}},
    {"name": "untyped", "inputSchema": {"properties": {"count": "number"}, "required": None}},
    {"name": "bare"},
    {"name": "strays", "inputSchema": {"type": "object"}, "outputSchema": {"type": "array"}},
    {"name": "scalar", "inputSchema": {"type": "string"}},
    {"name": "garbled", "inputSchema": "{}"},
]
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}

for line in sys.stdin:
    request = json.loads(line)
    page = {"tools": TOOLS} | ({"nextCursor": "more"} if "--endless" in sys.argv else {})
    results = {
        "initialize": HELLO,
        "tools/list": page,
        "tools/call": request.get("params", {}).get("arguments"),
    }
    if request["method"] in results:
        answer = {"result": results[request["method"]]}
    else:
        answer = {"error": {"code": -32601, "message": "Method not found"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
