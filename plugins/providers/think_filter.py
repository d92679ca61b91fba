"""Takes reasoning that a model writes between tags out of a reply as it streams."""

import re

# The longer two are also common in prose about prompts, so they count only at the start of a reply.
_TAGS = ("<think>", "<thinking>", "<thought>")
_TAG_OR_ITS_START = re.compile("|".join(_TAGS) + r"|<[a-z]{0,8}\Z")
_CODE_MARKS = re.compile(r"`+|~{3,}|\n")


class ThinkFilter:
    """A tag inside Markdown code is text."""

    def __init__(self) -> None:
        self._held = ""
        self._open_tag = ""
        self._thought: list[str] = []
        self._begun = False
        self._unscanned: list[str] = []
        self._code_mark = ""

    def feed(self, text: str) -> str:
        """Returns what may be shown now."""
        text, self._held = self._held + text, ""
        visible, position = [], 0
        while position < len(text):
            if self._open_tag:
                position = self._skip_thought(text, position)
                continue
            tag = _TAG_OR_ITS_START.search(text, position)
            visible.append(self._show(text[position : tag.start() if tag else None]))
            if tag is None:
                break
            if tag[0] not in _TAGS:
                self._held = tag[0]
            elif self._begun and (tag[0] != "<think>" or self._in_code()):
                visible.append(self._show(tag[0]))
            else:
                self._open_tag, self._thought = tag[0], []
            position = tag.end()
        return "".join(visible)

    def close(self, *, still_thinking: bool) -> str:
        """The rest. A tag that never closed was only mentioned, or wraps the answer, unless thinking was cut short."""
        if not self._open_tag:
            return self._held
        rest = "".join(self._thought) + self._held
        if self._begun:
            return self._open_tag + rest
        return "" if still_thinking else rest.lstrip()

    def _show(self, text: str) -> str:
        if not self._begun:
            text = text.lstrip()
            self._begun = bool(text)
        self._unscanned.append(text)
        return text

    def _skip_thought(self, text: str, position: int) -> int:
        closing = f"</{self._open_tag[1:]}"
        if (end := text.find(closing, position)) >= 0:
            self._open_tag = ""
            return end + len(closing)
        safe = max(len(text) - len(closing), position)
        self._thought.append(text[position:safe])
        self._held = text[safe:]
        return len(text)

    def _in_code(self) -> bool:
        """Worked out only when a tag turns up, which in most replies is never."""
        for mark in _CODE_MARKS.findall("".join(self._unscanned)):
            fenced = len(self._code_mark) >= 3
            if not self._code_mark:
                self._code_mark = mark.strip()
            elif mark.startswith(self._code_mark) if fenced else mark in (self._code_mark, "\n"):
                self._code_mark = ""
        self._unscanned.clear()
        return bool(self._code_mark)
