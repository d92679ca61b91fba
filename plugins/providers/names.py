"""What a model's name tells of the requests that it takes, whoever serves it."""

import functools
import re

_OPENAI_REASONER = re.compile(r"o\d|gpt-[5-9](?!.*-chat)")
_RESPONSES_ONLY = re.compile(r"gpt-(5\.[6-9]|[6-9]|daybreak)|(gpt-5|o\d).*-(pro|codex|deep-research)")
_CLAUDE_FROM_4_7 = re.compile(r"claude-[a-z]+-(4[.-][7-9]|[5-9]|preview)")


def bare(name: str) -> str:
    """Without the vendor that an aggregator puts in front."""
    return name.rpartition("/")[2].lower()


@functools.lru_cache
def is_openai_reasoner(name: str) -> bool:
    return bool(_OPENAI_REASONER.match(bare(name)))


def needs_responses(name: str) -> bool:
    """From GPT-5.6 on, Chat Completions takes tools only with reasoning off. Some earlier models are not on it."""
    return bool(_RESPONSES_ONLY.match(bare(name)))


@functools.lru_cache
def takes_sampling(name: str, reasoning_effort: str | None) -> bool:
    """The others answer 400 to `temperature` and `top_p`, which would make them useless in an agent's failover list."""
    if is_openai_reasoner(name):
        return reasoning_effort == "none"
    return not _CLAUDE_FROM_4_7.match(bare(name))
