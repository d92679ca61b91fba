"""Users of the stand-in Slack."""

from tests.platforms import Platform
from tests.standins.slack import APP_TOKEN, BOT_TOKEN, Slack, shown


class SlackPlatform(Platform):
    channel = "slack"

    def __init__(self, on_text):
        super().__init__(on_text)
        self.server = Slack()
        self.server.limited = False
        self.server.on_message = lambda message: on_text(int(message["channel"].lstrip("DU")), shown(message))

    def routes(self):
        return self.server.routes()

    def settings(self, url):
        return {"bot_token": BOT_TOKEN, "app_token": APP_TOKEN, "api_base": f"{url}/api"}

    def person(self, user):
        return f"slack:U{user}"

    def contacts(self):
        return self.server.greeted

    def say(self, user, text, **fields):
        self.server.say(f"U{user}", text, **{"channel": f"D{user}"} | fields)

    def transcript(self, user):
        return "\n".join(self.server.texts(f"D{user}"))
