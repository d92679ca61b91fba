"""`/storage`."""

from sixgate.gateway import Attachment
from sixgate.plugins.workspace.workspaces import Workspaces

ONE_MEGABYTE = """permissions.levels.user.storage_megabytes = 1
models."test/model".vision = true"""


def folder(bot, owner="test:ann"):
    return bot.host.shared(Workspaces).of(owner)


async def send_image(bot, name, sender="ann"):
    bot.channel.uploads[name] = b"\x89PNG\r\n\x1a\n" + name.encode() * 100_000
    await bot.ask("Look", sender, attachments=(Attachment(name, "image/png", f"{name}.png"),))


async def test_someone_whose_allowance_is_full_can_delete_a_file_and_go_on(bot, autojump_clock):
    bot.config = ONE_MEGABYTE
    async with bot.running():
        await bot.ask("Hello")
        folder(bot).write("notes.txt", b"x" * 2048)
        folder(bot).write("my films/Big One.mov", b"x" * 2**20)
        await bot.host.sessions.allowance.used("test:ann")
        refusal = await bot.ask("Hi")
        assert "is full" in refusal
        assert "/storage" in refusal
        assert "- `my films/Big One.mov` 1.0 MB\n- `notes.txt` 2.0 kB" in await bot.ask("/storage")
        assert "Files deleted: 1 (1.0 MB)" in await bot.ask("/storage delete my films/Big One.mov")
        assert len(bot.model.requests) == 1
        assert await bot.ask("Hi") == "echo: Hi"
        assert folder(bot).has("notes.txt")


async def test_a_folder_goes_with_all_that_is_in_it_and_nothing_else(bot, autojump_clock):
    async with bot.running():
        for path in ("a/b/one", "a/two", "ab"):
            folder(bot).write(path, b"x")
        assert "Files deleted: 2" in await bot.ask("/storage delete a")
        assert list(folder(bot).sizes()) == ["ab"]


async def test_only_ones_own_files_can_be_named(bot, autojump_clock):
    async with bot.running():
        folder(bot).write("mine", b"x")
        folder(bot, "test:bob").write("his", b"x")
        for path in ("his", f"../{folder(bot, 'test:bob').root.name}/his", ".", "/", "``"):
            assert "no such file" in await bot.ask(f"/storage delete {path}")
        assert folder(bot).has("mine")
        assert folder(bot, "test:bob").has("his")


async def test_a_name_that_cannot_be_shown_is_deleted_as_it_is_listed(bot, autojump_clock):
    async with bot.running():
        folder(bot).write("a`\nb", b"x")
        assert "- `a??b`" in await bot.ask("/storage")
        assert "Files deleted: 1" in await bot.ask("/storage delete `a??b`")


async def test_old_images_go_and_newer_ones_and_the_text_stay(stored):
    bot = stored
    bot.config = ONE_MEGABYTE
    async with bot.running():
        await send_image(bot, "a")
        await send_image(bot, "a", "bob")
        await bot.host.store.run(lambda sql: sql.execute("UPDATE exchanges SET at = at - 3 * 86400"))
        await send_image(bot, "b")
        assert "/storage delete PATH" in await bot.ask("/storage delete-images")
        assert "Files deleted: 1 (97.7 kB)" in await bot.ask("/storage delete-images 2")
        await bot.ask("And now?")
        old, _, new, *_ = bot.model.requests[-1].messages
        assert (old.text, old.images) == ("Look\n[An image is left out here: it has been erased.]", ())
        assert len(new.images) == 1
        assert len(await bot.host.sessions.files.owned_by("test:bob")) == 1
