from sixgate.gateway.testing import contracts


async def test_it_keeps_the_contract(bot, autojump_clock):
    await contracts.check_stage(bot, "classifier", "triage")


async def test_a_sensitive_message_goes_to_its_own_model(bot, autojump_clock):
    bot.config = """
        [agents.default]
        classifier = "triage"
        tasks.sensitive.model = "test/careful"
    """
    async with bot.running():
        await bot.ask("Hello")
        await bot.ask("Is this contract fair?")
    assert [request.model.name for request in bot.model.requests] == ["model", "careful"]
