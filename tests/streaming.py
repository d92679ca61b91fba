"""A model that takes its time."""

import trio

from sixgate.gateway import AssistantMessage, Completion


def trickle(bot, words, seconds=1):
    """Make the harness's model stream these words, one every so many seconds."""

    async def complete(request, progress):
        bot.model.requests.append(request)
        for word in words:
            await trio.sleep(seconds)
            progress.text(word)
        return Completion(AssistantMessage("".join(words)))

    bot.model.complete = complete
    return "".join(words).strip()
