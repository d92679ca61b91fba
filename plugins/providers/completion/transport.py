"""Encodes raw completion requests."""

import functools

from msgspec import structs

from sixgate.gateway import Http, ModelFacts, ModelRequest, UserMessage
from sixgate.plugins.providers.base import HttpTransport, Json, sampling
from sixgate.plugins.providers.chat.reader import ChatReader
from sixgate.plugins.providers.completion.templates import ChatMl, ChatTemplate
from sixgate.plugins.providers.demands import seed_and_penalties
from sixgate.plugins.providers.partial import PartialCompletion
from sixgate.plugins.providers.settings import CompletionSettings
from sixgate.plugins.providers.transcript import Transcript
lazy from sixgate.plugins.providers.completion.jinja import JinjaTemplate, TemplateFile


@functools.lru_cache(maxsize=32)
def _compiled(source: str, eos_token: str) -> ChatTemplate:
    return JinjaTemplate(source, eos_token)


class CompletionTransport(HttpTransport):
    path = "/completions"

    def __init__(self, settings: CompletionSettings, http: Http) -> None:
        super().__init__(settings, http)
        self._eos_token = settings.eos_token
        self.template: ChatTemplate = ChatMl()
        """May be replaced at any time."""
        if settings.template_file:
            self.template = TemplateFile(settings.template_file, settings.eos_token)

    def check_template(self, source: str) -> None:
        _compiled(source, self._eos_token)

    def describe(self, name: str) -> ModelFacts:
        return structs.replace(super().describe(name), vision=False, tools=self._settings.text_tools)

    async def _body(self, transcript: Transcript, reply: PartialCompletion) -> Json:
        request = transcript.request
        turns = [{"role": "system", "content": request.system}] if request.system else []
        for position, message in enumerate(request.messages):
            if isinstance(message, UserMessage):
                turns.append({"role": "user", "content": transcript.user(position).content})
            else:
                turns.append({"role": "assistant", "content": message.text})
        source = request.inference.template
        prompt = await (_compiled(source, self._eos_token) if source else self.template).render(turns)
        if prompt.text.rstrip().endswith("<think>"):
            reply.start_in_thought()
        stop = dict.fromkeys(filter(None, (*prompt.stop, self._eos_token, *request.inference.stop)))
        return {
            "model": request.model.name,
            "prompt": prompt.text,
            "max_tokens": request.output_tokens,
            "stream": True,
            "stream_options": {"include_usage": True},
            **({"stop": list(stop)} if stop else {}),
            **sampling(request),
            **seed_and_penalties(request),
        }

    def _takes_output_format(self, request: ModelRequest) -> bool:
        return False

    def _reader(self, transcript: Transcript, reply: PartialCompletion) -> ChatReader:
        return ChatReader(transcript, reply)

    def _cannot_replay_calls(self, request: ModelRequest) -> bool:
        return True

    def _image_limit(self, request: ModelRequest) -> int:
        return 0
