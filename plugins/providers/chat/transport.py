"""The Chat Completions transport."""

from typing import Any

from sixgate.gateway import AssistantMessage, Completion, Http, Message, ModelRequest, Progress, UserMessage
from sixgate.plugins.providers.chat.reader import ChatReader
from sixgate.plugins.providers.endpoint import Endpoint
from sixgate.plugins.providers.reply import Reply
from sixgate.plugins.providers.settings import ChatSettings


class ChatTransport:
    def __init__(self, settings: ChatSettings, http: Http) -> None:
        headers = {"authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
        url = f"{settings.base_url.rstrip('/')}/chat/completions"
        self._endpoint = Endpoint(http, url, headers | settings.headers, [settings.api_key])

    async def complete(self, request: ModelRequest, progress: Progress) -> Completion:
        system = [{"role": "system", "content": request.system}] if request.system else []
        body: dict[str, Any] = {
            "model": request.model.name,
            "messages": system + [_message(message) for message in request.messages],
            "max_tokens": request.output_tokens,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {"name": t.name, "description": t.description, "parameters": t.parameters},
                }
                for t in request.tools
            ]
            if not request.may_call_tools:
                body["tool_choice"] = "none"
        for name in ("temperature", "top_p", "stop", "reasoning_effort"):
            if (value := getattr(request.inference, name)) not in (None, ()):
                body[name] = value
        return await self._endpoint.call(body, ChatReader(Reply(progress)))


def _message(message: Message) -> dict[str, Any]:
    if isinstance(message, UserMessage):
        return {"role": "user", "content": message.content}
    if not isinstance(message, AssistantMessage):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    if not message.calls:
        return {"role": "assistant", "content": message.text}
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}} for c in message.calls
    ]
    return {"role": "assistant", "content": message.text or None, "tool_calls": calls}
